"""Checked clouds, and the normalised coordinates in which they are solved."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from optatlas.core.errors import InputError
from optatlas.extent.settings import MAX_DIMENSION

CHUNK, ROUNDING = 2**16, float(np.finfo(float).eps)


def as_cloud(points: ArrayLike) -> np.ndarray:
    """A non-empty [n, d] array of finite float64."""
    array = np.asarray(points, float)
    if array.ndim != 2 or not array.size or array.shape[1] > MAX_DIMENSION:
        raise InputError(
            f"a cloud needs one point or more, as [n, d] with d up to {MAX_DIMENSION}, "
            f"not shape {array.shape}"
        )
    if not -1e100 < array.min() <= array.max() < 1e100:
        row = int(np.argmin((np.abs(array) < 1e100).all(axis=1))) + 1
        raise InputError(f"row {row} of the cloud has a missing or infinite coordinate")
    return array


def chunked(points: np.ndarray, rows: int = CHUNK) -> Iterator[np.ndarray]:
    """Views of so many rows, which keep temporaries small."""
    return (points[i : i + rows] for i in range(0, len(points), rows))


def squares(points: np.ndarray) -> np.ndarray:
    """Each row's squared length."""
    return np.einsum("ij,ij->i", points, points)


def triangular(rows: np.ndarray) -> np.ndarray:
    """The R with RᵀR = rowsᵀ rows. Forming that product would lose a thin axis to rounding."""
    return np.asarray(np.linalg.qr(rows, mode="r"))


def span(points: np.ndarray, origin: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """The least and the greatest ⟨u, p - origin⟩ for each direction [m, d], as [2, m]."""
    low, high = np.full(len(directions), np.inf), np.full(len(directions), -np.inf)
    for chunk in chunked(points, max(4 * CHUNK // max(len(directions), 1), 256)):
        along = directions @ (chunk - origin).T
        low, high = np.minimum(low, along.min(axis=1)), np.maximum(high, along.max(axis=1))
    return np.array([low, high])


@dataclass(frozen=True)
class Frame:
    """Coordinates y of a cloud's own subspace: p = origin + (y * scales) @ axes."""

    origin: np.ndarray
    axes: np.ndarray
    """[rank, d], orthonormal: the principal axes, longest first."""
    scales: np.ndarray
    flat_axes: np.ndarray
    """[d - rank, d]: directions in which the cloud has no extent beyond rounding."""

    @property
    def rank(self) -> int:
        """The dimension of the subspace; 0 for a single place."""
        return len(self.axes)

    def inward(self, points: np.ndarray) -> np.ndarray:
        """Points [n, d] as [n, rank]."""
        inner, matrix = np.empty((len(points), self.rank)), self.axes.T / self.scales
        for chunk, out in zip(chunked(points), chunked(inner), strict=True):
            np.matmul(chunk - self.origin, matrix, out=out)
        return inner

    def outward(self, inner: np.ndarray) -> np.ndarray:
        """The reverse."""
        return self.origin + (inner * self.scales) @ self.axes


def normalise(points: np.ndarray, *, whiten: bool) -> tuple[Frame, np.ndarray]:
    """The frame that centres a cloud's box and fits it in the unit ball, and the cloud in it.

    Whitening first keeps ratios of widths and the least ellipsoid, but not balls or shells.
    """
    dimension = points.shape[1]
    mean = points[0] + sum((c - points[0]).sum(axis=0) for c in chunked(points)) / len(points)
    triangle = np.zeros((dimension, dimension))
    for chunk in chunked(points):
        triangle = triangular(np.vstack([triangle, chunk - mean]))
    _, spreads, axes = np.linalg.svd(triangle)
    low, high = span(points, mean, axes)
    size = float((high - low).max())
    kept = high - low > max(16 * ROUNDING * np.abs(mean).max(), 1e-12 * size)
    scales = spreads[kept] if whiten else np.full(kept.sum(), size)
    origin = mean + (low + high)[kept] / 2 @ axes[kept]
    inner = Frame(origin, axes[kept], scales, axes[~kept]).inward(points)
    radius = max(float(squares(chunk).max()) for chunk in chunked(inner)) ** 0.5 or 1.0
    inner /= radius
    return Frame(origin, axes[kept], scales * radius, axes[~kept]), inner


def lifted(points: np.ndarray) -> np.ndarray:
    """(y, |y|²) in the cloud's own frame, where a shell is a slab."""
    inner = normalise(points, whiten=False)[1]
    return np.column_stack([inner, squares(inner)])
