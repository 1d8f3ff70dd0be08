"""Hessian products checked against differences of gradients, and replaced by them if need be.

Autograd's second derivative is silently wrong behind a custom backward pass, at a kink, on the
edge of ``torch.where`` and for a norm at zero. The gradients nearby show it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from optatlas.core.errors import InputError
from optatlas.numerics.certificate import INCONCLUSIVE, NOT_STATIONARY, SADDLE, Certificate
from optatlas.numerics.lanczos import Product

Gradient = Callable[[np.ndarray], np.ndarray]
"""From a flat point to the flat gradient there."""
Judge = Callable[[Product, float], Certificate]
"""From Hessian products, and a bound on their error, to a verdict."""

UNDEFINED = (InputError, ArithmeticError, RuntimeError, ValueError)
"""What a function may raise outside its domain."""
REPLACED = "The Hessian's products are missing or wrong here, so differences of gradients are used."

# Shares of the curvature that matters: an error that ends the search, and one that still passes.
_CLOSE, _PASSABLE = 1e-3, 0.05
_RATIO, _RUNGS_DOWN = 8.0, 12


class _Rung(NamedTuple):
    step: float
    mismatch: float
    """How far the differences are from the product."""
    roughness: float
    """How far they are from those of a smooth function."""
    size: float
    jump: np.ndarray
    """The rough part of the gradient's change, which at a kink is the same for every step."""


@dataclass(frozen=True)
class Audit:
    """What steps of many lengths along one direction show. Neither is set at a kink."""

    agrees: bool
    """Whether at some length the differences match the product."""
    step: float = 0.0
    """A length at which they are smooth and yet do not; 0 if there is none."""
    error: float = 0.0
    """Of differences at that length, as an operator."""


class Differences:
    """The gradient near one flat point."""

    def __init__(self, gradient: Gradient, point: np.ndarray) -> None:
        self._gradient, self.point = gradient, point
        self._here = self.gradient(point)

    def gradient(self, x: np.ndarray) -> np.ndarray:
        """NaN outside the function's domain."""
        try:
            with np.errstate(all="ignore"):
                return self._gradient(x)
        except UNDEFINED:
            return np.full(x.size, math.nan)

    def product(self, step: float) -> Product:
        """Products by central differences."""

        def product(vector: np.ndarray) -> np.ndarray:
            share = step / (float(np.linalg.norm(vector)) or 1)
            ahead, behind = (self.gradient(self.point + t * vector) for t in (share, -share))
            return (ahead - behind) / (2 * share)

        return product

    def _rung(self, product: Product | None, direction: np.ndarray, step: float) -> _Rung:
        # A whole number of each entry's last digits, so that the moves are exact.
        digit = 2 * np.spacing(np.abs(self.point) + 2 * step * np.abs(direction))
        move = np.sign(direction) * np.ceil(step * np.abs(direction) / digit) * digit
        a, b, c, d = (self.gradient(self.point + k * move) - self._here for k in (-2, -1, 1, 2))
        with np.errstate(all="ignore"):
            slope, length = (8 * (c - b) - (d - a)) / 12, np.linalg.norm(move)
            expected = product(move) if product else np.full(move.size, math.inf)
            # Both vanish for a quadratic gradient, and neither for a jump in it or in its slope.
            odd, even = (c - b) - (d - a) / 2, 2 * (c + b) - (d + a) / 2
            found = np.linalg.norm([slope - expected, np.hypot(odd, even), slope], axis=1) / length
        mismatch, roughness, size = np.nan_to_num(found, nan=math.inf, posinf=math.inf).tolist()
        if not size:  # the move may have been rounded away inside the function
            roughness = mismatch
        return _Rung(float(length), mismatch, roughness, size, np.append(odd, even))

    def audit(
        self, product: Product | None, curvature: float, reach: float, trial: int = 0
    ) -> Audit:
        """Compare along one random direction.

        Args:
            product: The products in question, if there are any.
            curvature: The size of an error that matters.
            reach: The distance over which that curvature matters. Noise in the gradient of less
                than about half their product is let pass.
            trial: Picks the direction and the first length.
        """
        rng, root = np.random.default_rng(trial), math.sqrt(self.point.size)
        direction = rng.uniform(0.5, 1.5, self.point.size) / root
        direction *= rng.choice([-1, 1], direction.size) if trial else 1
        # A random direction sees 1 / root of an error that is confined to one other direction.
        close, passable = _CLOSE * curvature / root, _PASSABLE * curvature / root
        digit = float(np.linalg.norm(np.spacing(self.point)))
        first = reach * (1e-6 if trial % 2 else 1e-3)
        rising = math.floor(math.log(reach * root / (2 * _PASSABLE) / first, _RATIO))
        rungs: dict[float, _Rung] = {}
        for powers in (range(rising + 1), range(-1, -_RUNGS_DOWN, -1)):
            for power in powers:
                if (step := max(first * _RATIO**power, digit / root / _RATIO)) not in rungs:
                    rungs[step] = self._rung(product, direction, step)
                confirmed = max(rungs[step].mismatch, rungs[step].roughness) <= close
                if confirmed or (power > 0 and _kinked([*rungs.values()], curvature * reach)):
                    break
            if confirmed:
                break
        agrees = any(max(r.mismatch, r.roughness) <= passable for r in rungs.values())
        smooth = [
            (max(r.roughness + r.size * digit / r.step, close), r.step, r.roughness)
            for r in rungs.values()
            if r.mismatch > max(passable, 100 * r.roughness)
            and not (agrees and r.step > reach)  # far out, many a function is another quadratic
            and r.roughness <= max(passable, r.size / 100)
        ]
        if not smooth:
            return Audit(agrees)
        error, step, roughness = min(smooth)
        return Audit(agrees, step, error + roughness * root / _PASSABLE)


