"""What the solvers minimise: functions of an array, with gradients and Hessian products."""

from abc import ABC, abstractmethod

import numpy as np

from optatlas.numerics.certificate import Certificate
from optatlas.numerics.differences import Differences, Judge, checked
from optatlas.numerics.lanczos import Product, extreme_eigenpair


class Objective(ABC):
    """A function of a float64 array. Where it has a kink, "gradient" means a subgradient."""

    quadratic = False
    """Whether the gradient is affine, which allows exact line searches."""
    convex = False
    """Whether it is convex by construction, so that this needs no test."""

    @abstractmethod
    def both(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """Evaluate the function.

        Args:
            x: The point.

        Returns:
            The value, and the gradient in the shape of ``x``.
        """

    def value(self, x: np.ndarray) -> float:
        """The value alone."""
        return self.both(x)[0]

    def gradient(self, x: np.ndarray) -> np.ndarray:
        """The gradient alone."""
        return self.both(x)[1]


class Smooth(Objective):
    """An objective with a second derivative."""

    @abstractmethod
    def hessian(self, x: np.ndarray) -> Product:
        """Prepare products with the Hessian.

        Args:
            x: The point.

        Returns:
            A function that multiplies a flat vector by the Hessian there.
        """

    def examine(self, x: np.ndarray, judge: Judge) -> Certificate:
        """Reach a verdict on products that differences of gradients confirm or replace.

        Args:
            x: The flat point.
            judge: Gives the verdict, from products and a bound on their error.

        Returns:
            The verdict.
        """
        return checked(judge, self.hessian(x), Differences(self.gradient, x))


class Quadratic(Smooth):
    """(x - centre)' H (x - centre) / 2, where H is a matrix, a diagonal or a number.

    Args:
        curvature: H, as [n, n], [n] or a number.
        centre: The point where the value and the gradient are 0.
    """

    quadratic = True

    def __init__(self, curvature: np.ndarray | float, centre: np.ndarray | float = 0.0) -> None:
        self.curvature, self.centre = np.asarray(curvature, float), centre

    def both(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """The value and the gradient."""
        gradient = self.gradient(x)
        return float(np.vdot(x - self.centre, gradient)) / 2, gradient

    def gradient(self, x: np.ndarray) -> np.ndarray:
        """The gradient alone."""
        return self._times(x - self.centre)

    def hessian(self, x: np.ndarray) -> Product:
        """Products with H."""
        return self._times

    def _times(self, v: np.ndarray) -> np.ndarray:
        return self.curvature @ v if self.curvature.ndim == 2 else self.curvature * v


class Combined(Objective):
    """first + weight * second."""

    def __init__(self, first: Objective, weight: float, second: Objective) -> None:
        self.first, self.weight, self.second = first, weight, second
        self.quadratic = first.quadratic and second.quadratic

    def both(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """The value and the gradient."""
        (a, slope_a), (b, slope_b) = self.first.both(x), self.second.both(x)
        return a + self.weight * b, slope_a + self.weight * slope_b

    def gradient(self, x: np.ndarray) -> np.ndarray:
        """The gradient alone."""
        return self.first.gradient(x) + self.weight * self.second.gradient(x)


def operator_norm(product: Product, size: int) -> float:
    """The largest magnitude of a symmetric operator's eigenvalues, to about 0.1%."""
    squared = extreme_eigenpair(lambda v: product(product(v)), size, largest=True, tolerance=1e-3)
    return abs(squared.value) ** 0.5
