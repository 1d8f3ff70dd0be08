"""What a mask costs to write: rule violations and shots."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from optatlas.lithography.segments import near_pairs
from optatlas.lithography.settings import MaskRules
from optatlas.lithography.shapes import Shapes


class Faults(NamedTuple):
    """Violations of the mask rules, one to a row."""

    kinds: np.ndarray
    """width, space, corner, keep-out, jog or area."""
    places: np.ndarray
    sizes: np.ndarray
    """The distance, length or area that is too small."""
    limits: np.ndarray
    edges: np.ndarray
    """(faults, 2): the opposed edges; the short edge twice; or an edge of the small loop twice."""


def facing_edges(shapes: Shapes, reach: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of opposed edges within ``reach``: the midpoint between them, their distance, and
    whether it is a space and not a width."""
    return _facing(shapes, reach)[:3]


def _facing(
    shapes: Shapes, reach: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Also whether only their corners face each other, and the (pairs, 2) edges."""
    starts, ends, normals = shapes.points, shapes.points[shapes.after], shapes.normals
    a, b = near_pairs(starts, ends, reach)
    opposed = (normals[a] == -normals[b]).all(1)
    a, b = a[opposed], b[opposed]
    low, high = np.minimum(starts, ends), np.maximum(starts, ends)
    near, far = np.minimum(high[a], high[b]), np.maximum(low[a], low[b])
    distance = np.hypot(*np.maximum(far - near, 0).T)
    space = ((starts[b] - starts[a]) * normals[a]).sum(1) >= 0
    return (near + far) / 2, distance, space, (far >= near).all(1), np.stack([a, b], 1)


def rule_violations(shapes: Shapes, rules: MaskRules) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs of :func:`facing_edges` that break the rules of width and space."""
    places, distance, space = facing_edges(shapes, max(rules.width, rules.space))
    broken = distance < np.where(space, rules.space, rules.width)
    return places[broken], distance[broken], space[broken]


def find_faults(shapes: Shapes, rules: MaskRules, main_loops: int | None = None) -> Faults:
    """Every violation of every rule. The loops after ``main_loops`` are assist features."""
    places, distance, space, diagonal, pairs = _facing(shapes, rules.reach)
    assist = shapes.loop[pairs] >= (len(shapes) if main_loops is None else main_loops)
    limits = np.stack(
        [
            ~space * rules.width,
            space * rules.space,
            diagonal * rules.corner,
            (assist[:, 0] != assist[:, 1]) * rules.keep_out,
        ]
    )
    broken = np.flatnonzero(distance < limits.max(0))
    kinds = np.array(["width", "space", "corner", "keep-out"])[(distance < limits).argmax(0)]
    found = [[column[broken] for column in (kinds, places, distance, limits.max(0), pairs)]]
    for kind, limit in (("jog", rules.jog), ("area", rules.area)):
        if limit:
            sizes = shapes.lengths if kind == "jog" else np.abs(shapes.areas)
            small = np.flatnonzero(sizes < limit)
            edges = small if kind == "jog" else shapes.starts[small]
            middles = (shapes.points[edges] + shapes.points[shapes.after[edges]]) / 2
            names, bounds = np.full(len(small), kind), np.full(len(small), limit)
            found.append([names, middles, sizes[small], bounds, np.stack([edges, edges], 1)])
    return Faults(*map(np.concatenate, zip(*found, strict=True)))


def smallest_pitch(shapes: Shapes, reach: int) -> float:
    """The least line plus neighbouring space under ``reach``, or infinity where there is none.

    Edges that face the same way, across the edge that faces back, are one pitch apart.
    """
    starts, ends, normals = shapes.points, shapes.points[shapes.after], shapes.normals
    a, b = near_pairs(starts, ends, reach)
    low, high = np.minimum(starts, ends), np.maximum(starts, ends)
    shared = (np.minimum(high[a], high[b]) - np.maximum(low[a], low[b])).max(1)
    pitch = np.abs(((starts[b] - starts[a]) * normals[a]).sum(1))
    return float(
        pitch[(normals[a] == normals[b]).all(1) & (shared > 0)].astype(float).min(initial=np.inf)
    )


def count_shots(shapes: Shapes) -> int:
    """The fewest rectangles that partition the shapes.

    Every concave corner needs a cut, and a chord between two of them serves both. The most
    chords that do not meet follow from a bipartite matching.
    """
    concave = shapes.turns < 0
    flat, upright = (_chords(shapes, concave, axis) for axis in (0, 1))
    chords = np.concatenate([flat, upright])
    a, b = near_pairs(shapes.points[chords[:, 0]], shapes.points[chords[:, 1]], 0)
    meet = (a < len(flat)) & (b >= len(flat))
    graph = csr_array(
        (np.ones(meet.sum()), (a[meet], b[meet] - len(flat))), (len(flat) + 1, len(upright) + 1)
    )
    disjoint = len(chords) - (maximum_bipartite_matching(graph) >= 0).sum()
    return int(concave.sum() - disjoint + np.sign(shapes.areas).sum())


def _chords(shapes: Shapes, concave: np.ndarray, axis: int) -> np.ndarray:
    """(chords, 2) pairs of concave vertices that see each other along ``axis``."""
    points = shapes.points
    order = np.lexsort((points[:, axis], points[:, 1 - axis]))
    a, b = order[1:-1:2], order[2::2]  # the other neighbours in this order are joined by edges
    aligned = concave[a] & concave[b] & (points[a, 1 - axis] == points[b, 1 - axis])
    a, b = a[aligned], b[aligned]
    across = np.arange(1 - axis, len(points), 2)
    starts, ends = points[np.r_[a, across]], points[np.r_[b, shapes.after[across]]]
    chord, edge = near_pairs(starts, ends, 0)
    touched = np.bincount(chord[(chord < len(a)) & (edge >= len(a))], minlength=len(a))
    return np.stack([a, b], 1)[touched == 2]  # only the edges at its own two ends
