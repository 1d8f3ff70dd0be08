"""Procedures whose target is a small gradient."""

import math

import numpy as np

from optatlas.firstorder.decrease.task import DELTA, Move, Task
from optatlas.firstorder.sets import norm

NOISE_SAMPLES, MAX_HALVINGS = 32, 100


def _step(task: Task, w: np.ndarray, step: float) -> Move:
    """A step no longer than one over the smoothness gains half of step |g|²."""
    gradient = task.at(w)[1]
    if (slope := norm(gradient)) <= task.eps:
        return Move(w, candidate=w)
    return Move(w - step * gradient, step * slope * slope / 2)


def gd(task: Task, w: np.ndarray) -> Move:
    """Gradient descent with the theory's step, 1 / L_1."""
    return _step(task, w, 1 / task.landscape.cautious)


def adaptive_gd(task: Task, w: np.ndarray) -> Move:
    """Clipped, so that no step goes further than the local constants hold."""
    reach, smoothness = task.landscape.reach, task.landscape.smoothness
    return _step(task, w, min(1 / max(1, smoothness), reach / max(1, norm(task.at(w)[1]))))


def fixed_gd(task: Task, w: np.ndarray) -> Move:
    """With the step 1 / rho_1(F_0) throughout."""
    return _step(task, w, 1 / task.landscape.curvature(task.landscape.height))


def level_gd(task: Task, w: np.ndarray) -> Move:
    """With the step 1 / rho_1(F(w)), or by backtracking where rho_1 is unknown."""
    landscape = task.landscape
    if landscape.rho1 is None:
        return backtracking(task, w)
    return _step(task, w, 1 / landscape.curvature(task.at(w)[0] - landscape.lower_bound))


def backtracking(task: Task, w: np.ndarray) -> Move:
    """Halve the step until the loss falls by step |g|² / 2, and next time try twice that step."""
    value, gradient = task.at(w)
    if (slope := norm(gradient)) <= task.eps:
        return Move(w, candidate=w)
    step = 2 * task.memory.get("step", 0.5)
    for _ in range(MAX_HALVINGS):
        after, turned = task.at(ahead := w - step * gradient)
        promised, noise = step * slope * slope / 2, task.rounding(value)
        # Where the gain is lost in rounding, a slope that still falls shows the same.
        falling = after <= value + noise and turned @ gradient >= 0
        if value - after >= promised if promised > noise else falling:
            task.memory["step"] = step
            return Move(ahead, promised)
        step /= 2
    return Move(w)


def noise_level(task: Task, w: np.ndarray) -> float:
    """sigma: the largest distance of a few stochastic gradients from their mean."""
    samples = np.array([task.sample(w) for _ in range(NOISE_SAMPLES)])
    return float(np.linalg.norm(samples - samples.mean(0), axis=1).max())


def sgd(task: Task, w: np.ndarray) -> Move:
    """A block of stochastic steps, long enough for the gain to outweigh the noise."""
    ratio = (noise_level(task, w) / task.eps) ** 2
    step = 1 / (task.smoothness(w) * max(1, 2 * ratio))
    count = max(NOISE_SAMPLES, math.ceil(8 * math.log(1 / DELTA) * ratio))
    for _ in range(count):
        w = w - step * task.sample(w)
    task.at(w)
    return Move(w, count * step * task.eps**2 / 4, w)


def stay(task: Task, w: np.ndarray) -> Move:
    """Go nowhere, so that the start itself is examined."""
    return Move(w, candidate=w)
