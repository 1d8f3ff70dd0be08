"""Looks around a point that a solver is about to accept. They spend none of its budget."""

import contextlib
import math
from collections.abc import Callable, Iterator

import numpy as np

from optatlas.firstorder.meter import Unsuitable
from optatlas.firstorder.objectives import Objective, Smooth
from optatlas.firstorder.sets import Region, norm
from optatlas.numerics.differences import UNDEFINED, Differences
from optatlas.numerics.lanczos import EPSILON, Lanczos, Product
from optatlas.numerics.rays import lowest_along

MAX_RESTARTS = 20
SAMPLES, LANCZOS_STEPS, BALANCINGS, NEAREST_STEPS = 8, 40, 6, 30


def rounding(objective: Objective, x: np.ndarray) -> float:
    """A bound on the value's rounding error near ``x``, from its scatter about the gradients.

    Terms that cancel inside the function make it far larger than the value's last digit.
    """
    rng, (value, gradient), scatter = np.random.default_rng(0), objective.both(x), [0.0]
    digits = 2.0
    while len(scatter) <= SAMPLES and (digits := 2 * digits) < 1e9:
        near = x + digits * np.spacing(np.abs(x)) * rng.standard_normal(x.shape)
        with contextlib.suppress(*UNDEFINED), np.errstate(all="ignore"):
            there, slope = objective.both(near)
            # A convex or concave function changes by no less than one end's slope, and no more.
            low, high = sorted(float(np.vdot(g, near - x)) for g in (gradient, slope))
            middle = abs(there - value - (low + high) / 2)
            scatter.append(middle if objective.quadratic else middle - (high - low) / 2)
            if there == value and digits < 1e6:  # rounding may have swallowed the whole move
                digits *= 8
    return 4 * max(s for s in scatter if math.isfinite(s))


def _products(objective: Objective, x: np.ndarray, step: float) -> Product:
    if isinstance(objective, Smooth) and x.ndim == 1:
        return objective.hessian(x)
    near = Differences(lambda z: objective.gradient(z.reshape(x.shape)).ravel(), x.ravel())
    return near.product(max(step, 1e3 * norm(np.spacing(x))))


def _shortest(x: np.ndarray, length: float) -> float:
    return max(norm(np.spacing(x)), 1e-12 * length)


def newton_look(objective: Objective, x: np.ndarray) -> tuple[float, float]:
    """The least value along Newton's direction from a flat ``x``, and how far away it lies. The
    variables are balanced first."""
    (value, gradient), rng = objective.both(x), np.random.default_rng(0)
    if not gradient.any():
        return value, 0.0
    scales, directions = np.ones(x.size), [gradient]
    with contextlib.suppress(*UNDEFINED):  # it may have no second derivative
        product = _products(objective, x, 1e-6 * norm(x))
        for _ in range(BALANCINGS):  # Ruiz's scaling, with rows measured on random vectors
            rows = np.hypot(*(scales * product(scales * z) for z in rng.normal(size=(2, x.size))))
            scales = scales / np.sqrt(np.where(rows > 0, rows, 1))
        run = Lanczos(lambda v: scales * product(scales * v), pull := scales * gradient)
        values, _, vectors = run.advance(LANCZOS_STEPS).spectrum()
        moves = vectors @ pull / np.maximum(np.abs(values), EPSILON * np.abs(values).max() or 1)
        # Where rounding hides a curvature its step is a guess, which gets a search of its own.
        seen = np.abs(values) > run.noise
        directions = [
            scales * (moves[part] @ vectors[part]) for part in (seen, ~seen) if part.any()
        ]
    least = value, 0.0
    for direction in directions:
        path = _path(None, x, direction)
        step, found = lowest_along(_on(objective, path), value, 4.0**-12, 4.0**12)
        if found < least[0]:
            least = min(least, (found + _noise(objective, x, path(step)), norm(path(step) - x)))
    return least


def _on(objective: Objective, path: Callable[[float], np.ndarray]) -> Callable[[float], float]:
    return lambda step: objective.value(path(step))


def _noise(objective: Objective, *points: np.ndarray) -> float:
    return sum(rounding(objective, x) + 8 * EPSILON * abs(objective.value(x)) for x in points)


def _directions(objective: Objective, x: np.ndarray, length: float) -> Iterator[np.ndarray]:
    """Ways in which a function may fall although its gradient does not say so."""
    rng, gradient = np.random.default_rng(0), objective.gradient(x)
    with contextlib.suppress(*UNDEFINED):
        run = Lanczos(_products(objective, x, 1e-6 * length), rng.standard_normal(x.size))
        yield run.advance(LANCZOS_STEPS).pair().vector.reshape(x.shape)
    for _ in range(0 if objective.quadratic else 2):
        yield (random := rng.standard_normal(x.shape))
        # Across a concave kink, the gradient turns against the move that crossed it.
        move = 16 * _shortest(x, length) / norm(random) * random
        with contextlib.suppress(*UNDEFINED):
            turn = objective.gradient(x + move) - gradient
            yield -turn
            yield -turn * (turn * move < 0)


def _path(region: Region | None, x: np.ndarray, way: np.ndarray) -> Callable[[float], np.ndarray]:
    """Feasible points that follow the line x + t way as well as the set allows."""
    if region is None:
        return lambda t: x + t * way
    with contextlib.suppress(Unsuitable):
        region.project(x)
        return lambda t: region.project(x + t * way)
    ends = {}
    for sign in (1, -1):  # Frank-Wolfe steps stand in for the projection
        end, target = x, x + sign * 0.1 * norm(region.lmo(-sign * way) - x) * way
        for _ in range(NEAREST_STEPS):
            edge = region.lmo(end - target) - end
            end = end + np.clip(np.vdot(target - end, edge) / (norm(edge) ** 2 or 1), 0, 1) * edge
        ends[sign] = end - x
    return lambda t: x + min(1, abs(t) / (norm(side := ends[1 if t > 0 else -1]) or 1)) * side


def curving_down(
    objective: Objective, x: np.ndarray, region: Region | None = None, margin: float = 0.0
) -> np.ndarray | None:
    """A feasible point below both the value and the tangent at ``x``, by more than ``margin``.

    A convex function has none. None means only that none was found.
    """
    value, gradient = objective.both(x)
    length, longest = norm(x) or 1.0, 1e15 * max(norm(x), 1.0)
    if region:
        way = np.random.default_rng(0).standard_normal(x.shape)
        length = longest = 2 * norm(region.lmo(way) - region.lmo(-way))
    with np.errstate(all="ignore"):
        for direction in _directions(objective, x, length):
            if not 0 < (size := norm(direction)) < math.inf:
                continue
            path = _path(region, x, direction / size)
            step, least = lowest_along(_on(objective, path), value, _shortest(x, length), longest)
            slope = float(np.vdot(gradient, (lower := path(step)) - x))
            fall = value + 2 * min(slope, 0.0) - least - margin
            if step and fall > 0 and fall > _noise(objective, x, lower):
                return lower
    return None
