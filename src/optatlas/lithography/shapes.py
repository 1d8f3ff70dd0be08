"""Merged Manhattan polygons on a 1 nm grid.

Such a region is a sum of signed quadrants, one for each corner. Cropping, rasterising, stitching
and the Fourier transform are all linear in those corners.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import gdstk
import numpy as np
from numpy.typing import ArrayLike


class Corners(NamedTuple):
    """A region as the sum of ``sign * [x >= corner x] * [y >= corner y]``."""

    points: np.ndarray
    signs: np.ndarray

    @staticmethod
    def total(parts: Iterable[Corners]) -> Corners:
        """The sum of regions that do not overlap."""
        nothing = Corners(np.zeros((0, 2), np.int64), np.zeros(0, np.int64))
        points, signs = zip(nothing, *parts, strict=True)
        return Corners(np.concatenate(points), np.concatenate(signs)).cancelled()

    @staticmethod
    def of_pixels(image: np.ndarray, origin: ArrayLike = (0, 0), cell: int = 1) -> Corners:
        """The region of a boolean image whose first pixel has its lower left at ``origin``."""
        steps = np.diff(np.diff(np.pad(image, 1).astype(np.int8), axis=0), axis=1)
        y, x = np.divmod(np.flatnonzero(steps.ravel() != 0), steps.shape[1])
        return Corners(np.stack([x, y], 1) * cell + origin, steps[y, x].astype(np.int64))

    def cancelled(self) -> Corners:
        """The same region with coincident corners summed, sorted by y and then x."""
        if not len(self.signs):
            return self
        order = np.lexsort(self.points.T)
        points = self.points[order]
        first = np.flatnonzero(np.r_[True, (points[1:] != points[:-1]).any(1)])
        signs = np.add.reduceat(self.signs[order], first)
        return Corners(points[first[signs != 0]], signs[signs != 0])

    @property
    def corners(self) -> Corners:
        """Itself, so that it serves wherever only the corners of shapes are needed."""
        return self

    @property
    def area(self) -> int:
        """In nm²."""
        return int((self.points - self.points[:1]).prod(1) @ self.signs)

    def moved(self, by: np.ndarray) -> Corners:
        """A translated copy."""
        return Corners(self.points + by, self.signs)

    def minus(self, other: Corners) -> Corners:
        """The difference of the two sums."""
        return Corners.total([self, Corners(other.points, -other.signs)])

    def painted(self, low: np.ndarray, high: np.ndarray, *, clear: bool) -> Corners:
        """With a box added to the region, or taken from it."""
        box = np.array([low, (high[0], low[1]), high, (low[0], high[1])])
        old = Corners(np.clip(self.points, low, high), -self.signs)
        return Corners.total([self, old, Corners(box, np.array([1, -1, 1, -1]) * clear)])

    def clipped(self, low: ArrayLike, high: ArrayLike) -> Corners:
        """The part inside a box."""
        return Corners(np.clip(self.points, low, high), self.signs).cancelled()

    def crops(self, low: np.ndarray, high: np.ndarray) -> Iterator[Corners]:
        """The part inside each of many boxes, by halving the list: nearly linear in time."""
        part = self.clipped(low.min(0), high.max(0))
        if len(low) == 1:
            yield part
            return
        half = len(low) // 2
        yield from part.crops(low[:half], high[:half])
        yield from part.crops(low[half:], high[half:])

    def raster(self, origin: np.ndarray, size: int, stride: int = 1) -> np.ndarray:
        """The boolean image of a square at 1 nm, or of every ``stride``-th pixel of that."""
        size = -(-size // stride)
        points = np.clip(-((origin - self.points) // stride), 0, size)
        xs, ys = (np.union1d(points[:, axis], [0, size]) for axis in (0, 1))
        steps = np.zeros((len(ys), len(xs)), np.int64)
        np.add.at(steps, (ys.searchsorted(points[:, 1]), xs.searchsorted(points[:, 0])), self.signs)
        blocks = steps.cumsum(0).cumsum(1)[:-1, :-1] > 0
        return blocks.repeat(np.diff(xs), 1).repeat(np.diff(ys), 0)

    def coverage(self, origin: np.ndarray, cell: int, columns: int, rows: int) -> np.ndarray:
        """The share of each cell of a grid that the region covers."""
        points = np.clip(self.points - origin, 0, (cell * columns, cell * rows))
        (x, y), (right, up) = (part.T for part in np.divmod(points, cell))
        steps = np.zeros((rows + 2, columns + 2), np.int64)
        for row, height in ((y, cell - up), (y + 1, up)):
            for column, width in ((x, cell - right), (x + 1, right)):
                np.add.at(steps, (row, column), self.signs * height * width)
        return (steps.cumsum(0).cumsum(1)[:rows, :columns] / cell**2).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Shapes:
    """Loops that do not overlap: outlines run anticlockwise and holes clockwise.

    Edge ``i`` runs from vertex ``i`` to the next of its loop, and is horizontal where ``i`` is
    even. Build one with :meth:`from_polygons`, :meth:`from_boxes` or :meth:`from_corners`.
    """

    points: np.ndarray
    """(vertices, 2) integer x and y."""
    starts: np.ndarray
    """The first vertex of each loop, and then the number of vertices."""

    @staticmethod
    def from_polygons(polygons: Iterable[ArrayLike]) -> Shapes:
        """The union of Manhattan polygons with integer vertices, of either winding.

        Args:
            polygons: Each polygon's [vertices, 2] x and y, in nm.

        Returns:
            The merged shapes.
        """
        given = [gdstk.Polygon(np.asarray(polygon, float).tolist()) for polygon in polygons]
        parts = []
        for polygon in gdstk.boolean(given, [], "or", precision=1):
            points = np.rint(polygon.points).astype(np.int64)
            ahead = np.roll(points, -1, 0)
            flat = points[:, 1] == ahead[:, 1]
            winding = np.sign(((points - ahead)[flat, 0] * points[flat, 1]).sum())
            ends = np.concatenate([points[flat], ahead[flat]])
            parts.append(Corners(ends, winding * np.repeat([1, -1], flat.sum())))
        return Shapes.from_corners(Corners.total(parts))

    @staticmethod
    def from_boxes(boxes: ArrayLike) -> Shapes:
        """The union of rectangles, each given as left, bottom, right and top.

        Args:
            boxes: [n, 4] integers, in nm.

        Returns:
            The merged shapes.
        """
        return Shapes.from_polygons(np.reshape(boxes, (-1, 4))[:, [[0, 1], [2, 1], [2, 3], [0, 3]]])

    @staticmethod
    def from_corners(corners: Corners) -> Shapes:
        """Trace the loops. Polygons that touch only at a corner stay apart."""
        points, signs = corners.cancelled()
        source = np.repeat(np.arange(len(signs)), np.abs(signs))
        points, signs = points[source], np.sign(signs[source])
        second = np.diff(source, prepend=-1) == 0
        following = np.empty(len(signs), np.int64)
        upwards = np.lexsort((second * signs, points[:, 1], points[:, 0]))
        for order, leaving in ((np.arange(len(signs)), 1), (upwards, -1)):
            a, b = order[0::2], order[1::2]
            forwards = signs[a] == leaving
            following[np.where(forwards, a, b)] = np.where(forwards, b, a)
        ahead: list[int] = following.tolist()
        path, starts = [], [0]
        for vertex in np.flatnonzero(signs > 0).tolist():
            while ahead[vertex] >= 0:
                path.append(vertex)
                ahead[vertex], vertex = -1, ahead[vertex]
            if len(path) > starts[-1]:
                starts.append(len(path))
        return Shapes(points[path], np.array(starts))

    @staticmethod
    def join(parts: Sequence[Shapes]) -> Shapes:
        """Shapes that do not touch each other, with their loops kept in order."""
        lengths = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
        points = [np.zeros((0, 2), np.int64), *(part.points for part in parts)]
        return Shapes(np.concatenate(points), lengths.cumsum())

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def corners(self) -> Corners:
        """The signed corners."""
        return Corners(self.points, 1 - 2 * (np.arange(len(self.points)) % 2))

    @cached_property
    def loop(self) -> np.ndarray:
        """The loop of each vertex."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    @cached_property
    def after(self) -> np.ndarray:
        """The next vertex of each."""
        after = np.arange(len(self.points)) + 1
        after[self.starts[1:] - 1] = self.starts[:-1]
        return after

    @cached_property
    def before(self) -> np.ndarray:
        """The previous vertex of each."""
        return np.argsort(self.after)

    @property
    def lengths(self) -> np.ndarray:
        """The length of each edge."""
        return np.abs(self.points[self.after] - self.points).sum(1)

    @property
    def normals(self) -> np.ndarray:
        """(edges, 2) outward unit normals."""
        return np.sign(self.points[self.after] - self.points)[:, ::-1] * (1, -1)

    @property
    def turns(self) -> np.ndarray:
        """1 at a convex vertex and -1 at a concave one."""
        normals = self.normals
        return (normals[self.before] * normals[:, ::-1] * (1, -1)).sum(1)

    @property
    def areas(self) -> np.ndarray:
        """The area of each loop, negative for a hole."""
        local = self.points - self.points[self.starts[self.loop]]
        return np.bincount(self.loop, local.prod(1) * self.corners.signs, len(self))

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The lower left and upper right of everything."""
        return self.points.min(0), self.points.max(0)

    def loops(self) -> list[np.ndarray]:
        """The vertices of each loop."""
        return [self.points[a:b] for a, b in pairwise(self.starts)]

    def select(self, keep: np.ndarray) -> Shapes:
        """The loops where ``keep`` is true."""
        return Shapes(self.points[keep[self.loop]], np.r_[0, np.diff(self.starts)[keep].cumsum()])

    def moved(self, by: ArrayLike) -> Shapes:
        """A translated copy."""
        return Shapes(self.points + np.asarray(by), self.starts)

    def inclusive(self) -> Shapes:
        """With right and top edges 1 nm further out, as OpenILT rasterises polygons."""
        outwards = (self.normals + self.normals[self.before]) > 0
        return Shapes.from_corners(Corners(self.points + outwards, self.corners.signs))
