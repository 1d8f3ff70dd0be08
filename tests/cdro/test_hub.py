"""Hugging Face models: tiny random ones of several families, and the one that paper size uses."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file

from optatlas.core.errors import InputError
from optatlas.formats.tables import read_table
from optatlas.training.cdro import methods, responses
from optatlas.training.cdro.editor import load_editor
from optatlas.training.cdro.examples import Example, Group
from optatlas.training.cdro.hub import load_backbone
from optatlas.training.cdro.lora import adapters
from optatlas.training.cdro.policy import Policy
from optatlas.training.cdro.saved import answer_examples, load_policy, save_policy
from optatlas.training.cdro.scoring import predict
from optatlas.training.cdro.settings import Applying, Repair
from optatlas.training.cdro.task import Task

SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
WIDE = {"intermediate_size": 24, "num_key_value_heads": 1, "head_dim": 8}
FAMILIES = {  # Conv1D and learnt positions; a tied head; capped logits
    "gpt2": {},
    "llama": WIDE | {"tie_word_embeddings": True},
    "gemma2": WIDE | {"final_logit_softcapping": 0.5},
}
WORDS = {"negative": "really bad", "positive": "good", "mixed": "really good film", "x": "really"}
TEXTS = [("the film was really good",), ("bad",), ("well the hotel room was really awful today",)]


@pytest.fixture(scope="module")
def folders(biased, tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    save_policy(root / "builtin", biased[0]())
    tokenizer = transformers.AutoTokenizer.from_pretrained(root / "builtin")
    for family, more in FAMILIES.items():
        torch.manual_seed(0)
        ids = {"vocab_size": len(tokenizer), "bos_token_id": 1, "eos_token_id": 1}
        config = transformers.AutoConfig.for_model(
            family, **SMALL, **more, **ids, max_position_embeddings=48, initializer_range=0.3
        )
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(root / family)
        tokenizer.save_pretrained(root / family)
    return root


def plain(folder):
    return (
        transformers.AutoModelForCausalLM.from_pretrained(folder),
        transformers.AutoTokenizer.from_pretrained(folder),
    )


@torch.no_grad()
def plain_probabilities(model, tokenizer, prompt, continuations):
    start, scores = len(tokenizer(prompt).input_ids), []
    for text in continuations:
        ids = torch.tensor([tokenizer(prompt + text).input_ids])
        each = model(ids).logits[0, :-1].log_softmax(1).gather(1, ids[0, 1:, None])
        scores.append(each[start - 1 :].sum())
    return torch.stack(scores).softmax(0).tolist()


@pytest.mark.parametrize(
    ("family", "labels"), [("builtin", 2), ("gpt2", 4), ("llama", 4), ("gemma2", 2), ("gemma2", 4)]
)
def test_plain_transformers_reproduces_a_saved_model(folders, biased, family, labels, tmp_path):
    data = biased[1]
    task = data.task if labels == 2 else replace(data.task, words=WORDS)
    policy = Policy(load_backbone(folders / family), task)
    methods.cdro(policy, data.train, 0.01, Repair(steps=2, batch=2))
    save_policy(tmp_path, policy)
    model, tokenizer = plain(tmp_path)
    words = json.loads((tmp_path / "task.json").read_text())["continuations"].values()
    texts = [*TEXTS, ("Naïve, <eos> ½ GOOD!! " * 60,)]
    for text, made in zip(texts, predict(policy, texts), strict=True):
        prompt = policy.prompt(text)[0]
        assert prompt.endswith(" Sentiment:")
        expected = plain_probabilities(model, tokenizer, prompt, words)
        assert made.probabilities == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("family", ["builtin", *FAMILIES])
def test_free_answers_are_those_of_generate(folders, biased, family):
    task = replace(biased[1].task, words={}, answer_tokens=5)
    policy, (model, _) = Policy(load_backbone(folders / family), task), plain(folders / family)
    prompts = [policy.prompt(text)[1] for text in TEXTS]
    for prompt, (answer,) in zip(prompts, policy.generate(prompts), strict=True):
        ids = torch.tensor([prompt])
        whole = model.generate(ids, attention_mask=torch.ones_like(ids), max_new_tokens=5)
        assert answer == tuple(whole[0, len(prompt) :].tolist())
    history = methods.cdro(policy, biased[1].train, 0.01, Repair(steps=2, batch=2, samples=3))
    assert np.isfinite(history.rounds[0].scores).all()


@pytest.mark.parametrize(("family", "words"), [("gpt2", WORDS), ("llama", {})])
def test_one_pass_gives_the_responses_of_several(folders, biased, family, words):
    policy = Policy(load_backbone(folders / family), replace(biased[1].task, words=words))
    items = [policy.item(Example(text, "positive")) for text in TEXTS]
    lots = [items[::-1], items[:1]]
    for lot, found in zip(lots, responses._together(policy, lots), strict=True):
        expected = tuple(responses.respond(policy, lot))
        torch.testing.assert_close(tuple(found), expected, atol=1e-4, rtol=1e-4)


def test_sampled_answers_follow_their_probabilities(folders, biased):
    task = replace(biased[1].task, words={}, answer_tokens=2)
    policy = Policy(load_backbone(folders / "llama"), task)
    prompt = policy.prompt(TEXTS[0])[1]
    (answers,) = policy.generate([prompt], 4000, np.random.default_rng(0))
    kinds = sorted(set(answers))
    expected = policy.answer_log_probs([prompt] * len(kinds), kinds).exp().tolist()
    assert [answers.count(kind) / 4000 for kind in kinds] == pytest.approx(expected, abs=0.015)


@pytest.mark.filterwarnings("ignore:fan_in_fan_out")
@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_lora_agrees_with_peft(folders, family):
    import peft

    ours, tokens = load_backbone(folders / family), torch.tensor([[3, 9, 4, 7]])
    config = peft.LoraConfig(r=4, lora_alpha=8, target_modules=list(ours.matrices))
    theirs = peft.get_peft_model(plain(folders / family)[0], config).eval()
    with torch.no_grad(), adapters(ours, 4, 0) as pairs:
        for name, (down, up) in pairs.items():
            layer = theirs.base_model.model.get_submodule(name)
            layer.lora_A["default"].weight.copy_(down)
            layer.lora_B["default"].weight.copy_(up.normal_(std=0.1))
        torch.testing.assert_close(ours.net(tokens).logits, theirs(tokens).logits)
    torch.testing.assert_close(ours.net.state_dict(), theirs.merge_and_unload().state_dict())


def changed(folders, tmp_path, **config):
    folder = shutil.copytree(folders / "gpt2", tmp_path / "model")
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | config))
    return folder


@pytest.mark.parametrize("kind", ["gpt2", "homemade"])
def test_a_models_own_code_is_never_run(folders, tmp_path, kind):
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    folder = changed(folders, tmp_path, model_type=kind, auto_map=classes)
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    if kind == "gpt2":
        load_backbone(folder).save(tmp_path / "saved")
        assert "auto_map" not in (tmp_path / "saved/config.json").read_text()
    else:
        with pytest.raises(InputError, match="own code is never run"):
            load_backbone(folder)
    assert not (tmp_path / "ran").exists()


def test_unusable_models_are_refused(folders, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="'no/such-model' is no folder here"):
        load_backbone("no/such-model")
    with pytest.raises(InputError, match=r"no readable config\.json"):
        load_backbone(tmp_path)
    folder = changed(folders, tmp_path, n_layer=3)
    with pytest.raises(InputError, match=r"has no weights for transformer\.h\.2"):
        load_backbone(folder)
    weights = folder / "model.safetensors"
    torch.save(load_file(weights), folder / "pytorch_model.bin")
    weights.write_bytes(weights.read_bytes()[:100])
    with pytest.raises(InputError, match="cannot be loaded"):
        load_backbone(folder)
    weights.unlink()
    with pytest.raises(InputError, match="pickled ones are never read"):
        load_backbone(folder)


def test_labels_that_the_tokenizer_cannot_tell_apart(folders, biased):
    task = replace(biased[1].task, words={"0": "zero", "1": "one"})
    with pytest.raises(InputError, match="cannot tell '0' from '1'"):
        Policy(load_backbone(folders / "gpt2"), task)


def test_an_editor_answers_a_batch_as_it_does_each_request(folders):
    ask, requests = load_editor(folders / "llama"), [text for (text,) in TEXTS]
    assert ask(requests, 4) == [ask([request], 4)[0] for request in requests]


def test_apply_answers_new_examples(folders, tmp_path):
    shutil.copytree(folders / "builtin", tmp_path / "model")
    source, out = tmp_path / "new.csv", tmp_path / "out.csv"
    source.write_text("Review,sentiment\nWell the film was really good,POSITIVE\nthe room,\n")
    line = answer_examples(tmp_path, source, out, Applying(text="review"))
    assert line.startswith("2 answers, 100.0% of the 1 labelled ones right")
    expected = predict(load_policy(tmp_path / "model"), [("the room",)])[0]
    assert read_table(out).numbers("probability")[1] == pytest.approx(expected.probability)
    with pytest.raises(InputError, match="has no column 'text'"):
        answer_examples(tmp_path, source, out, Applying())


@pytest.mark.parametrize(
    ("name", "matrices"),
    [
        ("distilbert/distilgpt2", 24),
        pytest.param("HuggingFaceTB/SmolLM2-135M-Instruct", 210, marks=pytest.mark.rare_model),
    ],
)
def test_a_pretrained_model_takes_two_steps(name, matrices, request):
    try:
        backbone = load_backbone(name)
    except InputError as error:
        if request.node.get_closest_marker("rare_model") and "could be fetched" in str(error):
            pytest.skip(str(error))
        raise
    task = Task(("text",), "label", "{text}:", {"0": "0", "1": "1"})  # a space, then a digit
    policy = Policy(backbone, task)
    assert len(policy.backbone.matrices) == matrices
    net, tokenizer = policy.backbone.net, policy.backbone.tokenizer
    before = plain_probabilities(net, tokenizer, "Yes:", policy.continuations.values())
    assert predict(policy, [("Yes",)])[0].probabilities == pytest.approx(before, abs=1e-4)
    groups, settings = [Group(Example(("Yes",), "1"))], Repair(steps=2, batch=1, share=0.1)
    methods.cdro(policy, groups, 2e-4, settings, rule="random")
    assert predict(policy, [("Yes",)])[0].probabilities[1] > before[1]
