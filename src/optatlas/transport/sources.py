"""The continuous mass that is split among sites: laws, samples, images and samplers."""

from abc import ABC, abstractmethod
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from optatlas.core.errors import InputError

_HALF_CELL = 2.0**-31  # keeps Sobol points off 0, where quantiles are infinite


def shares(weights: ArrayLike, what: str) -> np.ndarray:
    """Weights scaled to sum to 1. A negative or missing one is refused by its index."""
    values = np.asarray(weights, float)
    if (bad := ~(np.isfinite(values) & (values >= 0))).any():
        index = int(np.argmax(bad))
        raise InputError(f"{what}: weight {index} is {values.flat[index]}; it must be 0 or more")
    if not values.any():
        raise InputError(f"{what}: every weight is 0, so there is no mass")
    values = values / values.max()
    return values / values.sum()


def as_points(points: ArrayLike, what: str) -> np.ndarray:
    """A [count, d] array of finite floats; a vector is points on a line."""
    array = np.asarray(points, float)
    array = array[:, None] if array.ndim == 1 else array
    if array.ndim != 2 or not array.size:
        raise InputError(f"{what}: need a non-empty [count, d] array, not shape {array.shape}")
    if not (good := np.isfinite(array).all(axis=1)).all():
        raise InputError(f"{what}: row {int(np.argmin(good))} has a missing or infinite coordinate")
    return array


class Source(ABC):
    """A probability law on R^d."""

    dimension: int
    bounds: tuple[np.ndarray, np.ndarray] | None = None
    """The corners of a box that holds all the mass, if there is one."""

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Draw independent points.

        Args:
            count: How many.
            rng: The source of randomness.

        Returns:
            [count, d] coordinates.
        """


class Law(Source):
    """A source that is the image of a unit cube, so that it can take Sobol points."""

    extra = 0
    """How many more dimensions the cube has than the source."""

    @abstractmethod
    def transform(self, cube: np.ndarray) -> np.ndarray:
        """Map uniform [count, d + extra] points to the law."""

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Independent points, as [count, d]."""
        cube = rng.random((count, self.dimension + self.extra))
        return self.transform(np.maximum(cube, 1e-300, out=cube))


class Box(Law):
    """Uniform between two corners.

    Args:
        low: [d], the lowest corner.
        high: [d], the highest.
    """

    def __init__(self, low: ArrayLike, high: ArrayLike) -> None:
        self.low, self.high = self.bounds = _vector(low), _vector(high)
        self.dimension = len(self.low)
        if self.low.shape != self.high.shape or (self.high < self.low).any():
            raise InputError(
                f"a box needs low <= high on each axis, not {self.low} and {self.high}"
            )

    def transform(self, cube: np.ndarray) -> np.ndarray:
        """Stretch the cube."""
        return self.low + cube * (self.high - self.low)


class Gaussian(Law):
    """The normal law with independent axes.

    Args:
        center: [d] coordinates.
        scale: The standard deviation, as one number or [d].
    """

    def __init__(self, center: ArrayLike, scale: ArrayLike = 1.0) -> None:
        self.center, self.scale = _vector(center), _vector(scale)
        self.dimension = len(self.center)

    def transform(self, cube: np.ndarray) -> np.ndarray:
        """Normal quantiles."""
        return self.center + self.scale * special.ndtri(cube)


