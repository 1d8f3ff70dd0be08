"""Compact convex sets, each with a linear minimisation oracle and most with a projection."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from optatlas.core.errors import InputError
from optatlas.firstorder.meter import Unsuitable
from optatlas.firstorder.settings import Constraint

FULL_SVD_SIDE = 100


class Region(ABC):
    """A compact convex set of arrays."""

    @abstractmethod
    def lmo(self, gradient: np.ndarray) -> np.ndarray:
        """Minimise a linear function over the set.

        Args:
            gradient: Its coefficients, in the shape of a point.

        Returns:
            A point of the set with the least inner product with ``gradient``.
        """

    @abstractmethod
    def diameter(self, shape: tuple[int, ...]) -> float:
        """Measure the set.

        Args:
            shape: The shape of a point.

        Returns:
            The greatest distance between two of its points.
        """

    def project(self, x: np.ndarray) -> np.ndarray:
        """Project on the set.

        Args:
            x: Any point.

        Returns:
            The nearest point of the set, in the same shape.
        """
        raise Unsuitable("it needs a projection, which this set does not have")

    def centre(self, shape: tuple[int, ...]) -> np.ndarray:
        """A point to start from."""
        return self.project(np.zeros(shape))


def norm(x: Any) -> float:
    """The Euclidean norm of an array or a tensor."""
    flat = x.ravel()
    return math.sqrt(float(flat @ flat))


@dataclass
class Ball(Region):
    """The Euclidean ball. Its projection takes tensors too."""

    radius: float = 1.0
    """The greatest distance from the centre."""
    around: Any = 0.0
    """The centre, as a number or in the shape of a point."""

    def lmo(self, gradient: np.ndarray) -> np.ndarray:
        """The point opposite to the gradient."""
        return self.around - gradient * (self.radius / (norm(gradient) or 1.0))

    def diameter(self, shape: tuple[int, ...]) -> float:
        """Twice the radius."""
        return 2 * self.radius

    def project(self, x: Any) -> Any:
        """The nearest point."""
        distance = norm(offset := x - self.around)
        return x if distance <= self.radius else self.around + offset * (self.radius / distance)


@dataclass
class Box(Region):
    """The same bounds on every entry. Its projection takes tensors too."""

    low: float = -1.0
    """The least value of an entry."""
    high: float = 1.0
    """The greatest."""

    def lmo(self, gradient: np.ndarray) -> np.ndarray:
        """The corner opposite to the gradient."""
        return np.where(gradient > 0, float(self.low), float(self.high))

    def diameter(self, shape: tuple[int, ...]) -> float:
        """The diagonal."""
        return (self.high - self.low) * math.sqrt(math.prod(shape))

    def project(self, x: Any) -> Any:
        """The nearest point."""
        return x.clip(self.low, self.high)


def _spike(like: np.ndarray, index: np.intp, height: float) -> np.ndarray:
    vertex = np.zeros(like.shape)
    vertex.flat[index] = height
    return vertex


@dataclass
class Simplex(Region):
    """Entries that are not negative and sum to ``radius``."""

    radius: float = 1.0
    """The sum of the entries."""

    def lmo(self, gradient: np.ndarray) -> np.ndarray:
        """The vertex of the least entry."""
        return _spike(gradient, gradient.argmin(), self.radius)

    def diameter(self, shape: tuple[int, ...]) -> float:
        """An edge."""
        return self.radius * math.sqrt(2)

    def project(self, x: np.ndarray) -> np.ndarray:
        """The nearest point, by sorting."""
        x = x - x.max()  # or a huge entry would round the radius away
        sums = np.sort(x, axis=None)[::-1].cumsum() - self.radius
        return np.maximum(x - (sums / np.arange(1, x.size + 1)).max(), 0)


@dataclass
class L1Ball(Region):
    """Entries whose magnitudes sum to at most ``radius``."""

    radius: float = 1.0
    """The bound on the l1 norm."""

    def lmo(self, gradient: np.ndarray) -> np.ndarray:
        """The vertex of the largest magnitude."""
        index = np.abs(gradient).argmax()
        return _spike(gradient, index, -self.radius * np.sign(gradient.flat[index]))

    def diameter(self, shape: tuple[int, ...]) -> float:
        """Twice the radius."""
        return 2 * self.radius

    def project(self, x: np.ndarray) -> np.ndarray:
        """The nearest point."""
        sizes = np.abs(x)
        return x if sizes.sum() <= self.radius else np.sign(x) * Simplex(self.radius).project(sizes)


@dataclass
class NuclearBall(Region):
    """Matrices whose singular values sum to at most ``radius``."""

    radius: float = 1.0
    """The bound on the nuclear norm."""

    def lmo(self, gradient: np.ndarray) -> np.ndarray:
        """The top singular pair, negated."""
        if min(gradient.shape) > FULL_SVD_SIDE and gradient.any():
            from scipy.sparse.linalg import svds

            start = np.random.default_rng(0).standard_normal(min(gradient.shape))
            left, _, right = svds(gradient, 1, v0=start)
        else:
            left, _, right = np.linalg.svd(gradient, full_matrices=False)
        return -self.radius * np.outer(left[:, 0], right[0])

    def diameter(self, shape: tuple[int, ...]) -> float:
        """Twice the radius."""
        return 2 * self.radius

    def project(self, x: np.ndarray) -> np.ndarray:
        """The nearest point."""
        left, values, right = np.linalg.svd(x, full_matrices=False)
        return left * L1Ball(self.radius).project(values) @ right


def polar(matrix: np.ndarray) -> np.ndarray:
    """U V' of the thin singular value decomposition: the nearest orthonormal matrix."""
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right


