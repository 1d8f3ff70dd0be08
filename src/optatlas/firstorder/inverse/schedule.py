"""Decaying steps and penalties, and which of the convergence conditions they meet."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from optatlas.core.errors import InputError

_EQUAL, ENOUGH_SHRINKAGE = 1e-9, 3.0


@dataclass(frozen=True)
class Schedule:
    """alpha_k = step u^-q and lambda_k = strength u^-p, where u = (k + offset) / (1 + offset)."""

    step: float
    """The first step, alpha_1."""
    strength: float
    """The first penalty, lambda_1."""
    p: float = 1 / 3
    """The penalty's exponent."""
    q: float = 2 / 3
    """The step's exponent."""
    offset: float = 0.0
    """About how many steps pass before they decay."""
    floor: float = 0.0
    """The least lambda, for noisy data."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 <= value < math.inf or (name == "step" and not value):
                raise InputError(f"the schedule's {name} must be positive and finite, not {value}")

    def at(self, k: Any) -> tuple[Any, Any]:
        """Evaluate the schedule.

        Args:
            k: A step, counted from 1, or an array of steps.

        Returns:
            alpha and lambda, each in the shape of ``k``.
        """
        u = (k + self.offset) / (1 + self.offset)
        return self.step * u**-self.q, np.maximum(self.strength * u**-self.p, self.floor)

    def shrinkage(self, steps: int) -> float:
        """The product of |1 - alpha lambda|: what is left of the start's null-space part."""
        total = 0.0
        for first in range(1, steps + 1, 1_000_000):
            alpha, penalty = self.at(np.arange(first, min(first + 1_000_000, steps + 1)))
            total += np.log(np.abs(1 - alpha * penalty).clip(1e-300)).sum()
        return math.exp(min(total, 700))


@dataclass(frozen=True)
class Guarantees:
    """The exponents r in error = O(k^-r) that a schedule is known to reach; None where none is."""

    converges: bool
    """Whether it tends to the minimiser of least norm, in mean square."""
    objective: float | None
    """Of the mean of f - f*."""
    distance: float | None
    """Of the mean squared distance to that minimiser."""
    almost_surely: float | None
    """Any exponent below this holds for that distance on almost every run."""
    warnings: tuple[str, ...]


def check(schedule: Schedule, steps: int | None = None, xi: float = 1.0) -> Guarantees:
    """Hold a schedule against the conditions.

    Args:
        schedule: The schedule.
        steps: The budget, if it is to be checked too.
        xi: The penalised minimiser is O(lambda^xi) from the one of least norm. It is 1 for least
            squares, once lambda is below every non-zero squared singular value.

    Returns:
        Whether it ``converges``, the exponents of its known rates, and ``warnings`` in words.
    """
    p, q, warnings = schedule.p, schedule.q, []
    room = 0.0 if abs(1 - p - q) < _EQUAL else 1 - p - q
    # With the offset, alpha_k lambda_k tends to this over k when p + q = 1.
    product = schedule.step * schedule.strength * (1 + schedule.offset)
    if not schedule.strength:
        warnings.append("There is no penalty, so the start's null-space part stays.")
    elif not p or schedule.floor:
        warnings.append("The penalty does not vanish, so the limit is a ridge solution.")
    elif room < 0:
        warnings.append("p + q > 1: the penalty fades too fast to remove the null-space part.")
    elif q <= p + _EQUAL:
        warnings.append("q <= p: the steps fade too slowly for the penalty to hold the noise.")
    elif not room and 2 * product <= 1 - q:
        warnings.append("With p + q = 1, 2 step strength (1 + offset) must exceed 1 - q.")
    converges = not warnings
    fast = converges and room > 0 and q > 2 * p + _EQUAL
    surely = fast and 2 * q - 1 - p > _EQUAL
    if (
        steps
        and schedule.strength
        and (left := schedule.shrinkage(steps)) > math.exp(-ENOUGH_SHRINKAGE)
    ):
        warnings.append(
            f"After {steps:,} steps {left:.2g} of the start's null-space part is left; "
            "raise steps, strength or offset."
        )
    return Guarantees(
        converges,
        min(p, q - p) if converges else None,
        min(room, q - 2 * p, 2 * p * xi) if fast else None,
        min(room, 2 * q - 1 - p, 2 * p * xi) if surely else None,
        tuple(warnings),
    )


def best_exponents(xi: float = 1.0, *, almost_surely: bool = False) -> tuple[float, float]:
    """The p and q with the best guarantee for the squared distance."""
    if almost_surely:
        return 1 / (6 * xi + 3), 2 / 3
    return (p := 1 / (4 * xi + 3)), (1 + p) / 2
