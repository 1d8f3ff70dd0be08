"""Score every rollout of one problem, the baselines' too."""

from collections.abc import Callable
from functools import partial

import numpy as np

from optatlas.emulators.metrics import correlated_steps, ratio_of_means
from optatlas.pipeline.step import Step
from optatlas.studies.emulators.data import BASELINES, CLAIM_STEP, Data, datasets, rollouts

DENSE_STEPS = 100


def main(step: Step) -> None:
    data = datasets(step)[step.problem]
    for job in step.inputs("train"):
        for seed in job.seeds:
            score(step, data, job.method, seed, partial(rollouts, job, seed=seed))
    for name in BASELINES:
        if name != "coarse" or data.has_reference:  # else the coarse data is the truth
            score(step, data, name, None, partial(data.frames, source=name))


def score(
    step: Step,
    data: Data,
    method: str,
    seed: int | None,
    frames: Callable[[str], np.ndarray | None],
) -> None:
    measure = partial(step.measure, method=method, seed=seed)
    for name in data.sets:
        if (predicted := frames(name)) is None:
            continue
        truth = data.truth(name)
        errors = data.errors(predicted, truth)
        xi = None
        if data.frames(name, "reference") is not None:
            xi = ratio_of_means(errors, data.errors(data.coarse(name), truth))
        last, claimed = truth.shape[1] - 1, min(CLAIM_STEP, truth.shape[1] - 1)
        if name == "validation":
            measure("validation_error", errors[:, 1:].mean(), data.metric)
            if xi is not None:
                measure("validation_xi", xi[claimed])
        elif name == "other" and xi is not None:
            measure("xi_1_other_states", xi[1])
        elif name == "test":
            measure("error_1", errors[:, 1].mean(), data.metric)
            measure("final_error", errors[:, last].mean(), data.metric)
            measure("final_vrmse", data.errors(predicted[:, -1:], truth[:, -1:], "vrmse").mean())
            measure("correlated_steps", correlated_steps(predicted, truth))
            at = traced_steps(last)
            trace = partial(step.trace, x_name="step", x=at, method=method, seed=seed)
            trace("error", errors.mean(0)[at], data.metric)
            if xi is not None:
                for t in dict.fromkeys([1, claimed]):
                    measure(f"xi_{t}", xi[t])
                measure("least_xi", np.fmin.reduce(xi[1:]))
                trace("xi", xi[at])


def traced_steps(last: int) -> np.ndarray:
    """Every step at first, then evenly on a logarithmic scale."""
    dense = np.arange(1, min(last, DENSE_STEPS) + 1)
    return np.union1d(dense, np.geomspace(dense[-1], last, DENSE_STEPS).round().astype(int))
