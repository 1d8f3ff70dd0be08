"""First-order rivals, each at the best of a grid of steps. The tuning is free."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from optatlas.firstorder.decrease.task import Move, Task
from optatlas.firstorder.meter import DIVERGED, Meter, Stop
from optatlas.firstorder.sets import norm

TRIAL_CALLS = 300
Rule = Callable[[Task, np.ndarray], np.ndarray]


def _tuned(task: Task, w: np.ndarray, rules: list[Rule]) -> Move:
    """Run the rule that reaches the target soonest in a trial, or else gets lowest."""
    with task.meter.paused():
        best, budget = (math.inf, math.inf, 0), TRIAL_CALLS
        for index, rule in enumerate(rules):
            trial = Task(task.landscape, Meter(budget, spacing=math.inf), task.eps, task.gamma)
            if reached := trial.meter.run(partial(rule, trial, w)) is not None:
                budget = trial.meter.calls
            best = min(best, (budget if reached else math.inf, trial.least, index))
    end = rules[best[2]](task, w)
    return Move(end, candidate=end)


def _slope(task: Task, w: np.ndarray) -> tuple[np.ndarray, float]:
    gradient = task.at(w)[1]
    if not math.isfinite(slope := norm(gradient)):
        raise Stop(DIVERGED)
    return gradient, slope


def _descend(task: Task, w: np.ndarray, step: float, longest: float = math.inf) -> np.ndarray:
    while (found := _slope(task, w))[1] > task.eps:
        w = w - min(step, longest / found[1]) * found[0]
    return w


def _steps(task: Task, w: np.ndarray, ratio: float) -> np.ndarray:
    """From 256 times to half of one over the smoothness, falling."""
    with task.meter.paused():
        smoothness = Task(task.landscape, Meter(math.inf)).smoothness(w)
    return 256 * ratio ** -np.arange(math.log(512, ratio) + 0.5) / smoothness


def tuned_gd(task: Task, w: np.ndarray) -> Move:
    """Gradient descent at its best fixed step."""
    return _tuned(task, w, [partial(_descend, step=step) for step in _steps(task, w, 2**0.5)])


def clipped_gd(task: Task, w: np.ndarray) -> Move:
    """Gradient descent at its best step and longest move."""
    lengths = task.landscape.length * np.array([1, 0.3])
    steps = _steps(task, w, 2)
    return _tuned(task, w, [partial(_descend, step=s, longest=c) for s in steps for c in lengths])


def _adam(task: Task, w: np.ndarray, rate: float) -> np.ndarray:
    mean, square, t = np.zeros_like(w), np.zeros_like(w), 0
    while (found := _slope(task, w))[1] > task.eps:
        mean, square, t = 0.9 * mean + 0.1 * found[0], 0.999 * square + 0.001 * found[0] ** 2, t + 1
        w = w - rate * mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)
    return w


def adam(task: Task, w: np.ndarray) -> Move:
    """Adam at its best learning rate."""
    rates = task.landscape.length * np.geomspace(1, 1e-3, 7)
    return _tuned(task, w, [partial(_adam, rate=rate) for rate in rates])
