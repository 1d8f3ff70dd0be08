"""What is measured of a model, untouched or repaired."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from optatlas.core.files import write_json
from optatlas.pipeline.layout import slug
from optatlas.pipeline.step import Step
from optatlas.training.cdro.builtin import Builtin
from optatlas.training.cdro.encoder import Encoder
from optatlas.training.cdro.examples import examples_of
from optatlas.training.cdro.policy import Policy
from optatlas.training.cdro.preparing import Data
from optatlas.training.cdro.scoring import (
    are_right,
    predict,
    reliability,
    summarise,
    unrelated_loss,
)


def start_folder(job: Path, problem: str, seed: int) -> Path:
    return job / f"starts/{slug(problem)}-{seed}"


def record(step: Step, policy: Policy, data: Data, problem: str, method: str) -> None:
    """Score the test sets. A benchmark names its metrics by set; a case has a table for each."""
    sets = {name: examples_of(groups) for name, groups in data.tests.items()}
    made = iter(predict(policy, [example.texts for rows in sets.values() for example in rows]))
    measure, answers, figures = partial(step.measure, method=method), {}, {}
    for name, examples in sets.items():
        own = [next(made) for _ in examples]
        right, confidence = are_right(policy, own, examples), np.array([p.probability for p in own])
        answers[name] = {
            "answer": [p.answer for p in own],
            "probability": confidence,
            "right": right,
        }
        figures[name] = summarise(data.tests[name], right, confidence)
        if name == "shifted" or step.optional("case", bool):
            said, found, _ = reliability(right, confidence).T
            where = problem if name == "shifted" else f"test: {name}"
            step.trace("accuracy", found, x_name="confidence", x=said, problem=where, method=method)
    if step.optional("case", bool):
        write_json(step / "scores/answers.json", {"sets": answers})
        for name, scores in figures.items():
            for metric, value in scores.items():
                measure(metric, value, problem=f"test: {name}")
    else:
        shifted = figures["shifted"]
        measure("shifted_accuracy", shifted.pop("accuracy"), problem=problem)
        measure("accuracy", figures["in distribution"]["accuracy"], problem=problem)
        measure("both_right", figures["pairs"]["both_right"], problem=problem)
        if data.train[0].original.source == "generated":
            worst = min(group_accuracies(data, answers))
            measure("worst_group_accuracy", worst, problem=problem)
        for metric, value in shifted.items():
            measure(metric, value, problem=problem)
    if not isinstance(policy.backbone, Builtin | Encoder):
        measure("unrelated_loss", unrelated_loss(policy), "nats", problem=problem)


def group_accuracies(data: Data, answers: dict[str, dict]) -> Iterator[float]:
    """By label and topic, over both sets of originals."""
    names = ("shifted", "in distribution")
    keys = np.array([f"{g.original.label} {g.id}" for name in names for g in data.tests[name]])
    right = np.concatenate([answers[name]["right"] for name in names])
    return (right[keys == key].mean() for key in set(keys))
