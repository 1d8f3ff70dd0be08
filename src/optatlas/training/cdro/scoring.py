"""A model's answers, and how right and how well calibrated they are."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from optatlas.core.errors import InputError, listing
from optatlas.core.progress import track
from optatlas.formats.documents import builtin_documents
from optatlas.training.cdro.examples import Example, Group, examples_of, normalised
from optatlas.training.cdro.policy import Policy
from optatlas.training.cdro.reading import read_rows, texts_of, tidied

CONFIDENT, BINS = 0.9, 10


class Prediction(NamedTuple):
    """The likeliest label, or the greedy answer, with its probability."""

    answer: str
    probability: float
    probabilities: tuple[float, ...] = ()
    """Over a closed set, that of each label."""


def _as_tuples(texts: Any, fields: Sequence[str]) -> list[tuple[str, ...]]:
    if hasattr(texts, "columns"):
        return texts_of(read_rows(texts), fields)
    lone = isinstance(texts, str | dict) or not isinstance(texts, Iterable)
    found = [
        tuple(t) if isinstance(t, list | tuple) else (t,) for t in ([texts] if lone else texts)
    ]
    for example in found:
        if len(example) != len(fields) or not all(isinstance(text, str) for text in example):
            raise InputError(
                f"an example is one text for each of {listing(fields)}, not {example!r:.60}"
            )
    return [tuple(map(tidied, example)) for example in found]


@torch.no_grad()
def predict(policy: Policy, texts: Any) -> list[Prediction]:
    """Answer each example. Equal prompts are scored once.

    Args:
        policy: The model.
        texts: For each example, one string for each of the task's text columns, in a tuple if
            there are several. Or a DataFrame with those columns.

    Returns:
        For each example, the answer and its probability, and with a closed set of labels the
        probability of each.
    """
    prompts = [policy.prompt(text)[1] for text in _as_tuples(texts, policy.task.fields)]
    distinct = sorted(dict.fromkeys(prompts), key=len)
    found: list[Prediction] = []
    for block in track(policy.blocks(distinct), "scoring"):
        if policy.task.free:
            answers = [answer for (answer,) in policy.generate(block)]
            chances = policy.answer_log_probs(block, answers).exp().tolist()
            found += map(Prediction, map(policy.text, answers), chances)
        else:
            table = policy.label_log_probs(block).exp().tolist()
            found += [Prediction(policy.labels[np.argmax(p)], max(p), tuple(p)) for p in table]
    known = dict(zip(distinct, found, strict=True))
    return [known[prompt] for prompt in prompts]


def are_right(
    policy: Policy, predictions: Sequence[Prediction], examples: Sequence[Example]
) -> np.ndarray:
    """Whether each is the label, or matches the answer but for case, articles and punctuation."""
    same = normalised if policy.task.free else str
    pairs = zip(predictions, examples, strict=True)
    return np.array([same(made.answer) == same(example.label) for made, example in pairs])


def reliability(right: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """For each tenth of confidence that is used: mean confidence, accuracy, share of answers."""
    bins = np.minimum(np.nan_to_num(confidence * BINS).astype(int), BINS - 1)
    masks = [bins == used for used in np.unique(bins)]
    return np.array([[confidence[m].mean(), right[m].mean(), m.mean()] for m in masks])


def summarise(
    groups: Sequence[Group], right: np.ndarray, confidence: np.ndarray
) -> dict[str, float]:
    """Accuracy and calibration over the groups' members; by role too, if they hold pairs."""
    said, found, share = reliability(right, confidence).T
    figures = {
        "accuracy": right.mean(),
        "confident_wrong": (~right & (confidence > CONFIDENT)).mean(),
        "brier_score": ((confidence - right) ** 2).mean(),
        "calibration_error": share @ abs(said - found),
    }
    roles = np.array([role for group in groups for role, _ in group.members()])
    if (revised := roles == "counterfactual").any():
        own = right[roles == "original"]
        partners = np.repeat(own, [len(group.counterfactuals) for group in groups])
        figures["original_accuracy"] = own.mean()
        figures["revised_accuracy"] = right[revised].mean()
        figures["both_right"] = (partners & right[revised]).mean()
    return {name: float(value) for name, value in figures.items()}


@torch.no_grad()
def validate(policy: Policy, groups: Sequence[Group]) -> tuple[float, float]:
    """Accuracy and cross-entropy over the groups' members."""
    examples = examples_of(groups)
    made = predict(policy, [example.texts for example in examples])
    if policy.task.free:
        blocks = policy.blocks(list(map(policy.item, examples)))
        loss = sum(len(b) * float(policy.cross_entropy(b)) for b in blocks) / len(examples)
    else:
        pairs = zip(made, examples, strict=True)
        chances = np.array([p.probabilities[policy.labels.index(e.label)] for p, e in pairs])
        loss = float(-np.log(chances + 1e-30).mean())
    accuracy = float(are_right(policy, made, examples).mean())
    return (accuracy, loss) if np.isfinite(loss) else (0.0, np.inf)


@torch.no_grad()
def unrelated_loss(policy: Policy, windows: int = 8) -> float:
    """Nats a token on windows of Python's help text, which the task has nothing to do with."""
    backbone, losses = policy.backbone, []
    for text in itertools.islice(builtin_documents(), 0, 6 * windows, 6):
        tokens = backbone.encode(" ".join(text.split())[:1000])[: min(64, backbone.context)]
        if len(tokens) > 1:
            losses.append(
                -float(policy.answer_log_probs([tokens[:1]], [tokens[1:]])) / len(tokens[1:])
            )
    return float(np.mean(losses))
