"""A user's own model: in Python, and as the input of the three studies."""

import json
import logging
import math
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from optatlas.core import progress
from optatlas.core.checkpoints import checkpointing
from optatlas.core.errors import InputError
from optatlas.formats.corpus import prepare_corpus
from optatlas.formats.functions import blaming, load_function
from optatlas.pipeline.config import load_config
from optatlas.pipeline.layout import WORKFLOW
from optatlas.pipeline.plan import Plan
from optatlas.report.matchup import Matchup
from optatlas.studies.shared.corpora.caution import cautious_outcome
from optatlas.training import Workload, evaluate, fit
from optatlas.training.batches import Batches, examples_in, independent
from optatlas.training.cdro.builtin import Builtin
from optatlas.training.compression.links import Hook, first_reaching
from optatlas.training.compression.pair import on_ranks
from optatlas.training.compression.race import attach, parallel
from optatlas.training.l1.recipes import Recipe
from optatlas.training.l1.runs import probed_fit
from optatlas.training.model_files import save_model, score_text
from optatlas.training.pretrained import load_causal
from optatlas.training.settings import Probing, Scoring, Training, Tuning
from optatlas.training.trainer import schedule, window_losses
from optatlas.training.tuning import on_edge, tune
from tests.cases import run_case

SPIRALS = f"{WORKFLOW}/config/examples/training/spirals.py:workload"
LOGBOOK = WORKFLOW / "config/examples/asgo/logbook.jsonl"


def squared(model, batch):
    return (model(batch[0]) - batch[1]).square().mean()


def regression(shuffle=False, dropout=0.0):
    torch.manual_seed(0)
    data = TensorDataset(x := torch.randn(44, 3), x.sum(1, keepdim=True))
    model = nn.Sequential(nn.Linear(3, 8), nn.Dropout(dropout), nn.Linear(8, 1))
    return Workload(model, DataLoader(data, 4, shuffle), DataLoader(data, 40), squared)


def sgd(workload):
    return torch.optim.SGD(workload.model.parameters(), 0.1)


def test_fit_equals_a_plain_loop_and_weights_a_short_last_batch():
    ours, plain = regression(), regression()
    history, optimizer, losses = fit(ours, used := sgd(ours), 15, clip=math.inf), sgd(plain), []
    for step, batch in zip(range(15), [*plain.train] * 2, strict=False):
        optimizer.param_groups[0]["lr"] = 0.1 * schedule(step, 15)
        optimizer.zero_grad()
        (loss := squared(plain.model, batch)).backward()
        optimizer.step()
        losses.append(loss.item())
    assert history.training == losses
    whole = squared(plain.model, plain.train.dataset.tensors).item()
    assert history.validation == pytest.approx(whole)
    assert (used.param_groups[0]["lr"], ours.model.training) == (0.1, True)


def test_a_shuffled_run_with_dropout_and_a_probe_resumes_bit_for_bit(tmp_path):
    def run(calls=math.inf):
        def loss(model, batch):
            made.append(None)
            if len(made) > calls:
                raise KeyboardInterrupt
            return squared(model, batch)

        workload, made = replace(regression(True, 0.2), loss=loss), []
        training, probing = Training(steps=14, accumulation=2), Probing(averages=3, average=2)
        probe, history = probed_fit(workload, Recipe(0.01), training, probing, 0)
        return history.training, probe.signals, probe.smoothness, len(made)

    *whole, calls = run()
    with checkpointing(tmp_path, 0), pytest.raises(KeyboardInterrupt):
        run(calls // 2)
    with checkpointing(tmp_path, 0):
        *resumed, later = run()
    assert resumed == whole
    assert later < 0.7 * calls


def test_python_shows_the_loss_and_writes_events(tmp_path, capsys, caplog, monkeypatch):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    caplog.set_level(logging.WARNING, "optatlas")
    monkeypatch.setattr(progress, "FIRST_SECONDS", 0)
    history = fit(workload := regression(), sgd(workload), 5, tensorboard=tmp_path, label="../a")
    assert f"../a 1/5, loss {history.training[0]:.4g}" in capsys.readouterr().err
    (folder,) = tmp_path.iterdir()
    events = EventAccumulator(str(folder)).Reload()
    assert [(e.step, e.value) for e in events.Scalars("loss")] == [*enumerate(history.training, 1)]
    assert events.Scalars("validation")[-1].value == pytest.approx(history.validation)
    fit(workload, sgd(workload), 5, progress=False)
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": nn.Linear}, "model must be a torch.nn.Module"),
        ({"model": nn.ReLU()}, "no parameter"),
        ({"train": iter([])}, "train can be read only once"),
        ({"train": TensorDataset(torch.ones(2))}, "train must hold batches"),
        ({"train": []}, "train gives no batch"),
        ({"validation": None}, "validation must hold batches"),
        ({"validation": []}, "validation gives no batch"),
        ({"loss": nn.MSELoss()}, "function of the model and a batch"),
        ({"loss": lambda model, batch: 1.0}, "must return a tensor, not a float"),
        ({"loss": lambda model, batch: model(batch[0])}, r"shape \(4, 1\); return the mean"),
        ({"loss": lambda *given: squared(*given).detach()}, "does not depend on the weights"),
        ({"model": nn.Linear(3, 1)}, "holds none of the model's parameters"),
    ],
)
def test_a_wrong_workload_gets_one_line(change, message):
    with pytest.raises(InputError, match=message):
        fit(replace(good := regression(), **change), sgd(good), 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"accumulate": 4}, "did you mean 'accumulation'"),
        ({"clip": 0}, "above zero"),
        ({"rate": 0.01}, "function of"),
        ({"tensorboard": True}, "name a folder"),
    ],
)
def test_a_wrong_argument_of_fit_gets_one_line(options, message):
    with pytest.raises(InputError, match=message):
        fit(workload := regression(), sgd(workload), 1, **options)


