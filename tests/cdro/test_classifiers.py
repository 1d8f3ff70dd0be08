"""Encoders with a classification head, what Python may pass, and runs that resume."""

from dataclasses import replace
from functools import partial

import pandas as pd
import pytest
import torch
import transformers

from optatlas.core.checkpoints import checkpointing
from optatlas.core.errors import InputError
from optatlas.training.cdro import Preparing, Repair, load_policy, methods, predict, prepare_file
from optatlas.training.cdro.encoder import Encoder
from optatlas.training.cdro.hub import open_policy
from optatlas.training.cdro.saved import save_policy
from optatlas.training.cdro.scoring import validate
from optatlas.training.cdro.task import Task, default_template

NOUNS = [f"{size} {thing}" for size in ("big", "old", "red") for thing in ("cafe", "film", "inn")]
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good", "bad", "is", "it"]
WORDS += sorted(set(" ".join(NOUNS).split()))
ROWS = pd.DataFrame(
    [
        (f"{noun} {other}", f"it is {word}", label, f"{noun} {other}")
        for noun in NOUNS
        for other in NOUNS[:3]
        for word, label in (("good", "yes"), ("bad", "no"))
    ],
    columns=["premise", "hypothesis", "label", "group"],
)
FIELDS = ("premise", "hypothesis")
TASK = Task(FIELDS, "label", default_template(FIELDS, "label"), {"no": "no", "yes": "yes"})
PLAIN = Preparing(rules=False)


def tiny(family="bert", kind="AutoModelForMaskedLM", **more):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"hidden_dim" if family == "distilbert" else "intermediate_size": 24}
    config = transformers.AutoConfig.for_model(
        family, **sizes, **more, vocab_size=len(WORDS), pad_token_id=0, initializer_range=0.2
    )
    reads = (
        transformers.DistilBertTokenizer if family == "distilbert" else transformers.BertTokenizer
    )
    tokenizer = reads({word: i for i, word in enumerate(WORDS)})
    return getattr(transformers, kind).from_config(config), tokenizer


@pytest.mark.parametrize(
    ("family", "method"),
    [("bert", methods.cdro), ("distilbert", methods.lora), ("roberta", methods.full)],
)
def test_a_classifier_learns_and_a_pipeline_reproduces_it(family, method, tmp_path):
    for part in tiny(family):
        part.save_pretrained(tmp_path / "start")
    policy, data = prepare_file(ROWS, tmp_path / "start", PLAIN.replace(max_tokens=9))
    history = method(policy, data.train, 0.02, Repair(steps=30, batch=4))
    assert len(history.losses) == 30
    assert validate(policy, data.tests["held out"])[0] == 1
    save_policy(tmp_path / "saved", policy)
    pipeline = transformers.pipeline("text-classification", str(tmp_path / "saved"), device="cpu")
    texts = [("old inn", "good"), ("big cafe " * 40, "it is bad"), ("naïve", "it is")]
    for (first, second), made in zip(texts, predict(policy, texts), strict=True):
        found = pipeline({"text": first, "text_pair": second}, truncation=True)
        assert (found["label"], found["score"]) == (made.answer, pytest.approx(made.probability))
    assert predict(load_policy(tmp_path / "saved"), texts) == predict(policy, texts)


def test_a_head_with_the_same_labels_is_kept_whatever_their_order():
    net, tokenizer = tiny(kind="AutoModelForSequenceClassification", id2label={0: "YES", 1: "NO"})
    theirs = net.eval()(**tokenizer("old inn", "good", return_tensors="pt")).logits.softmax(1)[0]
    pipeline = transformers.pipeline("text-classification", net, tokenizer=tokenizer, device="cpu")
    (made,) = predict(open_policy(pipeline, TASK), [("old inn", "good")])
    assert made.probabilities == pytest.approx(theirs.flip(0).tolist())
    other = ROWS.replace({"yes": "fine"})
    assert "other labels (YES, NO)" in prepare_file(other, pipeline, PLAIN)[1].warnings[0]