def _kinked(rungs: list[_Rung], slope: float) -> bool:
    """Whether the last steps all met the same jump, which longer ones would only dilute."""
    jumps = [rung.jump for rung in rungs[-4:]]
    with np.errstate(all="ignore"):
        size, spread = np.linalg.norm(jumps[-1]), np.linalg.norm(np.ptp(jumps, axis=0))
    return len(jumps) == 4 and bool(size > max(1e-4 * slope, 100 * spread))


def checked(
    judge: Judge, product: Product, near: Differences, *, directions: int = 2, units: float = 1.0
) -> Certificate:
    """The verdict on products that differences confirm, else on the differences, else none.

    Args:
        judge: Gives the verdict.
        product: The products in question. They may raise ``InputError``.
        near: The gradients.
        directions: How many to compare along.
        units: The gradients of ``near`` over those that the verdict's ``eps`` speaks of.
    """
    given: Product | None = product
    try:
        found = judge(product, 0.0)
    except InputError:
        found, given = judge(np.zeros_like, 0.0), None
    if found.verdict == NOT_STATIONARY and given:
        return found
    curvature = found.gamma + abs(found.least_eigenvalue)
    reach, wrong = units * found.eps / curvature, list[Audit]()
    for trial in range(directions):
        audit = near.audit(given, curvature, reach, trial)
        if audit.step:
            wrong.append(audit)
        elif not audit.agrees:
            return _doubted(found, "the gradient has a kink here, or is too noisy for eps")
    partly = all(audit.agrees for audit in wrong)
    if not wrong or (partly and found.verdict == SADDLE):  # it falls, if only for a short way
        return found
    try:
        second = judge(near.product(min(a.step for a in wrong)), max(a.error for a in wrong))
    except InputError:
        return _doubted(found, "the gradient is not defined all around the point")
    if partly:
        same = second.verdict == found.verdict
        return found if same else _doubted(found, "they match it at some lengths of step only")
    return replace(second, warnings=(*second.warnings, REPLACED))


def checked_against_values(
    found: Certificate,
    both: Callable[[np.ndarray], tuple[float, np.ndarray]],
    point: np.ndarray,
    factor: float = 1.0,
) -> Certificate:
    """No verdict where the gradients are another function's, as after ``detach``.

    Along a random line, the values' slope or curvature then differs from the gradients' by the
    same amount at every short step. Rounding and higher terms change with the step.
    """
    if found.verdict in (NOT_STATIONARY, INCONCLUSIVE):
        return found
    way = np.random.default_rng(0).choice([-1.0, 1.0], point.size) * np.linspace(
        0.5, 1.5, point.size
    )
    way /= np.linalg.norm(way)
    matters = np.array([found.eps / math.sqrt(factor * way.size), found.gamma / factor / way.size])
    errors: list[np.ndarray] = []
    for step in 1e-4 * max(1.0, float(np.linalg.norm(point))) * 4.0 ** np.arange(8):
        try:
            (ahead, front), (behind, back) = both(point + step * way), both(point - step * way)
        except UNDEFINED:
            break
        slope = (ahead - behind) / (2 * step) - (front + back) @ way / 2
        bend = (ahead + behind - 2 * found.loss) / step**2 - (front - back) @ way / (2 * step)
        errors.append(np.array([slope, bend]))
        if not (wrong := np.abs(errors[-1]) > matters).any():
            break
        wrong &= np.abs(errors[-1]) * step ** np.arange(1, 3) > 1e-12 * abs(found.loss)
        steady = np.ptp(errors[-3:], axis=0) < np.abs(errors[-1]) / 100
        if len(errors) > 2 and (wrong & steady).any():
            reason = "The gradients do not follow the values, as after detach or a custom backward."
            return replace(found, verdict=INCONCLUSIVE, reason=reason)
    return found


def _doubted(found: Certificate, why: str) -> Certificate:
    if found.verdict == NOT_STATIONARY:
        return found
    reason = f"The gradient is small, but its differences do not confirm the Hessian: {why}."
    return replace(found, verdict=INCONCLUSIVE, reason=reason)