def test_examples_are_counted_inside_any_holder():
    x = torch.zeros(7, 3)
    holders = [(x, x), {"a": [x]}, SimpleNamespace(name="a", x=x), ["text"] * 7]
    assert list(map(examples_in, holders)) == [7] * 4


def test_a_sparse_embedding_is_clipped_as_a_dense_one():
    ends = []
    for sparse in (False, True):
        model = nn.Embedding.from_pretrained(torch.ones(5, 2), freeze=False, sparse=sparse)
        batches = [torch.tensor([1, 1, 3])]
        workload = Workload(model, batches, batches, lambda m, b: m(b).square().sum())
        fit(workload, sgd(workload), 3, progress=False)
        ends.append(model.weight)
    assert torch.allclose(*ends)


def test_a_second_reader_takes_no_batch_from_persistent_workers():
    loader = DataLoader(range(4), num_workers=1, persistent_workers=True)
    first, second = Batches(loader, 0), Batches(independent(loader), 1)
    assert [int(own.of_step(k)[0]) for k in range(3) for own in (first, second)] == [
        0,
        0,
        1,
        1,
        2,
        2,
    ]


def test_a_fault_during_training_names_the_user_s_line(tmp_path):
    (tmp_path / "own.py").write_text("def loss(model, batch):\n    return model(batch)\n")
    workload = replace(regression(), loss=load_function(target := f"{tmp_path}/own.py:loss"))
    with pytest.raises(InputError, match=r"TypeError at own\.py line 2"), blaming(target):
        evaluate(workload)


@pytest.mark.parametrize(
    ("study", "keys", "message"),
    [
        ("asgo", {"batch": 4}, "batch is a key of a corpus, not of a workload"),
        ("asgo", {"methods": ["asgo", "moun"]}, "did you mean 'muon'"),
        ("asgo", {"method": "asgo", "methods": ["muon"]}, "both set"),
        ("asgo", {"seeds": [1, 1]}, "a seed is repeated"),
        ("asgo", {"input": LOGBOOK, "model": "./absent"}, "there is no file 'absent'"),
        ("asgo", {"input": LOGBOOK, "model": {"widht": 8}}, "model: unknown key 'widht'"),
        ("asgo", {"input": LOGBOOK, "model": 3}, "model: should be a mapping"),
        ("adamw_l1", {"input": LOGBOOK, "model": LOGBOOK.parent}, "has no tokenizer"),
        ("error_feedback", {"workers": 1}, "2 to 64 ranks"),
        ("error_feedback", {"mu": 1}, "needs start"),
        ("error_feedback", {"input": LOGBOOK, "link_mbps": 5}, "set model"),
    ],
)
def test_wrong_keys_stop_the_plan(study, keys, message):
    with pytest.raises(InputError, match=message):
        Plan(load_config({"cases": {study: {"a": {"input": SPIRALS} | keys}}}), cache=None)


