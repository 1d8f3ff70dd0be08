"""Slanted edges: a staircase for the mask to start from, and the true edge to score against."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import gdstk
import numpy as np
from scipy.spatial import cKDTree

from optatlas.core.errors import InputError
from optatlas.lithography.segments import ranks
from optatlas.lithography.shapes import Shapes

STAIR = 20
MAX_SLANTED_NM = 5_000_000
_ON_EDGE = 1.5  # nm: how far the 1 nm raster of an edge can lie from it


@dataclass(frozen=True, eq=False)
class Slanted:
    """What a staircase stands for."""

    exact: Shapes
    """All the shapes, as the 1 nm pixels whose centres lie inside their true edges."""
    edges: np.ndarray
    """(edges, 2, 2) starts and ends of the slanted ones, with the inside on their left."""

    def moved(self, by: np.ndarray) -> Slanted:
        """A translated copy."""
        return Slanted(self.exact.moved(by), self.edges + by)

    def sites(self, pitch: int) -> tuple[np.ndarray, np.ndarray]:
        """Evenly spread pixels on the slanted edges, and their outward unit normals."""
        steps = self.edges[:, 1] - self.edges[:, 0]
        lengths = np.hypot(*steps.T)
        counts = np.maximum(lengths // pitch - 1, 1).astype(np.int64)
        edge, place = ranks(counts)
        points = self.edges[edge, 0] + steps[edge] * ((place + 1) / (counts[edge] + 1))[:, None]
        normals = (steps[:, ::-1] * (1, -1) / lengths[:, None])[edge]
        return np.rint(points - 0.5).astype(np.int64), normals

    def touches(self, points: np.ndarray) -> np.ndarray:
        """Whether each point lies on a slanted edge."""
        return cKDTree(self.sites(1)[0] + 0.5).query(points)[0] <= _ON_EDGE


def staircase(polygons: Sequence[np.ndarray], step: int = STAIR) -> tuple[Shapes, Slanted | None]:
    """The union of polygons with whole vertices, where each slanted edge that is left becomes
    steps of at least ``step`` nm that straddle it."""
    if not slanted_length(polygons):
        return Shapes.from_polygons(polygons), None
    loops, edges = [], []
    given = [gdstk.Polygon(polygon.tolist()) for polygon in polygons]
    for merged in gdstk.boolean(given, [], "or", precision=1):
        loop = np.rint(merged.points).astype(np.int64)
        x, y = (loop - loop[0]).T
        loops.append(loop if x @ np.roll(y, -1) > y @ np.roll(x, -1) else loop[::-1])
        pairs = np.stack([loops[-1], np.roll(loops[-1], -1, 0)], 1)
        edges.append(pairs[(pairs[:, 0] != pairs[:, 1]).all(1)])
    if (length := slanted_length(loops)) > MAX_SLANTED_NM:
        raise InputError(
            f"has {length / 1e6:,.1f} mm of slanted edges, over the limit of "
            f"{MAX_SLANTED_NM / 1e6:g} mm; correct one cell or region at a time"
        )
    coarse, exact = (Shapes.from_polygons(_stepped(p, size) for p in loops) for size in (step, 1))
    return coarse, Slanted(exact, np.concatenate(edges)) if length else None


def slanted_length(polygons: Sequence[np.ndarray]) -> float:
    """The total length of the edges that are neither horizontal nor vertical."""
    if not polygons:
        return 0.0
    points, ends = np.concatenate(polygons), np.cumsum([len(polygon) for polygon in polygons])
    ahead = np.arange(len(points)) + 1
    ahead[ends - 1] = np.r_[0, ends[:-1]]
    steps = points[ahead] - points
    return float(np.hypot(*steps[steps.all(1)].T).sum())


def _stepped(loop: np.ndarray, size: int) -> np.ndarray:
    """Each edge starts and ends along its longer axis, and rises where the true one is half up."""
    steps = np.roll(loop, -1, 0) - loop
    rise = np.abs(steps).min(1)
    counts = np.where(rise > 0, np.maximum(rise // size, 1), 0)
    edge, place = ranks(2 * counts + 1)
    count = np.maximum(counts[edge], 1)
    run = np.where(place > 0, ((place + 1) // 2 - 0.5) / count, 0)
    longer = np.abs(steps[edge]).argmax(1)[:, None] == (0, 1)
    shares = np.where(longer, run[:, None], (place // 2 / count)[:, None])
    return loop[edge] + np.rint(shares * steps[edge])