@dataclass
class SpectralBall(Region):
    """Matrices with no singular value above ``radius``."""

    radius: float = 1.0
    """The bound on the spectral norm."""

    def lmo(self, gradient: np.ndarray) -> np.ndarray:
        """The polar factor, negated."""
        return -self.radius * polar(gradient)

    def diameter(self, shape: tuple[int, ...]) -> float:
        """The distance between opposite orthonormal matrices."""
        return 2 * self.radius * math.sqrt(min(shape))

    def project(self, x: np.ndarray) -> np.ndarray:
        """The nearest point."""
        left, values, right = np.linalg.svd(x, full_matrices=False)
        return left * np.minimum(values, self.radius) @ right


class Birkhoff(Region):
    """Doubly stochastic matrices. The last vertex is kept, also as a permutation.

    Attributes:
        vertex: [n, n], the permutation matrix that :meth:`lmo` last gave.
        order: [n], the column of the 1 in each of its rows.
    """

    def __init__(self) -> None:
        from scipy.optimize import linear_sum_assignment

        self._assign = linear_sum_assignment
        self.vertex: np.ndarray = np.empty((0, 0))
        self.order: np.ndarray = np.empty(0, int)

    def lmo(self, gradient: np.ndarray) -> np.ndarray:
        """The cheapest permutation matrix."""
        rows, self.order = self._assign(gradient)
        self.vertex = np.zeros(gradient.shape)
        self.vertex[rows, self.order] = 1
        return self.vertex

    def diameter(self, shape: tuple[int, ...]) -> float:
        """The distance between disjoint permutations."""
        return math.sqrt(2 * shape[0])

    def centre(self, shape: tuple[int, ...]) -> np.ndarray:
        """The barycentre."""
        return np.full(shape, 1 / shape[0])


@dataclass
class Oracle(Region):
    """A set known only by its linear minimisation oracle."""

    function: Callable[[np.ndarray], Any]

    def lmo(self, gradient: np.ndarray) -> np.ndarray:
        """The oracle's answer."""
        vertex = np.asarray(self.function(gradient.copy()))
        if vertex.shape != gradient.shape or vertex.dtype.kind not in "biuf":
            raise InputError(
                f"the lmo returned {vertex.dtype} of shape {vertex.shape}; "
                f"it must return real numbers of shape {gradient.shape}"
            )
        return vertex.astype(float)

    def diameter(self, shape: tuple[int, ...]) -> float:
        """The diagonal of the bounding box, which is no less."""
        units = (_spike(np.empty(shape), np.intp(i), 1) for i in range(math.prod(shape)))
        return math.hypot(*(np.vdot(e, self.lmo(-e) - self.lmo(e)) for e in units))

    def centre(self, shape: tuple[int, ...]) -> np.ndarray:
        """Halfway between two opposite vertices."""
        return (self.lmo(np.ones(shape)) + self.lmo(-np.ones(shape))) / 2


_BALLS: dict[str, Callable[[float], Region]] = {
    "ball": Ball,
    "simplex": Simplex,
    "l1": L1Ball,
    "nuclear": NuclearBall,
    "spectral": SpectralBall,
}


def region_of(named: Constraint, shape: tuple[int, ...]) -> Region:
    """A named set, for points of this shape."""
    if named.kind in ("nuclear", "spectral", "birkhoff") and len(shape) != 2:
        raise InputError(f"a {named.kind} set holds matrices, but the point has shape {shape}")
    if named.kind == "birkhoff":
        if shape[0] != shape[1]:
            raise InputError(f"a birkhoff set holds square matrices, not shape {shape}")
        return Birkhoff()
    return Box(*named.bounds) if named.kind == "box" else _BALLS[named.kind](named.radius)
