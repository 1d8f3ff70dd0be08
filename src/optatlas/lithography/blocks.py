"""Splitting a large layout into blocks that are corrected apart, and the seams between them.

A block is corrected with a margin that is then cut off. Around each corner where blocks meet, a
cross reaches to the middle of each: it joins their masks and heals its four arms. Crosses cover
the layout as blocks do, so together they are the mask.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from optatlas.lithography.layout import Layout, inner_halo
from optatlas.lithography.legalise import Layers, mend
from optatlas.lithography.periods import find_period
from optatlas.lithography.pieces import FAR, Piece, cut_pieces
from optatlas.lithography.settings import MaskRules
from optatlas.lithography.shapes import Corners

Cell = tuple[int, int]
_MARGIN = 256  # the least that is corrected beyond a block, in nm
_WORTH_IT = 0.7  # blocks that follow a period must save this much work


@dataclass(frozen=True, eq=False)
class Grid:
    """Boxes between cuts. The outer ones have no end."""

    cuts: tuple[np.ndarray, np.ndarray]
    """Their x and their y."""

    @property
    def crosses(self) -> Grid:
        """The grid whose box (i, j) lies around cut i of x and cut j of y."""
        x, y = ((cuts[1:] + cuts[:-1]) // 2 for cuts in self.cuts)
        return Grid((x, y))

    @property
    def axes(self) -> list[int]:
        """Those along which there are cuts."""
        return [axis for axis, cuts in enumerate(self.cuts) if len(cuts)]

    def boxes(self, cells: list[Cell]) -> np.ndarray:
        """(cells, 2, 2) lower left and upper right corners."""
        index = np.reshape(cells, (-1, 1, 2)) + np.arange(2)[:, None]
        return np.stack([np.r_[-FAR, c, FAR][index[..., n]] for n, c in enumerate(self.cuts)], -1)

    def corners(self, cells: list[Cell], back: int = 0) -> np.ndarray:
        """Where the cuts of these numbers, less ``back``, meet; 0 along an axis with none."""
        index = np.maximum(np.reshape(cells, (-1, 2)) - back, 0)
        return np.stack([np.r_[c, 0][index[:, n]] for n, c in enumerate(self.cuts)], -1)

    def meeting(self, boxes: np.ndarray, margin: int = 0) -> list[Cell]:
        """The boxes of this grid that come within ``margin`` of any of those, row by row."""
        spans = [
            (
                c.searchsorted(boxes[:, 0, n] - margin, "right"),
                c.searchsorted(boxes[:, 1, n] + margin),
            )
            for n, c in enumerate(self.cuts)
        ]
        found: set[Cell] = set()
        for left, right, bottom, top in np.unique(np.concatenate(spans).T, axis=0).tolist():
            found.update(product(range(left, right + 1), range(bottom, top + 1)))
        return sorted(found, key=lambda cell: cell[::-1])


class Placed(NamedTuple):
    """Where the piece with this key has its origin."""

    key: str
    x: int
    y: int


class Cross(NamedTuple):
    """The work around one corner."""

    piece: str
    """The key of its part of the layout."""
    blocks: tuple[Placed, ...]
    """The blocks that it sees, in its own coordinates."""


@dataclass(frozen=True, eq=False)
class Split:
    """A layout as blocks and crosses."""

    grid: Grid
    pieces: dict[str, Piece]
    """The distinct pieces of both kinds."""
    blocks: dict[Cell, Placed]
    crosses: dict[Cell, Cross]

    @property
    def work(self) -> float:
        """The area of the distinct blocks with their surroundings, in nm²."""
        targets = (self.pieces[key].target for key in {block.key for block in self.blocks.values()})
        return sum(float(np.ptp(target.points, axis=0).prod()) for target in targets)


def split_layout(layout: Layout, side: int) -> Split | None:
    """Blocks of about ``side`` nm, or smaller ones that repeat; None if one block would do.

    Plain cuts lie at multiples of ``side``, so an edit moves none of them.
    """
    (low, high), edge = layout.target.bounds, layout.window // 2
    plain, periodic = [], []
    for axis in (0, 1):
        first, last = int(low[axis]) + edge, int(high[axis]) - edge
        plain.append(np.arange(-(-first // side) * side, last + 1, side))
        periodic.append(plain[-1])
        if period := find_period(layout.target, axis):
            # Whole periods, enough that a cross sees only its own four blocks, or equal parts of
            # a period that is too long.
            span = period * -(-2 * _cross_context(layout) // period)
            parts = max(min(-(-span // side), span // layout.window), 1)
            cuts = first + np.arange((last - first) * parts // span + 1) * span // parts
            periodic[-1] = cuts
    best = _blocks(layout, Grid((plain[0], plain[1])))
    if any(a is not b for a, b in zip(plain, periodic, strict=True)):
        other = _blocks(layout, Grid((periodic[0], periodic[1])))
        best = other if other.work < _WORTH_IT * best.work else best
    if not best.grid.axes:
        return None
    _add_crosses(layout, best)
    return best


def _cross_context(layout: Layout) -> int:
    return 3 * layout.window // 8


def _blocks(layout: Layout, grid: Grid) -> Split:
    cells = grid.meeting(layout.origins[:, None] + np.array([[0], [layout.window]]))
    split, anchors = Split(grid, {}, {}, {}), grid.corners(cells, back=1)
    pieces = cut_pieces(layout, grid.boxes(cells), anchors)
    for cell, anchor, piece in zip(cells, anchors.tolist(), pieces, strict=True):
        if len(piece.target.clipped(*piece.grown(_MARGIN)).signs):
            split.pieces.setdefault(piece.key, piece)
            split.blocks[cell] = Placed(piece.key, *anchor)
    return split


def _add_crosses(layout: Layout, split: Split) -> None:
    grid = split.grid
    cells = grid.crosses.meeting(grid.boxes(list(split.blocks)))
    boxes, anchors = grid.crosses.boxes(cells), grid.corners(cells)
    pieces = cut_pieces(layout, boxes, anchors)
    for cell, box, (x, y), piece in zip(cells, boxes, anchors.tolist(), pieces, strict=True):
        seen = map(split.blocks.get, grid.meeting(box[None], _cross_context(layout)))
        split.pieces.setdefault(piece.key, piece)
        placed = tuple(Placed(block.key, block.x - x, block.y - y) for block in seen if block)
        split.crosses[cell] = Cross(piece.key, placed)


def block_layout(piece: Piece, window: int, *, fast: bool) -> Layout:
    """The windows in which a block and its margin are corrected."""
    halo = inner_halo(window, fast=fast)
    core, anchor = window - 2 * halo, piece.target.points.min(0) - _MARGIN // 2
    for axis, (low, high) in enumerate(piece.box.T.tolist()):
        if low > -FAR and high < FAR:
            anchor[axis] = -_MARGIN - (low - high - 2 * _MARGIN) % core // 2
        elif low > -FAR or high < FAR:
            anchor[axis] = -halo if low > -FAR else halo
    return piece.layout(window, halo, anchor, _MARGIN)


def assembled(placed: Iterable[Placed], masks: Mapping[str, Layers]) -> Layers:
    """Masks that lie side by side, as one."""
    moved = [[layer.moved(np.array([x, y])) for layer in masks[key]] for key, x, y in placed]
    return Corners.total(pair[0] for pair in moved), Corners.total(pair[1] for pair in moved)


def join_crosses(grid: Grid, cells: list[Cell], layers: Layers, rules: MaskRules) -> Layers:
    """Mend the spots where a seam passes from one cross to the next, which neither may edit."""
    lows, centres = grid.crosses.boxes(cells)[:, 0], grid.corners(cells)
    spots = []
    for axis in (0, 1):
        if len(grid.cuts[1 - axis]):
            spots.append(np.where(np.arange(2) == axis, lows, centres)[lows[:, axis] > -FAR])
    return mend(layers, rules, np.concatenate(spots), joins=True)


def finished_pieces(
    layout: Layout, grid: Grid, crosses: list[Cell], mask: Layers
) -> Iterator[tuple[Placed, Piece]]:
    """The blocks again, now with their mask, to be scored and written."""
    cells = grid.meeting(grid.crosses.boxes(crosses))
    anchors = grid.corners(cells, back=1)
    pieces = cut_pieces(layout, grid.boxes(cells), anchors, mask)
    for anchor, piece in zip(anchors.tolist(), pieces, strict=True):
        if len(piece.target.signs) + len(piece.main.signs) + len(piece.assists.signs):
            yield Placed(piece.key, *anchor), piece
