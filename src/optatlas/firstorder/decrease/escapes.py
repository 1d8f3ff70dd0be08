"""Procedures that escape saddles. R is gamma² / eps, so that a given gamma is honoured."""

import logging
import math

import numpy as np

from optatlas.firstorder.decrease.descent import MAX_HALVINGS, level_gd, noise_level
from optatlas.firstorder.decrease.landscape import on_sphere
from optatlas.firstorder.decrease.newton import lbfgs_run, polish
from optatlas.firstorder.decrease.task import DELTA, Move, Task
from optatlas.firstorder.sets import norm
from optatlas.numerics.certificate import INCONCLUSIVE, SADDLE
from optatlas.numerics.rays import lowest_along

log = logging.getLogger(__name__)


def _escape(task: Task, w: np.ndarray, chi: float, *, theory: bool) -> Move:
    """Perturb and descend. If the loss does not fall, ``w`` itself is the candidate."""
    value, smoothness = task.at(w)[0], task.smoothness(w)
    radius, needed = task.eps / smoothness, task.eps**2 / task.gamma
    if theory:
        radius, needed = radius / chi**2, needed / chi**3
    needed = max(needed, task.rounding(value))
    task.perturbed.append(task.meter.calls)
    u = w + on_sphere(len(w), radius * task.rng.random() ** (1 / len(w)), task.rng)
    for _ in range(math.ceil(chi * smoothness / task.gamma)):
        now, gradient = task.at(u)
        if not math.isfinite(now) or (not theory and now < value - needed):
            break
        u = u - gradient / smoothness
    return Move(u, needed) if task.peek(u)[0] < value - needed else Move(w, needed, w, 2)


def _chi(size: int) -> float:
    return math.log(size / DELTA) + 4


def perturbed_gd(task: Task, w: np.ndarray) -> Move:
    """Perturbed gradient descent (after Jin et al., 2017) with level steps and our constants.

    Args:
        task: The run, which ``descend`` makes.
        w: [n], the present point.

    Returns:
        The next point with the decrease that it promises, or a candidate for the end.
    """
    if norm(task.at(w)[1]) > task.eps:
        return level_gd(task, w)
    return _escape(task, w, _chi(len(w)), theory=False)


def perturbed_theory(task: Task, w: np.ndarray) -> Move:
    """The same with the step 1 / L, and the constants that the proof needs."""
    smoothness, gradient = task.landscape.smoothness, task.at(w)[1]
    odds = len(w) * smoothness * task.landscape.height / (task.eps**2 * DELTA)
    chi = 3 * max(math.log(max(odds, 1)), 4)
    if (slope := norm(gradient)) > task.eps / chi**2:
        return Move(w - gradient / smoothness, slope * slope / (2 * smoothness))
    return _escape(task, w, chi, theory=True)


def restarted_sgd(task: Task, w: np.ndarray) -> Move:
    """Noisy steps until they leave a ball (after Fang, Lin and Zhang, 2019).

    If they stay inside, their mean is the candidate. Without minibatches, the only noise is the
    isotropic one that is added.
    """
    sampled, radius = task.landscape.sample is not None, task.eps / task.gamma
    # Far from a stationary point the ball is left at once, so sigma is measured only now and then.
    if sampled and task.meter.calls >= task.memory.get("measure again", 0):
        task.memory |= {"sigma": noise_level(task, w), "measure again": task.meter.calls + 500}
    sigma = task.memory.get("sigma", 0.0)
    added = max(sigma / 2, task.eps)
    step = min(1 / task.smoothness(w), radius**2 * task.gamma / (4 * (sigma**2 + added**2)))
    count = math.ceil(_chi(len(w)) / (step * task.gamma))
    if not task.notes:
        task.notes.append(f"Restarted SGD needs {count:,} steps in one ball to offer a point.")
        if count > task.meter.budget:
            log.warning("%s The budget is %s calls.", task.notes[0], f"{task.meter.budget:,.0f}")
    promised, u, total = radius**2 / (7 * step * count), w, np.zeros_like(w)
    for _ in range(count):
        gradient = task.sample(u) if sampled else task.at(u)[1]
        u = u - step * (gradient + on_sphere(len(w), added, task.rng))
        if not norm(u - w) <= radius:
            return Move(u, promised)
        total += u
    return Move(u, promised, total / count, 2)


def _lower(task: Task, w: np.ndarray, direction: np.ndarray, value: float) -> np.ndarray:
    """A point of the line that is lower than the tolerances explain, or else ``w``."""
    length = task.landscape.length
    step, least = lowest_along(
        lambda t: task.at(w + t * direction)[0], value, 1e-9 * length, length
    )
    explained = task.eps * abs(step) + task.rounding(value)
    return w + step * direction if value - least > explained else w


def quasi_newton(task: Task, w: np.ndarray) -> Move:
    """L-BFGS, then the certificate, and at a saddle a step along its direction.

    Args:
        task: The run, which ``descend`` makes.
        w: [n], the present point.

    Returns:
        The next point with the decrease that it promises, or a candidate for the end.
    """
    value, gradient = task.at(w)
    if norm(gradient) > task.eps:
        ahead = polish(task, lbfgs_run(task, w))
        return level_gd(task, w) if ahead is w else Move(ahead)
    found = task.certificate(w)
    if found.verdict == INCONCLUSIVE:  # the values may show what the Hessian cannot
        for direction in (found.direction, on_sphere(len(w), 1, task.rng)):
            if (ahead := _lower(task, w, direction, value)) is not w:
                return Move(ahead)
    if found.verdict != SADDLE:
        return Move(w, candidate=w, order=2)
    direction = -found.direction if gradient @ found.direction > 0 else found.direction
    for length in task.landscape.length * 0.5 ** np.arange(MAX_HALVINGS):
        promised = -found.least_eigenvalue * length * length / 4
        for ahead in (w + length * direction, w - length * direction):
            if value - task.at(ahead)[0] >= promised:
                return Move(ahead, promised)
        if promised < task.rounding(value):
            break
    return Move(w)