def test_a_dataframe_is_read_as_its_file_is(tmp_path):
    frame = ROWS.assign(label=ROWS.label.map({"no": 0, "yes": 1}), counterfactual=None)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    net, tokenizer = tiny()
    (policy, ours), (_, theirs) = (
        prepare_file(rows, net, PLAIN, tokenizer=tokenizer, tests={"again": rows})
        for rows in (frame, str(tmp_path / "rows.csv"))
    )
    assert ours == theirs
    assert predict(policy, frame[:1]) == predict(policy, [tuple(frame.iloc[0, :2])])
    assert predict(policy, [("old<br />inn", "good")]) == predict(policy, [("old inn", "good")])


def test_test_prompts_that_truncation_makes_equal_are_counted():
    net, tokenizer = tiny()
    long = ROWS[:4].assign(hypothesis="it is " * 9 + ROWS.hypothesis[:4])
    for limit, count in ((16, 1), (128, 0)):
        settings = PLAIN.replace(max_tokens=limit)
        warnings = prepare_file(ROWS, net, settings, tokenizer=tokenizer, tests=long)[1].warnings
        cut = [w for w in warnings if w.startswith("4 test examples (test 1) have the same prompt")]
        assert sum("4 of them with labels that differ" in w for w in cut) == count


def test_wrong_arguments_get_one_line():
    net, tokenizer = tiny()
    policy, data = prepare_file(ROWS, net, PLAIN, tokenizer=tokenizer)
    for call, message in [
        (partial(prepare_file, ROWS.to_dict()), "a file or a DataFrame, not a dict"),
        (partial(prepare_file, ROWS.assign(premise=None)), "the DataFrame.*premise.*is empty"),
        (partial(prepare_file, ROWS, net), "needs its tokenizer"),
        (partial(prepare_file, ROWS, torch.nn.Linear(1, 1)), "not a Linear"),
        (partial(prepare_file, ROWS, settings={"rules": False}), "should be a Preparing"),
        (partial(open_policy, net, replace(TASK, words={}), tokenizer=tokenizer), "not free"),
        (partial(predict, policy, ["one text"]), "one text for each of premise, hypothesis"),
        (partial(methods.cdro, policy, data, 0.1), "as data.train"),
        (partial(methods.full, policy, data.train, "1e-3"), "should be a learning rate"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.parametrize(
    ("kind", "method"),
    [("encoder", methods.cdro), ("encoder", methods.lora), ("free", methods.cdro)],
)
def test_an_interrupted_run_resumes_to_the_same_weights(
    kind, method, biased, tmp_path, monkeypatch
):
    def run():
        if kind == "free":
            task = replace(biased[1].task, words={}, answer_tokens=2)
            policy, data = methods.Policy(biased[0]().backbone, task), biased[1]
        else:
            net, tokenizer = tiny()
            policy, data = prepare_file(ROWS, net, PLAIN, tokenizer=tokenizer)
        history = method(policy, data.train, 0.01, Repair(steps=7, batch=2, every=2))
        rounds = [made.scores.tolist() for made in history.rounds]
        return policy.backbone.net.state_dict(), history.losses, rounds

    whole, steps, clip = run(), [], torch.nn.utils.clip_grad_norm_

    def interrupt(*args, **kwargs):
        steps.append(1)
        if len(steps) == 4:
            raise KeyboardInterrupt
        return clip(*args, **kwargs)

    monkeypatch.setattr("torch.nn.utils.clip_grad_norm_", interrupt)
    with pytest.raises(KeyboardInterrupt), checkpointing(tmp_path, 0):
        run()
    with checkpointing(tmp_path, 0):
        torch.testing.assert_close(run(), whole, rtol=0, atol=0)
    assert len(steps) == 8


@pytest.mark.gpu
def test_a_classifier_trains_on_cuda():
    net, tokenizer = tiny()
    policy, data = prepare_file(ROWS, net, PLAIN, tokenizer=tokenizer, device="cuda")
    methods.cdro(policy, data.train, 0.02, Repair(steps=30, batch=4))
    assert validate(policy, data.validation)[0] == 1


def test_a_named_head_is_matched_by_number_only_with_a_warning():
    net, tokenizer = tiny(
        "bert", "AutoModelForSequenceClassification", id2label={0: "GOOD", 1: "BAD"}
    )
    numbers, words = ({"0": "0", "1": "1"}, {"0": "poor", "1": "fine"})
    told = [
        Encoder(net, tokenizer, replace(TASK, words=own)).warnings[0] for own in (numbers, words)
    ]
    assert "0 as GOOD, 1 as BAD" in told[0]
    assert "a new one is trained" in told[1]