@pytest.mark.parametrize(
    ("ours", "theirs", "edge", "outcome", "warned"),
    [
        ([2.655], [2.663], 0, "no clear difference", "one seed"),
        ([1.0, 1.1, 1.2], [2.0, 2.1, 2.21], 1, "no clear difference", "highest one tried for B"),
        ([1.0, 1.1, 1.2], [2.0, 2.1, 2.21], 0, "better", ""),
        ([1.0, 2.0, 1.2], [1.4, 1.5, 1.5], 0, "no clear difference", ""),
    ],
)
def test_a_win_needs_seeds_and_tuned_rivals(ours, theirs, edge, outcome, warned):
    rows = [(m, s, "loss", x) for m, xs in (("a", ours), ("b", theirs)) for s, x in enumerate(xs)]
    rows.append(("b", 0, "rate_on_edge", edge))
    metrics = pd.DataFrame(rows, columns=["method", "seed", "metric", "value"])
    found, warnings = cautious_outcome(Matchup("a", "b"), metrics, "loss", {"b": "B"}, "")
    assert found == outcome
    assert [warned in warning for warning in warnings] == [True] * bool(warned)


def test_a_case_leaves_the_edge_before_it_tries_variants():
    search = (lambda lr, options: abs(math.log(lr / 0.03)), Tuning(trials=5), [{"a": 1}, {"a": 2}])
    assert on_edge(tune(*search))
    trials = tune(*search, rates_first=True)
    assert (on_edge(trials), [t.options for t in trials[3:]]) == (False, [{}, {"a": 1}])


@pytest.mark.parametrize("noise", [0, 2, 6])
def test_the_critical_batch_size_of_a_known_gradient(noise):
    torch.manual_seed(0)  # each example's gradient is 1 + noise, in every coordinate
    batches = list(1 + noise * torch.randn(80, 2, 4, 300).flatten(0, 1))
    workload = Workload(nn.Linear(300, 1, False), batches, batches[:1], lambda m, x: m(x).mean())
    training = Training(steps=10, accumulation=2)
    probe, _ = probed_fit(workload, Recipe(0.001), training, Probing(), 0)
    assert probe.critical_batch_size(8) == pytest.approx(noise**2, rel=0.25, abs=1e-9)


def test_ranks_share_the_batches_as_accumulation_does():
    def work(rank):
        workload = parallel(alone := regression(), 0)
        sent = attach(Hook("all-reduce"), workload.model, optimizer := sgd(alone))
        return fit(workload, optimizer, 6, accumulation=2, progress=False), sent(6)

    history, sent = on_ranks(work, 3)
    alone = fit(workload := regression(), sgd(workload), 6, accumulation=6)
    assert history.training == pytest.approx(alone.training, rel=1e-4)
    assert sent == 6 * 4 * 41


def test_time_on_a_link_and_to_a_target():
    assert Hook("fp16").link_seconds(1e6, 4, 8) == 1.5
    assert Hook("ef", "powersgd:2").link_seconds(1e6, 4, 8) == 1.5
    assert Hook("ef", "topk:1%").link_seconds(1e6, 4, 8) == 3
    assert [first_reaching([1, 3], [4, 2], x) for x in (5, 2.5, 1)] == [1, 2.5, math.inf]


