"""Run DC-FW at fixed accuracies, and hold each outer step against the theory."""

from functools import partial
from typing import Any

import numpy as np

from optatlas.firstorder.dc.methods import dc_frank_wolfe, gained
from optatlas.firstorder.dc.problem import Problem
from optatlas.firstorder.dc.problems import indefinite_quadratic
from optatlas.firstorder.dc.task import minimize
from optatlas.firstorder.sets import Simplex
from optatlas.pipeline.step import Step

ACCURACIES = np.geomspace(3e-2, 3e-4, 7)


def main(step: Step) -> None:
    split = indefinite_quadratic(Simplex()).gradient_saving()
    runs = np.array([run(split, accuracy) for accuracy in ACCURACIES])
    labels: dict[str, Any] = {"problem": "checks", "method": "dcfw_saving"}
    calls, gradients, rises, shares = runs.T
    step.measure("largest_rise", rises.max(), **labels)
    step.measure("share_of_bound", shares.max(), **labels)
    for metric, counts in (("lmo_calls", calls), ("gradients", gradients)):
        step.trace(metric, counts, x_name="1/eps", x=1 / ACCURACIES, **labels)


def run(split: Problem, accuracy: float) -> tuple[float, ...]:
    """LMO calls, gradients until the DC gap is within the accuracy, the largest rise of phi, and
    the least gap so far as a share of its bound. A run that never gets there meets no bound."""
    values, gaps = [split.phi.value(split.start)], []

    def watch(x: np.ndarray, y: np.ndarray, left: float) -> None:
        values.append(split.phi.value(y))
        gaps.append(gained(split, x, y) + left)

    method = partial(dc_frank_wolfe, split=split, accuracy=accuracy, watch=watch)
    found = minimize(split, method, calls=200_000, tolerance=0)
    if not min(gaps, default=np.inf) <= accuracy:
        return (np.inf,) * 4
    # The least value seen is above phi*, which only makes the bound harder to meet.
    bounds = (values[0] - min(values)) / np.arange(1, len(values)) + accuracy / 2
    share = (np.minimum.accumulate(gaps) / bounds).max()
    gradients = 1 + int(np.argmax(np.array(gaps) <= accuracy))
    return found.counts["lmo_calls"], gradients, np.diff(values).max(), share
