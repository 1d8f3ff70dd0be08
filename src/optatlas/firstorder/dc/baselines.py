"""Frank-Wolfe on phi itself, with a new subgradient at every step, and projected gradients."""

from collections import deque
from collections.abc import Callable

import numpy as np

from optatlas.firstorder.dc.steps import LineSearch
from optatlas.firstorder.dc.task import GRADIENTS, SUBGRADIENTS, Task
from optatlas.firstorder.meter import Unsuitable
from optatlas.firstorder.sets import norm


def frank_wolfe(task: Task, step: Callable[[int, float], float] | None = None) -> None:
    """With a line search, as in Millán, Ferreira and Ugon; or with ``step(k, q)``."""
    y = LineSearch(task.problem.phi, task.x)
    while True:
        task.count(GRADIENTS, SUBGRADIENTS)
        vertex = task.lmo(y.gradient)
        task.report(x := y.x, gap := -float(np.vdot(y.gradient, direction := vertex - y.x)))
        if step:
            y.jump(vertex, step(task.meter.calls, gap))
        else:
            y.search(vertex, direction, gap)
        if y.x is x:
            return
        task.x = y.x


def open_loop(task: Task) -> None:
    """With the step 2 / (k + 1)."""
    frank_wolfe(task, lambda k, gap: 2 / (k + 1))


def khamaru_wainwright(task: Task) -> None:
    """With the step min(1, q / C), where the curvature constant C is L D²."""
    problem = task.problem
    if not (smoothness := problem.f_smoothness or problem.smoothness):
        raise Unsuitable("it needs the smoothness of f")
    constant = smoothness * problem.region.diameter(task.x.shape) ** 2
    frank_wolfe(task, lambda k, gap: min(1.0, gap / constant))


def projected_gradient(task: Task) -> None:
    """Spectral projected gradients (Birgin, Martínez and Raydan), where the set has a projection.

    It calls the oracle once a step, only to measure the same gap as the others.
    """
    phi, region = task.problem.phi, task.problem.region
    x = region.project(task.x)
    value, gradient = phi.both(x)
    reach = region.diameter(x.shape)
    recent, length = deque([value], 10), reach / (norm(gradient) or 1)
    while True:
        task.count(GRADIENTS, SUBGRADIENTS)
        task.report(x, float(np.vdot(gradient, x - task.lmo(gradient))))
        direction = region.project(x - length * gradient) - x
        slope = float(np.vdot(gradient, direction))
        for step in 0.5 ** np.arange(50):
            if (value := phi.value(x + step * direction)) <= max(recent) + 1e-4 * step * slope:
                break
        if slope >= 0 or not value <= max(recent):
            return
        recent.append(value)
        x, before = x + (move := step * direction), gradient
        gradient = phi.gradient(x)
        bend, longest = float(np.vdot(move, gradient - before)), 1e4 * reach / (norm(gradient) or 1)
        length = min(float(np.vdot(move, move)) / bend, longest) if bend > 0 else longest
