"""Run DC-FW at fixed accuracies, and hold each outer step against the theory."""

from functools import partial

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
    calls, rises, shares = zip(*(run(split, accuracy) for accuracy in ACCURACIES), strict=True)
    step.measure("largest_rise", max(rises), problem="checks", method="dcfw_saving")
    step.measure("share_of_bound", max(shares), problem="checks", method="dcfw_saving")
    step.trace(
        "lmo_calls", calls, x_name="1/eps", x=1 / ACCURACIES, problem="checks", method="dcfw_saving"
    )


def run(split: Problem, accuracy: float) -> tuple[int, float, float]:
    """LMO calls, the largest rise of phi, and the least DC gap so far as a share of its bound."""
    values, gaps = [split.phi.value(split.start)], []

    def watch(x: np.ndarray, y: np.ndarray, left: float) -> None:
        values.append(split.phi.value(y))
        gaps.append(gained(split, x, y) + left)

    method = partial(dc_frank_wolfe, split=split, accuracy=accuracy, watch=watch)
    found = minimize(split, method, calls=200_000, tolerance=0)
    # The least value seen is above phi*, which only makes the bound harder to meet.
    bounds = (values[0] - min(values)) / np.arange(1, len(values)) + accuracy / 2
    share = (np.minimum.accumulate(gaps) / bounds).max()
    return found.counts["lmo_calls"], np.diff(values).max(), share
