"""Directions, and how well a few points keep a cloud's directional widths."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from optatlas.core.errors import InputError
from optatlas.extent.frames import CHUNK, as_cloud, chunked, normalise, span

TEST_DIRECTIONS = 1000


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each vector over its length."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def even_directions(count: int, dimension: int) -> np.ndarray:
    """Equal angles in the plane, a Fibonacci sphere in space, and fixed random ones beyond."""
    i = np.arange(count)
    if dimension == 2:
        return np.column_stack([np.cos(2 * np.pi * i / count), np.sin(2 * np.pi * i / count)])
    if dimension == 3:
        z, turn = 1 - (2 * i + 1) / count, np.pi * (3 - 5**0.5) * i
        return np.column_stack(
            [np.sqrt(1 - z**2) * np.cos(turn), np.sqrt(1 - z**2) * np.sin(turn), z]
        )
    if dimension == 1:
        return (-1.0) ** i[:, None]
    return unit(np.random.default_rng(0).standard_normal((count, dimension)))


def widths(points: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """The width along each direction [m, d]."""
    return np.ptp(span(points, points[0], directions), axis=0)


def extremes(points: np.ndarray, directions: np.ndarray, bend: float = 0.0) -> np.ndarray:
    """The row with the greatest ⟨u, p⟩ - bend |p|² for each direction."""
    size, columns = max(4 * CHUNK // len(directions), 256), np.arange(len(directions))
    rows, best = np.zeros(len(directions), int), np.full(len(directions), -np.inf)
    for i, chunk in enumerate(chunked(points, size)):
        scores = directions @ chunk.T
        if bend:
            scores -= bend * (chunk**2).sum(axis=1)
        found = scores.argmax(axis=1)
        better = scores[columns, found] > best
        rows[better], best[better] = i * size + found[better], scores[columns, found][better]
    return rows


def rim(points: np.ndarray) -> np.ndarray:
    """Rows that include every vertex of the hull: all that a width depends on."""
    from scipy.spatial import ConvexHull, QhullError

    if len(points) < 200 or not 2 <= points.shape[1] <= 4:
        return np.arange(len(points))
    rows, worthwhile = [], True
    for i, chunk in enumerate(chunked(points)):
        try:
            kept = ConvexHull(chunk).vertices if worthwhile else np.arange(len(chunk))
            worthwhile = 4 * len(kept) < len(chunk)  # not so for the scan of a convex surface
        except QhullError:
            kept = np.arange(len(chunk))
        rows.append(i * CHUNK + kept)
    return np.concatenate(rows)


class Cloud:
    """Points [n, d], with what kernels and their scoring share.

    Args:
        points: [n, d] coordinates.

    Attributes:
        points: In the user's units.
        frame: The whitening map, which changes no ratio of widths.
        whitened: The points in it, as [n, rank] inside the unit ball.
    """

    def __init__(self, points: ArrayLike) -> None:
        self.points = as_cloud(points)
        self.frame, self.whitened = normalise(self.points, whiten=True)

    @cached_property
    def rim(self) -> np.ndarray:
        """Rows that include the hull's vertices."""
        return rim(self.whitened)

    def kernel_points(self, kernel: ArrayLike) -> np.ndarray:
        """Give a kernel as points, whichever form it came in.

        Args:
            kernel: Row numbers [k], or points [k, d].

        Returns:
            [k, d], in the user's units.
        """
        found = np.asarray(kernel)
        if found.size and found.ndim == 2 and found.shape[1] == self.points.shape[1]:
            return found.astype(float)
        rows = found.size and found.ndim == 1 and found.dtype.kind in "iu"
        if not rows or not 0 <= found.min() <= found.max() < len(self.points):
            raise InputError(
                f"a kernel must be row numbers below {len(self.points)}, or points as "
                f"[k, {self.points.shape[1]}], not {found.dtype} values of shape {found.shape}"
            )
        return self.points[found]

    def width_error(self, kernel: ArrayLike, seed: int = 0) -> float:
        """The greatest |w_P - w_Q| / w_P, a lower estimate.

        It is taken over 1,000 random directions of the user's frame and as many of the whitened
        one, since the former all but miss the short axis of a thin cloud.

        Args:
            kernel: Row numbers [k], or points [k, d].
            seed: The seed of the directions.

        Returns:
            The error as a share of the cloud's width; 0 where all widths are kept.
        """
        few, frame = self.frame.inward(self.kernel_points(kernel)), self.frame
        if not frame.rank:
            return 0.0
        drawn = np.random.default_rng(seed).standard_normal((2, TEST_DIRECTIONS, frame.rank))
        directions = np.vstack([drawn[0] * frame.scales, drawn[1]])
        whole = widths(self.whitened[self.rim], directions)
        return float(np.abs(1 - widths(few, directions) / whole).max())