def test_the_three_studies_take_a_workload(optatlas, tmp_path):
    shutil.copy(SPIRALS.rpartition(":")[0], tmp_path)
    own = {"input": "spirals.py:workload", "steps": 20, "seeds": [0, 1]}
    one = {"tuning": {"trials": 1}}
    cases = {
        "asgo": own | one | {"methods": ["asgo", "adamw"], "turns": 1, "tensorboard": True},
        "adamw_l1": own | {"averages": 2, "average": 8},
        "error_feedback": own | one | {"compressor": "powersgd:2", "link_mbps": 0.001},
    }
    (tmp_path / "c.json").write_text(json.dumps({"cases": {s: {"a": k} for s, k in cases.items()}}))
    assert "highest one tried" in optatlas(tmp_path, "run", "--config", "c.json")
    results = tmp_path / "results/cases"

    ranking, metrics = (pd.read_csv(results / f"asgo/a/{n}.csv") for n in ("ranking", "metrics"))
    best = metrics[metrics["method"] == ranking["method"][0]].query("metric == 'validation_loss'")
    assert ranking["validation_loss"][0] == pytest.approx(best["value"].mean(), rel=1e-4)
    workload = load_function(SPIRALS)(5)
    workload.model.load_state_dict(load_file(results / "asgo/a/model.safetensors"))
    assert evaluate(workload) == pytest.approx(best["value"].iloc[0])
    assert len(list(tmp_path.glob("tensorboard/asgo/a/*/*/events*"))) == 4

    assert json.loads((results / "adamw_l1/a/theorem.json").read_text())["critical_batch_size"] > 1

    advice = json.loads((results / "error_feedback/a/advice.json").read_text())
    hooks = advice["hooks"]
    assert hooks["all-reduce"]["bytes_per_step"] == 2 * hooks["fp16"]["bytes_per_step"] == 4 * 8707
    assert hooks["ef powersgd:2"]["bytes_per_step"] < hooks["fp16"]["bytes_per_step"] / 4
    for figures in (hooks["all-reduce"], hooks[advice["recommended"]]):  # the link is that slow
        assert figures["seconds_to_target"] == pytest.approx(figures["bytes_to_target"] / 125, 0.01)
    assert advice["recommended"] != "all-reduce"
    for study in cases:
        score = json.loads((results / study / "a/summary.json").read_text())["score"]
        rows = pd.read_csv(results / study / "a/metrics.csv")
        assert rows.loc[rows["metric"] == score["metric"], "method"].nunique() > 1


def test_a_hugging_face_model_is_trained_afresh_and_saved(tmp_path):
    import transformers as hf

    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2}
    sizes |= {"num_hidden_layers": 1, "vocab_size": 256, "max_position_embeddings": 32}
    hf.LlamaConfig(**sizes).save_pretrained(tmp_path / "llama")
    keys = {"model": "llama", "fresh": True, "method": "asgo", "tuning": {"trials": 1}}
    case = run_case(tmp_path, "asgo", plot=True, input=str(LOGBOOK), steps=20, context=16, **keys)
    loss = pd.read_csv(case / "ranking.csv")["test_loss"][0]
    score_text(case, LOGBOOK, tmp_path / "score.json", Scoring(tokens=4000))
    scored = json.loads((tmp_path / "score.json").read_text())["nats_per_token"]
    assert scored == pytest.approx(loss, abs=0.15)
    assert loss < 4.5
    saved = hf.AutoModelForCausalLM.from_pretrained(case / "model").lm_head.weight
    assert torch.equal(load_causal(case / "model", 256, 16).model.lm_head.weight, saved)

    hf.BertConfig(**sizes).save_pretrained(tmp_path / "bert")
    for name, vocabulary, context, message in (
        ("llama", 300, 16, "knows 256 kinds"),
        ("llama", 256, 64, "at most 32 tokens"),
        ("bert", 256, 16, "sees later tokens"),
    ):
        with pytest.raises(InputError, match=message):
            load_causal(tmp_path / name, vocabulary, context, fresh=True)


def test_a_fine_tuned_model_is_saved_with_its_tokenizer(tmp_path):
    Builtin.for_texts([LOGBOOK.read_text()]).save(tmp_path / "start")
    corpus = prepare_corpus(LOGBOOK, tmp_path, context=8, tokenizer=str(tmp_path / "start"))
    model = load_causal(tmp_path / "start", corpus.vocabulary, 8)
    save_model(tmp_path / "case", model, corpus, 8)
    shutil.rmtree(tmp_path / "start")
    score_text(tmp_path / "case", LOGBOOK, tmp_path / "score.json", Scoring(tokens=9))
    wanted = window_losses(model.eval(), torch.tensor(corpus.train[None, :9].tolist()))[0]
    found = json.loads((tmp_path / "score.json").read_text())["nats_per_token"]
    assert found == pytest.approx(wanted)


def test_a_name_is_fetched_in_a_process_that_has_not_loaded_transformers():
    code = "from optatlas.formats.hub import fetch; fetch('no/such', 'model', ['config.json'])"
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    done = subprocess.run([sys.executable, "-c", code], env=offline, capture_output=True, text=True)
    assert "InputError: model is no folder here" in done.stderr


@pytest.mark.gpu
def test_batches_follow_the_model_to_a_gpu():
    losses = []
    for device in ("cpu", "cuda"):
        (workload := regression()).model.to(device)
        probing = Probing(averages=2, average=2)
        probe, history = probed_fit(workload, Recipe(0.01), Training(steps=4), probing, 0)
        losses.append([history.validation, *probe.signals])
    assert losses[1] == pytest.approx(losses[0], rel=1e-3)