class Student(Gaussian):
    """Multivariate Student, whose tails fall as a power.

    Args:
        center: [d] coordinates.
        scale: The scale, as one number or [d].
        freedom: The degrees of freedom.
    """

    def __init__(self, center: ArrayLike, scale: ArrayLike = 1.0, freedom: float = 3.0) -> None:
        super().__init__(center, scale)
        self.freedom, self.extra = freedom, int(self.dimension > 1)

    def transform(self, cube: np.ndarray) -> np.ndarray:
        """A normal point over the root of a chi-square; on a line, the quantile."""
        if not self.extra:
            return self.center + self.scale * special.stdtrit(self.freedom, cube)
        return self._mix(special.ndtri(cube[:, 1:]), special.chdtri(self.freedom, cube[:, :1]))

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Independent points, without the slow quantiles."""
        normal = rng.standard_normal((count, self.dimension))
        return self._mix(normal, rng.chisquare(self.freedom, (count, 1)))

    def _mix(self, normal: np.ndarray, squares: np.ndarray) -> np.ndarray:
        return self.center + self.scale * normal * np.sqrt(self.freedom / squares)


class Ball(Law):
    """Uniform in a ball, or with a radius for each axis in an ellipsoid.

    Args:
        center: [d] coordinates.
        radius: One number, or [d] semi-axes.
    """

    extra = 1

    def __init__(self, center: ArrayLike, radius: ArrayLike = 1.0) -> None:
        self.center, self.radius = _vector(center), _vector(radius)
        self.dimension = len(self.center)
        self.bounds = self.center - self.radius, self.center + self.radius

    def transform(self, cube: np.ndarray) -> np.ndarray:
        """A direction and a distance."""
        normal = special.ndtri(cube[:, 1:])
        reach = cube[:, :1] ** (1 / self.dimension) / np.linalg.norm(normal, axis=1, keepdims=True)
        return self.center + self.radius * reach * normal


class Samples(Law):
    """The rows of an array, resampled in proportion to ``weights``.

    Args:
        points: [n, d] coordinates.
        weights: [n], none negative; by default equal.
    """

    def __init__(self, points: ArrayLike, weights: ArrayLike | None = None) -> None:
        self.points = as_points(points, "samples")
        count, self.dimension = self.points.shape
        self.weights = shares(np.ones(count) if weights is None else weights, "samples")
        if self.weights.shape != (count,):
            raise InputError(f"samples: {count} points have {self.weights.size} weights")
        self.extra = 1 - self.dimension
        self.bounds = self.points.min(axis=0), self.points.max(axis=0)
        self._edges = _edges(self.weights)

    def transform(self, cube: np.ndarray) -> np.ndarray:
        """Pick rows."""
        return self.points[_locate(self._edges, cube[:, 0])[0]]


class Mixture(Law):
    """Normal laws of one ``scale`` around several centres.

    Args:
        centers: [k, d] coordinates.
        scale: The standard deviation, as one number or [d].
        weights: [k] shares of the centres; by default equal.
    """

    extra = 1

    def __init__(
        self, centers: ArrayLike, scale: ArrayLike = 1.0, weights: ArrayLike | None = None
    ) -> None:
        self.centers, self.scale = Samples(centers, weights), _vector(scale)
        self.dimension = self.centers.dimension

    def transform(self, cube: np.ndarray) -> np.ndarray:
        """A centre, and a normal offset."""
        return self.centers.transform(cube) + self.scale * special.ndtri(cube[:, 1:])


class Image(Law):
    """A density that is constant on each pixel. Row 0 is on top, at the highest y.

    Args:
        density: [rows, columns], none negative, in any unit.
        low: The x and y of the lower left corner.
        high: Those of the upper right.
    """

    def __init__(self, density: ArrayLike, low: ArrayLike, high: ArrayLike) -> None:
        self.density, self.box = shares(density, "image"), Box(low, high)
        self.dimension, self.bounds = 2, self.box.bounds
        if self.density.ndim != 2 or self.box.dimension != 2:
            raise InputError("an image source needs a [rows, columns] density and 2-D sites")
        self._edges = _edges(self.density.ravel())

    def transform(self, cube: np.ndarray) -> np.ndarray:
        """A row by its mass, a pixel in it by its own, and a uniform point in that pixel."""
        height, width = self.density.shape
        starts = self._edges[::width]
        row, down = _locate(starts, cube[:, 1])
        within = starts[row] + cube[:, 0] * (starts[row + 1] - starts[row])
        pixel, across = _locate(self._edges, np.minimum(within, np.nextafter(starts[row + 1], 0)))
        unit = np.column_stack([(pixel % width + across) / width, 1 - (row + down) / height])
        return self.box.transform(unit)


class SamplerFunction(Protocol):
    """A source of your own."""

    def __call__(self, count: int, rng: np.random.Generator, /) -> Any:
        """Independent points, as [count, d]."""


class Sampler(Source):
    """The source that a function draws from.

    Args:
        function: ``function(count, rng)`` gives [count, dimension] points from a numpy generator.
        dimension: The number of coordinates.
    """

    def __init__(self, function: SamplerFunction, dimension: int) -> None:
        self.function, self.dimension = function, dimension

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Call the function, and check what it returns."""
        points = as_points(self.function(count, rng), "the sampler")
        if points.shape != (wanted := (count, self.dimension)):
            raise InputError(f"the sampler returned shape {points.shape}, not {wanted}")
        return points


class Stream:
    """Blocks of ``size`` points by their number, so that a resumed run gets the same ones.

    A law gives scrambled Sobol points unless ``sobol`` is off; ``size`` should be a power of two.
    """

    def __init__(self, source: Source, size: int, seed: int, *, sobol: bool = True) -> None:
        self.source, self.size, self.seed, self._engine = source, size, seed, None
        if sobol and isinstance(source, Law):
            from scipy.stats import qmc

            self._engine = qmc.Sobol(source.dimension + source.extra, seed=seed)

    def __getitem__(self, number: int) -> np.ndarray:
        if self._engine is None or not isinstance(self.source, Law):
            return self.source.draw(self.size, np.random.default_rng([self.seed, number]))
        if self._engine.num_generated != (start := number * self.size):
            self._engine.reset()
            if start:
                self._engine.fast_forward(start)
        return self.source.transform(self._engine.random(self.size) + _HALF_CELL)


def _vector(values: ArrayLike) -> np.ndarray:
    return np.atleast_1d(np.asarray(values, float))


def _edges(masses: np.ndarray) -> np.ndarray:
    edges = np.concatenate([[0.0], np.cumsum(masses)])
    return edges / edges[-1]


def _locate(edges: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The interval of each value in [0, 1), and how far through it the value is."""
    index = np.searchsorted(edges, at, side="right") - 1
    return index, (at - edges[index]) / (edges[index + 1] - edges[index])
