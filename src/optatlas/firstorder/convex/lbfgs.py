"""scipy's L-BFGS-B, as it comes and at its best."""

import numpy as np
from scipy.optimize import Bounds, minimize

from optatlas.firstorder.convex.task import Task
from optatlas.firstorder.linear import LinearModel
from optatlas.firstorder.meter import Unsuitable
from optatlas.firstorder.objectives import Objective
from optatlas.firstorder.sets import Box

SOFTNESSES = 10.0 ** -np.arange(11)


def lbfgs(task: Task) -> None:
    """With scipy's memory of 10, and none of its own stopping rules."""
    _descend(task, task.start, np.ones(task.start.shape), None, memory=10)


def lbfgs_tuned(task: Task) -> None:
    """On a linear model: equal column scales, and a kink rounded less and less."""
    model, x = task.problem.objective, task.start
    if not isinstance(model, LinearModel):
        _descend(task, x, np.ones(x.shape), None, memory=30)
        return
    bends = model.spreads() ** 2 / (model.softness or 1) + model.l2
    # Columns of like size are left alone: evening out a sparse one only amplifies noise.
    scales = 1 / np.sqrt(
        np.maximum(bends, np.median(bends[bends > 0]) if model.l2 else 0) + (bends == 0)
    )
    if model.softness:
        _descend(task, x, scales, None, memory=30)
        return
    for softness in SOFTNESSES * (model.value(x) or 1):
        x = _descend(task, x, scales, model.softened(softness), memory=30)


def _descend(
    task: Task, start: np.ndarray, scales: np.ndarray, below: Objective | None, memory: int
) -> np.ndarray:
    region, bounds = task.problem.region, None
    if isinstance(region, Box):
        bounds = Bounds(region.low / scales, region.high / scales)
    elif region:
        raise Unsuitable("L-BFGS-B takes no constraint but a box")

    def scaled(u: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = task.both(u * scales, below)
        return value, gradient * scales

    found = minimize(
        scaled,
        start / scales,
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        callback=lambda u: task.report(task.project(u * scales)),
        options={
            "maxcor": memory,
            "ftol": 0,
            "gtol": 0,
            "maxiter": 2**30,
            "maxfun": 2**30,
            "maxls": 50,
        },
    )
    return found.x * scales
