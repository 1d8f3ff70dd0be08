"""DC Frank-Wolfe (Maskan, Hou, Sra and Yurtsever, 2025)."""

from collections.abc import Callable

import numpy as np

from optatlas.firstorder.dc.problem import Problem
from optatlas.firstorder.dc.steps import LineSearch
from optatlas.firstorder.dc.task import GRADIENTS, SUBGRADIENTS, Task
from optatlas.firstorder.meter import STALLED, Stop
from optatlas.firstorder.probes import rounding

SHRINK, MAX_OUTER, MAX_INNER = 0.8, 10_000, 10_000


def dc_frank_wolfe(
    task: Task,
    split: Problem | None = None,
    *,
    accuracy: float | None = None,
    watch: Callable[[np.ndarray, np.ndarray, float], None] | None = None,
) -> None:
    """Take one subgradient u of g, run Frank-Wolfe on f - <u, .>, and repeat.

    Args:
        task: The run.
        split: Another split of its objective. By default the problem's own, or else, where it
            has no g, the gradient-saving one.
        accuracy: Fix the inner tolerance. By default it follows the gap down.
        watch: Called after each outer step with its two ends and the inner gap left.
    """
    problem = task.problem
    split = split or (problem if problem.g or not problem.smoothness else problem.gradient_saving())
    y, tolerance, steps = LineSearch(split.f, task.x), accuracy or np.inf, 0
    task.count(GRADIENTS)
    for _ in range(MAX_OUTER):
        x = y.x
        u = split.g.gradient(x) if split.g else 0.0
        task.count(SUBGRADIENTS)
        for inner in range(MAX_INNER):
            vertex = task.lmo(slope := y.gradient - u)
            gap = -float(np.vdot(slope, direction := vertex - y.x))
            if not inner:  # with a fresh u, this is the gap of phi itself
                task.report(x, gap)
                tolerance = SHRINK * gap if gap < tolerance and not accuracy else tolerance
            if gap <= tolerance / 2:
                break
            if split.step == "search":
                y.search(vertex, direction, gap)
            else:
                y.jump(vertex, 2 / ((steps := steps + 1) + 1))
            task.x = y.x
            task.count(GRADIENTS)
        if watch:
            watch(x, y.x, gap)
        if y.x is x:
            raise Stop("accuracy reached" if accuracy else STALLED)
    raise Stop("outer steps exhausted")


def gradient_saving(task: Task) -> None:
    """DC-FW with f = L |x|² / 2: few gradients of phi, and many LMO calls."""
    dc_frank_wolfe(task, task.problem.gradient_saving())


def proximal(task: Task) -> None:
    """DC-FW with g = L |x|² / 2."""
    dc_frank_wolfe(task, task.problem.proximal())


def gained(split: Problem, x: np.ndarray, y: np.ndarray) -> float:
    """f(x) - f(y) - <u, x - y>, whose maximum over y is the DC gap at x."""
    linear = float(np.vdot(split.g.gradient(x), x - y)) if split.g else 0.0
    return split.f.value(x) - split.f.value(y) - linear


def dc_gap(split: Problem, x: np.ndarray, calls: int = 300) -> tuple[float, float]:
    """Bound the DC gap, which is zero exactly at critical points.

    Args:
        split: The problem, whose f and g define the gap.
        x: A point of its set.
        calls: The most Frank-Wolfe steps to spend.

    Returns:
        A lower and an upper bound.
    """
    u, y = split.g.gradient(x) if split.g else 0.0, LineSearch(split.f, x)
    level = split.f.value(x)
    low, high = 0.0, np.inf
    for _ in range(calls):
        vertex = split.region.lmo(slope := y.gradient - u)
        gap = max(0.0, -float(np.vdot(slope, direction := vertex - y.x)))
        low = max(low, level - split.f.value(y.x) + float(np.sum(u * (y.x - x))))
        high = min(high, low + gap)
        if high - low <= 1e-3 * high:
            break
        y.search(vertex, direction, gap)
    noise = rounding(split.f, x) + rounding(split.f, y.x)
    return max(0.0, low - noise), max(low, high) + noise
