"""A box of a layout with its surroundings, in coordinates of its own. Equal pieces have one key."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from optatlas.lithography.layout import Layout, windows_on
from optatlas.lithography.shapes import Corners, Shapes
from optatlas.lithography.slants import Slanted

FAR = 2**40
"""The side of a box that has no neighbour there."""


@dataclass(frozen=True, eq=False)
class Piece:
    """All that one job needs of a layout."""

    box: np.ndarray
    """The lower left and upper right of what it answers for."""
    slants: np.ndarray
    """(edges, 2, 2) slanted edges that reach into it."""
    target: Corners
    exact: Corners
    """The true shapes, where there are slanted edges."""
    main: Corners
    assists: Corners

    @property
    def _arrays(self) -> list[np.ndarray]:
        return [self.box, self.slants, *self.target, *self.exact, *self.main, *self.assists]

    @cached_property
    def key(self) -> str:
        """A hash of its content."""
        parts = (b"%d:%b" % (len(array), array.astype("<i8").tobytes()) for array in self._arrays)
        return hashlib.sha256(b"".join(parts)).hexdigest()[:16]

    def save(self, folder: Path) -> None:
        """Write it under its key."""
        np.savez(folder / f"{self.key}.npz", *self._arrays)

    @staticmethod
    def load(folder: Path, key: str) -> Piece:
        """The inverse of :meth:`save`."""
        with np.load(folder / f"{key}.npz") as stored:
            box, slants, *rest = stored.values()
        return Piece(box, slants, *map(Corners, rest[::2], rest[1::2]))

    def grown(self, by: int) -> np.ndarray:
        """The box with each side moved outwards."""
        return self.box + np.array([[-by], [by]])

    def layout(self, window: int, halo: int, anchor: np.ndarray, margin: int = 0) -> Layout:
        """With the cores of a grid through ``anchor`` that come within ``margin`` of the box."""
        target = Shapes.from_corners(self.target)
        slanted = (
            Slanted(Shapes.from_corners(self.exact), self.slants) if self.slants.size else None
        )
        origins = windows_on([self.target, self.main, self.assists], anchor, window, halo)
        near = (origins + halo < self.box[1] + margin) & (
            origins + window - halo > self.box[0] - margin
        )
        return Layout(target, target, origins[near.all(1)], window, halo, slanted)


def cut_pieces(
    layout: Layout, boxes: np.ndarray, anchors: np.ndarray, mask: Sequence[Corners] = ()
) -> Iterator[Piece]:
    """The piece in each box, with half a window around it, and its anchor as the origin."""
    nothing, slanted = Corners.total([]), layout.slanted
    lows, highs = boxes[:, 0] - layout.window // 2, boxes[:, 1] + layout.window // 2
    layers = [layout.target, slanted.exact if slanted else nothing, *(mask or [nothing] * 2)]
    crops = [layer.corners.crops(lows, highs) for layer in layers]
    edges = slanted.edges if slanted else np.zeros((0, 2, 2), np.int64)
    for box, anchor, low, high, *parts in zip(boxes, anchors, lows, highs, *crops, strict=True):
        slants = edges[((edges.max(1) > low) & (edges.min(1) < high)).all(1)] - anchor
        slants = np.unique(slants, axis=0) if len(slants) else slants
        own = np.where(np.abs(box) == FAR, box, box - anchor)
        piece = Piece(own, slants, *(part.moved(-anchor) for part in parts))
        yield piece if len(slants) else replace(piece, exact=nothing)
