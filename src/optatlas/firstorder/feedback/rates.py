"""Worst-case rates in closed form. A rate contracts a Lyapunov function, a squared quantity."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from optatlas.core.errors import InputError, suggest

SCHEMES = ("ef21", "ef", "cgd", "gd")


@dataclass(frozen=True)
class Setting:
    """A scheme on mu-strongly convex, L-smooth functions, with E |C(v) - v|^2 <= eps |v|^2."""

    scheme: str
    """``ef21``, ``ef``, ``cgd``, or ``gd`` for no compression."""
    mu: float
    """The modulus of strong convexity, above 0."""
    L: float
    """The Lipschitz constant of the gradient, at least mu."""
    eps: float
    """The compressor's relative squared error, in [0, 1)."""

    def __post_init__(self) -> None:
        if self.scheme not in SCHEMES:
            raise InputError(f"there is no scheme '{self.scheme}'; {suggest(self.scheme, SCHEMES)}")
        if not 0 < self.mu <= self.L < math.inf:
            raise InputError(f"mu and L must obey 0 < mu <= L, and are {self.mu} and {self.L}")
        if not 0 <= self.eps < 1:
            raise InputError(f"eps must be in [0, 1), not {self.eps}")

    @property
    def s(self) -> float:
        """The root of eps."""
        return 0.0 if self.scheme == "gd" else math.sqrt(self.eps)

    @property
    def has_memory(self) -> bool:
        """Whether it is EF or EF21."""
        return self.scheme in ("ef", "ef21")

    @property
    def best_step(self) -> float:
        """eta*."""
        s = self.s
        if self.has_memory:
            return 2 / (self.L + self.mu) * (1 - s) / (1 + s)
        return 2 / ((1 - s) * self.mu + (1 + s) * self.L)

    @property
    def best_rate(self) -> float:
        """rho*, the rate at eta*."""
        s, mu, smooth = self.s, self.mu, self.L
        if self.has_memory:
            damped = (1 - s) * (smooth - mu) / (smooth + mu)
            return (damped + math.sqrt(damped**2 + 4 * s)) ** 2 / 4
        return (((1 + s) * smooth - (1 - s) * mu) / ((1 + s) * smooth + (1 - s) * mu)) ** 2

    @property
    def stability_limit(self) -> float:
        """The rate is below 1 for exactly the steps below this."""
        return 2 / self.L * ((1 - self.s) if self.has_memory else 1) / (1 + self.s)

    def corners(self) -> list[tuple[float, float]]:
        """The pairs (l, a) that are worst: f = l x^2 / 2 with C(v) = a v."""
        return [(bend, 1 + sign * self.s) for bend in (self.L, self.mu) for sign in (1, -1)]

    def corner_rate(self, bend: float, gain: float, step: ArrayLike) -> np.ndarray:
        """The squared spectral radius of the iteration on one such instance."""
        pull = gain * bend * np.asarray(step, float)
        if not self.has_memory:
            return (1 - pull) ** 2
        trace = 2 - gain - pull
        root = np.emath.sqrt(trace**2 - 4 * (1 - gain))
        return np.maximum(abs(trace + root), abs(trace - root)) ** 2 / 4

    def rate(self, step: ArrayLike) -> np.ndarray:
        """The rate at any step. Away from eta* this agrees with the search, but is not proved.

        Args:
            step: A step size, or an array of them.

        Returns:
            The factor by which a round shrinks the Lyapunov function, in the shape of ``step``.
        """
        return np.max([self.corner_rate(*corner, step) for corner in self.corners()], 0)

    def rounds(self, accuracy: float) -> float:
        """Count the rounds at eta* that reach an accuracy.

        Args:
            accuracy: The factor in (0, 1) by which the Lyapunov function is to shrink.

        Returns:
            The count; infinity if the rate is 1.
        """
        rate = self.best_rate
        if rate >= 1:
            return math.inf
        return math.ceil(math.log(accuracy) / math.log(rate)) if rate else 1

    def lyapunov(self) -> tuple[np.ndarray, float]:
        """P and p of the paper's V = (x - x*, g, u)' P (x - x*, g, u) + p (f - f*) at eta*."""
        s = self.s
        if self.scheme == "ef":
            return np.array([[1, 0, -1], [0, 0, 0], [-1, 0, 1 + (1 / s if s else 0)]], float), 0.0
        if self.scheme == "ef21":
            return np.array([[0, 0, 0], [0, 1 + s, -1], [0, -1, 1]], float), 0.0
        return np.zeros((3, 3)), 1.0

    def worst_case(self, step: float | None = None) -> "WorstCase":
        """Find a one-dimensional instance that attains the rate.

        Args:
            step: The step size; by default the best one.

        Returns:
            Its curvature, the compressor's gain, and the starting point and memory.
        """
        step = self.best_step if step is None else step
        bend, gain = max(self.corners(), key=lambda c: float(self.corner_rate(c[0], c[1], step)))
        pull, start = step * bend, np.array([1.0, 0.0])
        if self.has_memory:
            # EF maps (x, e) to the next; EF21 maps x and the estimate of the round before.
            on_memory = gain if self.scheme == "ef" else (1 - gain) * step
            to_memory = (1 - gain) * pull if self.scheme == "ef" else gain * bend
            values, vectors = np.linalg.eig([[1 - gain * pull, -on_memory], [to_memory, 1 - gain]])
            start = vectors[:, np.abs(values).argmax()].real
        return WorstCase(bend, gain, float(start[0]), float(start[1]))


@dataclass(frozen=True)
class WorstCase:
    """f = curvature x^2 / 2 and C(v) = gain v, started on the dominant eigenvector."""

    curvature: float
    gain: float
    x: float
    memory: float


def earlier_ef21_rate(setting: Setting) -> float:
    """That of Richtarik, Sokolov and Fatkhullin."""
    return 1 - (1 - setting.s) / (1 + setting.s) * setting.mu / setting.L
