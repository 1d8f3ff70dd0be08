import copy
import json
import math
from dataclasses import asdict, astuple

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file
from torch import nn

from optatlas.core.errors import InputError
from optatlas.core.intervals import log_slope
from optatlas.core.snapshots import load_tree, save_tree
from optatlas.formats.documents import builtin_documents
from optatlas.formats.gradients import gradient_files, read_gradients
from optatlas.training.cdro.builtin import Builtin
from optatlas.training.l1 import rates, recipes
from optatlas.training.l1.callback import probe_callback
from optatlas.training.l1.optimizer import AnalysedAdamW
from optatlas.training.l1.probe import GradientProbe
from optatlas.training.l1.records import array_sums, role_of, rows_of
from optatlas.training.l1.theory import Constants, gaussian_norms, theorem_settings
from tests.cases import findings_of, run_case

USUAL = recipes.Recipe(0.01, weight_decay=0.1)


def whole(probe, kind="mini-batch"):
    return [row for row in probe.rows() if row.level == "model" and row.kind == kind]


def test_the_calculator_and_the_gaussian_norms():
    found = theorem_settings(Constants(10_000, 100, 1, 1, 1))
    assert astuple(found) == pytest.approx((5e-4, 0.99, 0.994987, 0.01, 1.178511e-3, 10, 11), 1e-6)
    assert gaussian_norms(1) == pytest.approx([math.sqrt(2 / math.pi)] * 2)
    assert gaussian_norms(2)[1] == pytest.approx(math.sqrt(math.pi / 2))
    with pytest.raises(InputError, match="gap must be a positive"):
        Constants(10, 10, 1, -1, 0)


@given(st.lists(st.floats(-1e3, 1e3), min_size=1, max_size=20))
def test_the_first_step_and_the_limit_on_every_step(gradients):
    optimizer = AnalysedAdamW([x := torch.ones(1, dtype=torch.float64)], 0.1, 0.9, 0.94, 0.01, 0.5)
    for step, g in enumerate(gradients):
        x.grad = torch.full_like(x, g)
        optimizer.step()
        assert step or x.item() == pytest.approx(0.95 - 0.01 * g / math.sqrt(0.06 * g * g + 0.01))
        m, v = (optimizer.state[x][key].item() for key in "mv")
        assert m * m <= v * 0.01 / (0.06 * (1 - 0.81 / 0.94)) + 1e-300


@pytest.mark.parametrize("method", [recipes.theorem, recipes.adamw, recipes.sgd])
def test_the_fast_experiment_equals_torch(method):
    (recipe,) = method(rates.constants(50, 8, 2.0), USUAL)
    x = torch.full((8,), 8**-0.5, dtype=torch.float64, requires_grad=True)
    twin = x.detach().clone()
    ours = AnalysedAdamW([x], **asdict(recipe))
    oracle = (
        torch.optim.SGD([twin], recipe.lr)
        if recipe.beta == 1
        else torch.optim.AdamW([twin], 0.01, weight_decay=0.1)
    )
    norms = []
    for draw in np.random.default_rng([3, 50, 8]).standard_normal((50, 8), np.float32):
        (true,) = torch.autograd.grad((x * x / (1 + x * x)).sum(), x)
        norms.append(true.abs().sum().item())
        x.grad = twin.grad = true + 2 / 8**0.5 * torch.tensor(draw).double()
        ours.step()
        oracle.step()
    found = rates.descend([(recipe, 2.0)], 50, 8, 3)
    assert [*found.l1, *found.late_l1] == pytest.approx([np.mean(norms), np.mean(norms[25:])], 1e-9)
    assert torch.allclose(x, twin) == (method is not recipes.theorem)


