"""A non-convex problem with self-bounding regularity, and the constants that follow from it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from optatlas.core.errors import InputError
from optatlas.firstorder.meter import Unsuitable
from optatlas.firstorder.objectives import Smooth

Rho = Callable[[float], float]
Sampler = Callable[[np.ndarray, np.random.Generator], np.ndarray]
"""An unbiased estimate of the gradient at a point."""


@dataclass(frozen=True)
class Landscape:
    """Minimise F. Points are flat vectors; the rhos take the loss above ``lower_bound``."""

    objective: Smooth
    """F, with its gradient and Hessian products."""
    start: np.ndarray
    """[n], the first point."""
    rho1: Rho | None = None
    """A rising bound on the Hessian's norm, as a function of the loss."""
    rho2: Rho | None = None
    """The same for the third derivative."""
    lower_bound: float = 0.0
    """Of the loss. Only the rhos need it."""
    sample: Sampler | None = None
    """Gives noisy gradients, for the stochastic procedures."""
    length: float = 1.0
    """About how far apart its saddles and minima are."""
    magnitude: float = 0.0
    """The size of the terms that cancel in the loss, which sets its rounding error."""
    margin: float = 1.0
    """How far above the start's loss the local constants must hold."""

    def __post_init__(self) -> None:
        start = np.asarray(self.start)
        if start.dtype.kind not in "biuf" or not start.size or not np.isfinite(start).all():
            raise InputError("the start must hold real, finite numbers")
        object.__setattr__(self, "start", start.astype(float).ravel())

    @cached_property
    def height(self) -> float:
        """F_0: the loss at the start, above the lower bound."""
        return max(0.0, self.objective.value(self.start) - self.lower_bound)

    def curvature(self, height: float) -> float:
        """rho_1, checked. Near a minimum the height may round below 0."""
        if self.rho1 is None:
            raise Unsuitable("it needs rho1, a bound on the Hessian")
        return _positive(self.rho1, "rho1", height)

    def slope(self, height: float) -> float:
        """rho_0, which bounds the gradient: the root of twice the integral of rho_1."""
        # Substituting v = height t² takes the root's kink at 0 out of the integrand.
        nodes, weights = np.polynomial.legendre.leggauss(32)
        nodes = (nodes + 1) / 2
        values = [t * self.curvature(height * t * t) for t in nodes]
        return math.sqrt(2 * height * float(weights @ values))

    @cached_property
    def smoothness(self) -> float:
        """L, which holds in and near the sublevel set of the start."""
        return self.curvature(self.height + self.margin)

    @cached_property
    def third(self) -> float | None:
        """R, likewise, if rho_2 is known."""
        return _positive(self.rho2, "rho2", self.height + self.margin) if self.rho2 else None

    @cached_property
    def reach(self) -> float:
        """How far one may go from that set before the loss can have risen by the margin."""
        return self.margin / self.slope(self.height + self.margin)

    @cached_property
    def cautious(self) -> float:
        """L_1: a gradient step of 1 / L_1 stays within that reach."""
        return max(1, max(1, self.slope(self.height)) / self.reach, self.smoothness)


def _positive(rho: Rho, name: str, height: float) -> float:
    value = rho(max(float(height), 0.0))
    try:
        if 0 < float(value) < math.inf:
            return float(value)
    except (TypeError, ValueError, RuntimeError):
        pass
    raise InputError(f"{name}({height:g}) is {value!r:.40}, but must be one positive number")


def on_sphere(size: int, radius: float, rng: np.random.Generator) -> np.ndarray:
    """A uniform point at distance ``radius`` from 0."""
    point = rng.standard_normal(size)
    return point * (radius / math.sqrt(point @ point))


def noisy(objective: Smooth, sigma: float) -> Sampler:
    """The gradient plus isotropic noise of norm ``sigma``."""
    return lambda w, rng: objective.gradient(w) + on_sphere(len(w), sigma, rng)
