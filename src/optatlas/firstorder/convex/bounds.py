"""Lower bounds on a convex function that hold in floating point."""

from typing import NamedTuple, Self

import numpy as np

from optatlas.firstorder.sets import Region, norm
from optatlas.numerics.lanczos import EPSILON


class Minorant(NamedTuple):
    """level + <tilt, x - centre> + mu |x - centre|² / 2, which lies below the function.

    About the origin, its terms would be huge and cancel wherever the points are far from there.
    """

    centre: np.ndarray
    level: float
    tilt: np.ndarray
    mu: float
    error: float
    """The rounding that has gathered in ``level``."""
    drift: float
    """The same in the norm of ``tilt``."""

    @classmethod
    def tangent(cls, z: np.ndarray, value: float, gradient: np.ndarray, mu: float) -> Self:
        """The one that touches at ``z``."""
        return cls(z, value, gradient, mu, 4 * EPSILON * abs(value), 4 * EPSILON * norm(gradient))

    def _at(self, x: np.ndarray) -> tuple[float, np.ndarray, float]:
        """The value, the gradient and the value's rounding."""
        step = x - self.centre
        linear, square = float(self.tilt @ step), self.mu / 2 * float(step @ step)
        error = self.error + self.drift * norm(step) + 4 * EPSILON * square
        return self.level + linear + square, self.tilt + self.mu * step, error

    def towards(self, other: Self, share: float) -> Self:
        """The weighted mean of the two, about the other's centre."""
        level, tilt, error = self._at(other.centre)
        drift = self.drift + EPSILON * norm(tilt)
        return other._replace(
            level=level + share * (other.level - level),
            tilt=tilt + share * (other.tilt - tilt),
            error=error + share * (other.error - error) + EPSILON * abs(level),
            drift=drift + share * (other.drift - drift),
        )

    def least(self, region: Region | None) -> float:
        """A lower bound on its values in the set. With no set, mu must be positive."""
        if region is None:
            pull = norm(self.tilt) + self.drift
            return self.level - self.error - (1 + 4 * EPSILON) * pull * pull / (2 * self.mu)
        target = self.centre - self.tilt / self.mu if self.mu else self.centre
        x = region.project(target) if self.mu else region.lmo(self.tilt)
        value, slope, error = self._at(x)
        # The minimiser itself is known only to its last digits.
        missed = 2 * EPSILON * float(np.abs(slope) @ np.abs(x))
        return value - error - missed - self.mu * (2 * EPSILON * norm(target)) ** 2
