"""Newton's method on a linear model. A kink is met by the augmented Lagrangian method."""

import math
from collections.abc import Iterator

import numpy as np

from optatlas.firstorder.convex.duality import Iterate, checked, duality_gap
from optatlas.firstorder.convex.newton_system import NewtonSystem
from optatlas.firstorder.linear import LinearModel
from optatlas.firstorder.sets import norm

MAX_STEPS, MAX_IDLE, MAX_ROUNDS, MAX_INNER = 300, 4, 60, 30
HARDENING, HARDEST, ENOUGH = 5.0, 1e-8, 0.3


def newton_iterates(
    model: LinearModel, start: np.ndarray | None = None, slopes: np.ndarray | None = None
) -> Iterator[Iterate]:
    """Yield iterates from ``start``, or from zero, until rounding hides any further gain.

    ``slopes`` are dual variables to start from, for a loss with a kink.
    """
    x, system = np.zeros(model.size) if start is None else start, NewtonSystem(model)
    if model.softness:
        yield from _steps(model, x, system)
        return
    # Each round rounds the kink about the last slopes, so the rounding need not go to zero.
    first = model.value(x) or 1.0
    softness = first / (1 if slopes is None else HARDENING)
    slopes = np.zeros(model.rows) if slopes is None else slopes
    for _ in range(MAX_ROUNDS):
        rounded, work = model.softened(softness), 0.0
        rounded.labels = model.labels - softness * slopes
        for count, inner in enumerate(_steps(rounded, x, system)):
            moved, work = softness / 2 * np.mean((inner.slopes - slopes) ** 2), work + inner.work
            if count and (inner.gap <= ENOUGH * moved or count >= MAX_INNER):
                break
        x, slopes = inner.x, inner.slopes
        yield checked(model, x, slopes, work)
        softness = max(softness / HARDENING, HARDEST * first) if count < MAX_INNER / 3 else softness


def _steps(model: LinearModel, x: np.ndarray, system: NewtonSystem) -> Iterator[Iterate]:
    first = least = math.inf
    lowest, idle, scores = math.inf, 0, model.features @ x if x.any() else np.zeros(model.rows)
    for _ in range(MAX_STEPS):
        margins, slopes = model.with_intercept(scores)
        value, gradient = model.value_at(x, margins, slopes), model.gradient_at(x, slopes)
        yield Iterate(x, slopes, value, duality_gap(model, x, gradient, slopes), system.work + 1)
        size, system.work = norm(gradient), 0.5
        idle = 0 if size < least / 2 or value < lowest - 1e-14 * abs(value) else idle + 1
        if idle >= MAX_IDLE or not size:
            return
        first, least, lowest = (
            size if first == math.inf else first,
            min(least, size),
            min(lowest, value),
        )
        accuracy = 1e-3 if model.quadratic else min(0.2, math.sqrt(size / first))
        step = -system.solve(bends := model.bends(slopes), gradient, accuracy)
        change = model.features @ step
        shift = bends @ change / bends.sum() if model.fits_intercept and bends.any() else 0.0
        length = _line_search(model, margins, change - shift, x, step, float(gradient @ step))
        x = x + length * step
        scores = model.features @ x


def _line_search(
    model: LinearModel,
    margins: np.ndarray,
    change: np.ndarray,
    x: np.ndarray,
    step: np.ndarray,
    first: float,
) -> float:
    """A length at which the slope along the step is a tenth of the ``first``."""
    low, high, length = 0.0, math.inf, 1.0
    along, square = model.l2 * float(x @ step), model.l2 * float(step @ step)
    for _ in range(0 if model.quadratic else 60):
        slopes = model.slopes(margins + length * change)
        slope = float(slopes @ change) / model.rows + along + length * square
        if abs(slope) <= -0.1 * first:
            break
        low, high = (length, high) if slope < 0 else (low, length)
        bend = float(model.bends(slopes) @ change**2) / model.rows + square
        guess = length - slope / bend if bend else math.inf
        length = (
            guess if low < guess < min(high, 10 * length) else min((low + high) / 2, 4 * length)
        )
    return length