def test_the_theorem_s_settings_give_its_rates():
    def norm(k, d):
        known = rates.constants(k, d, 4.0)
        found = rates.descend([(recipes.theorem(known, USUAL)[0], 4.0)], k, d, 0).l1[0]
        assert found < theorem_settings(known).bound
        return found

    still = rates.descend([(recipes.Recipe(0.0), 4.0)], 4, 64, 0)
    assert still.l1[0] == pytest.approx(rates.first_l1(64))
    sizes = [64, 256, 1024]
    assert log_slope(sizes, [norm(1024, d) for d in sizes]).value == pytest.approx(0.5, abs=0.05)
    assert [norm(k, 64) for k in (256, 4096)] == pytest.approx([7.44, 2.45], rel=0.1)


def test_known_densities_flags_and_roles():
    rng, n = np.random.default_rng(0), 200_000
    arrays = [rng.normal(size=n), rng.laplace(size=n), rng.uniform(-1, 1, n), np.arange(100) < 4]
    rows = list(rows_of(0, "abcdef", array_sums([*arrays, [0.0], [np.nan]])))
    assert [r.density for r in rows[2:6]] == pytest.approx(
        [0.797885, 0.707107, 0.866025, 0.2], abs=3e-3
    )
    assert [r.flag for r in (rows[0], *rows[5:])] == ["non-finite", "", "zero", "non-finite"]
    names = [
        "transformer.wte.weight",
        "h.0.ln_1.bias",
        "blocks.0.q.weight",
        "h.0.mlp.c_fc.weight",
        "lm_head.weight",
    ]
    assert list(map(role_of, names)) == ["embedding", "norm", "attention", "feed-forward", "head"]


def test_the_probe_leaves_a_foreign_model_bit_identical(foreign, tmp_path):
    def run(probed):
        model = foreign()
        model.norm.bias.requires_grad_(False)
        optimizer = torch.optim.AdamW(model.parameters(), 0.01)
        probe = probed and GradientProbe(
            model, optimizer, loss=model.loss, batches=range(7), average=3, average_every=20
        )
        for step in range(50):
            optimizer.zero_grad()
            model.loss(step).backward()
            if step == 40:
                last = torch.cat([p.grad.ravel() for p in model.parameters() if p.grad is not None])
            optimizer.step()
        return model, probe, last.double()

    (plain, _, _), (model, probe, last) = run(False), run(True)
    assert all(map(torch.equal, plain.state_dict().values(), model.state_dict().values()))
    row = whole(probe)[-1]
    assert (row.step, row.d) == (40, 66 + 11 + 152 + 8 + 54)
    assert [row.l1, row.l2] == pytest.approx([last.norm(p).item() for p in (1, 2)], 1e-6)
    save_tree(tmp_path / "state", probe.state_dict())
    (again := GradientProbe(model)).load_state_dict(load_tree(tmp_path / "state"))
    assert again.constants() == probe.constants() is not None


def test_noise_and_smoothness_of_a_known_quadratic():
    torch.manual_seed(0)
    model = nn.ParameterDict({"x": nn.Parameter(torch.ones(400))})

    def loss(noise):
        return 1.5 * model["x"].square().sum() + model["x"] @ noise

    optimizer = torch.optim.SGD(model.parameters(), 1 / 3)
    probe = GradientProbe(
        model, optimizer, loss=loss, batches=0.5 * torch.randn(99, 400), average_every=1
    )
    for _ in range(2):  # the closure's gradient is the one recorded
        optimizer.step(lambda: (optimizer.zero_grad(), loss(torch.zeros(400)).backward()))
    start, end = whole(probe, "averaged")
    assert [start.noise, start.true_l2, *probe.smoothness] == pytest.approx([10, 60, 3], rel=0.03)
    assert (start.flag, end.flag, whole(probe)[0].l1) == ("", "noise-dominated", 1200)


