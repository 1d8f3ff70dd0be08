"""The quickest way to a linear model's certified weights, and its solvers as methods of a task."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from optatlas.firstorder.convex.coordinate import coordinate_iterates
from optatlas.firstorder.convex.duality import Iterate, Tangents
from optatlas.firstorder.convex.newton import newton_iterates
from optatlas.firstorder.convex.task import Task
from optatlas.firstorder.linear import LinearModel
from optatlas.firstorder.meter import Unsuitable
from optatlas.firstorder.multiclass import OneVsRest
from optatlas.numerics.lanczos import EPSILON

SLOW, PATIENCE, MOST_ROUNDS = 0.5, 3, 2000


def fit_linear(
    model: LinearModel, tolerance: float = 1e-9, start: np.ndarray | None = None
) -> tuple[Iterate, bool]:
    """The best iterate, and whether its gap is within ``tolerance`` of the gap at zero weights."""
    zeros = np.zeros(model.size)
    first, best = model.value_at(zeros, *model.with_intercept(np.zeros(model.rows))), None
    for found in _iterates(model, start):
        if best is None or (found.gap, found.value) < (best.gap, best.value):
            best = found
        allowed = tolerance * (first - best.value) + 256 * EPSILON * abs(best.value)
        if best.gap <= allowed:
            return best, True
    assert best is not None
    return best, False


def _iterates(model: LinearModel, start: np.ndarray | None) -> Iterator[Iterate]:
    """At a kink, coordinate descent goes first for as long as it gains quickly."""
    slopes = None
    if not model.softness and model.l2:
        gaps = [math.inf] * PATIENCE
        for found in coordinate_iterates(model):
            yield found
            gaps.append(min(found.gap, gaps[-1]))
            if not gaps[-1] < SLOW * gaps[-1 - PATIENCE] or len(gaps) > MOST_ROUNDS:
                break
        if found.gap < found.value:  # else it is no better a start than zero
            start, slopes = found.x, found.slopes
    yield from newton_iterates(model, start, slopes)


def newton(task: Task) -> None:
    """Newton's method. Forming a Hessian counts as the gradients that its arithmetic would give."""
    _follow(task, newton_iterates)


def dual_coordinate(task: Task) -> None:
    """Dual coordinate descent, from zero. A sweep over the rows counts as a gradient."""
    _follow(task, lambda model, _: coordinate_iterates(model))


def _follow(task: Task, solver: Callable[[LinearModel, np.ndarray], Iterator[Iterate]]) -> None:
    objective = task.problem.objective
    models = objective.models if isinstance(objective, OneVsRest) else [objective]
    linear = [model for model in models if isinstance(model, LinearModel)]
    if not linear or task.problem.region:
        raise Unsuitable("it needs a linear model with no constraint")
    runs = list(map(solver, linear, np.split(task.start, len(linear))))
    latest = [next(run) for run in runs]
    while True:
        task.meter.spend("gradients", math.ceil(np.mean([found.work for found in latest])))
        x = np.concatenate([found.x for found in latest])
        if not linear[0].softness:
            task.both(
                x, OneVsRest([Tangents(m, f.slopes) for m, f in zip(linear, latest, strict=True)])
            )
        task.report(x)
        if not any(following := [next(run, None) for run in runs]):
            return
        latest = [new or old._replace(work=0) for new, old in zip(following, latest, strict=True)]
