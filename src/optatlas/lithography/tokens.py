"""Edges cut into pieces that move along their normals."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from optatlas.lithography.segments import near_pairs, ranks
from optatlas.lithography.shapes import Corners, Shapes

_CORNER_PIECE, _ALIGN_REACH = 30, 200


@dataclass(frozen=True, eq=False)
class Tokens:
    """An outline whose edges are pieces and, between collinear pieces, jogs of zero length.

    Each edge lies on a line, and ends on the lines of its two neighbours. So the vertices are
    linear in the offsets, one an edge, and every choice of offsets is Manhattan.
    """

    outline: Shapes
    main_loops: int | None = None
    """The loops after these are assist features."""

    @property
    def lines(self) -> np.ndarray:
        """The y of each horizontal edge and the x of each vertical one, at rest."""
        edges = np.arange(len(self.outline.points))
        return self.outline.points[edges, 1 - edges % 2]

    @property
    def outwards(self) -> np.ndarray:
        """Which way a positive offset moves each line; 0 for a jog, which stays."""
        return self.outline.normals.sum(1)

    @property
    def vertex_lines(self) -> np.ndarray:
        """(vertices, 2): the lines that give each vertex its x and y."""
        own, before = np.arange(len(self.outline.points)), self.outline.before
        return np.where(own[:, None] % 2 == (1, 0), own[:, None], before[:, None])

    @property
    def middles(self) -> np.ndarray:
        """(edges, 2) midpoints at rest, rounded down."""
        return (self.outline.points + self.outline.points[self.outline.after]) // 2

    def shapes(self, offsets: np.ndarray, loops: np.ndarray | None = None) -> Shapes:
        """The mask at these offsets, rounded to 1 nm; perhaps only the flagged ``loops``."""
        lines = self.lines + self.outwards * np.rint(offsets).astype(np.int64)
        moved = Shapes(lines[self.vertex_lines], self.outline.starts)
        return Shapes.from_corners((moved if loops is None else moved.select(loops)).corners)

    def beside(self, whole: Shapes) -> Tokens:
        """With assist features at the end, each of whose edges is one piece."""
        return Tokens(Shapes.join([self.outline, whole]), len(self.outline))


def tokenise(shapes: Shapes, piece: int = 60, *, aligned: bool = False, rule: int = 20) -> Tokens:
    """Cut each edge into equal pieces of about ``piece`` nm.

    With ``aligned``, edges are first cut near their corners and opposite the corners of nearby
    parallel edges, wherever that leaves no piece under ``rule``.
    """
    lengths = shapes.lengths
    edge, start = np.arange(len(lengths)), np.zeros_like(lengths)
    if aligned:
        edge, start = _aligned_cuts(shapes, rule)
    last = np.diff(edge, append=-1) != 0
    spans = np.where(last, lengths[edge], np.roll(start, -1)) - start
    counts = np.maximum(np.rint(spans / piece), 1).astype(np.int64)
    span, place = ranks(counts)
    edge, along = edge[span], start[span] + spans[span] * place // counts[span]
    copies = 1 + (along > 0)  # a cut is the two ends of a jog
    edge, along = edge.repeat(copies), along.repeat(copies)
    heading = np.sign(shapes.points[shapes.after] - shapes.points)
    points = shapes.points[edge] + along[:, None] * heading[edge]
    return Tokens(Shapes(points, edge.searchsorted(shapes.starts)))


def _aligned_cuts(shapes: Shapes, rule: int) -> tuple[np.ndarray, np.ndarray]:
    """The edge of each span, and how far along that edge it starts."""
    starts, ends, lengths = shapes.points, shapes.points[shapes.after], shapes.lengths.tolist()
    heading = np.sign(ends - starts)
    a, b = near_pairs(starts, ends, _ALIGN_REACH)
    parallel = a % 2 == b % 2
    own, other = np.r_[a[parallel], b[parallel]], np.r_[b[parallel], a[parallel]]
    wishes = [[_CORNER_PIECE, length - _CORNER_PIECE] for length in lengths]
    for corner in (starts[other], ends[other]):
        along = ((corner - starts[own]) * heading[own]).sum(1)
        for edge, cut in zip(own.tolist(), along.tolist(), strict=True):
            wishes[edge].append(cut)
    spans = []
    for edge, length in enumerate(lengths):
        cuts = [0]
        for cut in wishes[edge]:
            if 0 < cut <= length - rule and all(abs(cut - made) >= rule for made in cuts):
                cuts.append(cut)
        spans += [(edge, cut) for cut in sorted(cuts)]
    return np.array(spans)[:, 0], np.array(spans)[:, 1]


def window_vertices(tokens: Tokens, origins: np.ndarray, window: int, reach: int) -> list[Corners]:
    """For each window, the signed pairs of lines that shape it at any offsets up to ``reach``.

    Lines are ranked by position, so that cropping can fold all those beyond the window into one.
    """
    lines, pairs = tokens.lines, tokens.vertex_lines
    order = np.argsort(lines, kind="stable")
    low = np.maximum(lines[order].searchsorted(origins - reach) - 1, 0)
    high = np.minimum(lines[order].searchsorted(origins + window + reach), len(lines) - 1)
    ranked = Corners(np.argsort(order)[pairs], tokens.outline.corners.signs)
    return [Corners(order[part.points], part.signs) for part in ranked.crops(low, high)]