def test_sparse_scaled_and_absent_gradients():
    table = nn.Embedding(10, 4, sparse=True)
    probe = GradientProbe(table, optimizer := torch.optim.SGD(table.parameters(), 0.1), 1)
    optimizer.step()
    table(torch.tensor([1, 1])).sum().backward()
    optimizer.step()
    assert [(row.d, row.flag) for row in whole(probe)] == [(0, "zero"), (40, "")]
    assert whole(probe)[1].l1 == 8
    for fused in (False, True):
        layer, scaler = nn.Linear(3, 1, bias=False), torch.amp.GradScaler("cpu")
        probe = GradientProbe(
            layer, optimizer := torch.optim.AdamW(layer.parameters(), fused=fused)
        )
        scaler.scale(layer(torch.ones(3)).sum()).backward()
        scaler.step(optimizer)
        assert whole(probe)[0].l1 == 3


def test_the_trainer_callback(tmp_path):
    import transformers as hf

    model = hf.GPT2LMHeadModel(
        hf.GPT2Config(vocab_size=20, n_embd=8, n_layer=1, n_head=2, n_positions=8)
    )
    data, twin = (
        [{"input_ids": torch.arange(8), "labels": torch.arange(8)}] * 8,
        copy.deepcopy(model),
    )
    options = hf.TrainingArguments(
        tmp_path, max_steps=5, report_to=[], save_strategy="no", use_cpu=True
    )
    hf.Trainer(
        model, options, train_dataset=data, callbacks=[probe_callback(tmp_path / "p.csv", 2)]
    ).train()
    hf.Trainer(twin, options, train_dataset=data).train()
    assert all(map(torch.equal, model.parameters(), twin.parameters()))
    rows = pd.read_csv(tmp_path / "p.csv").query("level == 'model'")
    assert (list(rows["step"]), set(rows["d"])) == ([0, 2, 4], {model.num_parameters()})


def test_saved_gradients_in_every_format(tmp_path):
    g = torch.tensor([3.0, -4.0])
    torch.save({"w": g.bfloat16(), "frozen": None}, tmp_path / "step_10.pt")
    save_file({"w": g}, tmp_path / "step_9.safetensors")
    np.savez(tmp_path / "step_100.npz", w=g)
    files = gradient_files(tmp_path)
    assert list(files) == [9, 10, 100]
    assert [{k: list(v) for k, v in read_gradients(f).items()} for f in files.values()] == [
        {"w": [3, -4]}
    ] * 3
    for content, message in (
        (nn.Linear(1, 1), "more than tensors"),
        ({"a": 1}, "'a' is not"),
        ({}, "no gradients"),
    ):
        torch.save(content, tmp_path / "bad.pt")
        with pytest.raises(InputError, match=message):
            read_gradients(tmp_path / "bad.pt")


def test_a_case_on_saved_gradients(tmp_path):
    (tmp_path / "grads").mkdir()
    for step in (1, 2):
        np.savez(tmp_path / f"grads/{step}.npz", w=np.ones(64), b=np.zeros(36))
    case = run_case(tmp_path, "adamw_l1", plot=True, input="grads")
    findings = findings_of(case)
    assert findings["headline"]["value"] == 0.8
    assert list(pd.read_csv(case / "probe.csv").query("group == 'b'")["flag"]) == ["zero"] * 2


@pytest.mark.slow
def test_the_benchmark_probes_a_pretrained_model(optatlas, tmp_path):
    words = Builtin.for_texts([next(builtin_documents())])
    words.save(model := tmp_path / "model")
    (tmp_path / "text.txt").write_text(next(builtin_documents()) * 30)
    keys = [f"pretrained={model}", "pretrained_steps=3", "files=[text.txt]"]
    optatlas(tmp_path, "run", "adamw_l1", "--size", "smoke", *(f"--set={key}" for key in keys))
    result = tmp_path / "results/benchmarks/smoke/adamw_l1"
    metrics = pd.read_csv(result / "metrics.csv")
    found = metrics[metrics["problem"] == str(model)].set_index("metric")["value"]
    assert found["parameters"] == sum(weight.numel() for weight in words.net.parameters())
    assert 0 < found["density"] < 1
    assert "transformers" in json.loads((result / "summary.json").read_text())["libraries"]
