"""Cells in the plane as polygons: exact for p = 2, and traced for any other cost."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import Delaunay

from optatlas.core.files import jsonable, write_text
from optatlas.transport.bans import Banning
from optatlas.transport.cells import paired_costs
from optatlas.transport.laguerre.diagram import Diagram
from optatlas.transport.semidiscrete import Problem
from optatlas.transport.sources import Samples
from optatlas.transport.sphere import GreatCircle

Polygon = list[np.ndarray]
"""An anticlockwise ring of [k, 2] corners, then its clockwise holes."""
MAX_TRACED, MAX_SEEDS, GRID, ROUNDS, BISECTIONS = 5000, 20_000, 49, 6, 14


def extent_of(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """The corners of the part of the plane that is drawn."""
    source = problem.source
    if isinstance(source, Samples):
        every = np.vstack([source.points, problem.sites])
        margin = 0.03 * np.ptp(every, axis=0).max()
        low, high = every.min(axis=0) - margin, every.max(axis=0) + margin
        if isinstance(problem.cost, GreatCircle):
            most = np.full(2, 180.0 if np.abs(every).max() <= 180 else 360.0)
            most[problem.cost.latitude] = 90
            return np.maximum(low, -most), np.minimum(high, most)
        return low, high
    if source.bounds:
        return source.bounds
    low, high = np.quantile(source.draw(2**16, np.random.default_rng(0)), [0.005, 0.995], axis=0)
    return low, high


def owners(problem: Problem, points: np.ndarray, potentials: np.ndarray) -> np.ndarray:
    """The site of each of [n, d] points, or -1 where all are banned."""
    if not isinstance(problem.cost, Banning):
        return problem.cells().assign(points, potentials)
    sites, scores = problem.cells().shortlist(points, potentials, 1)
    return np.where(np.isfinite(scores), sites, -1)[:, 0]


def outlines(problem: Problem, potentials: np.ndarray) -> list[list[Polygon]]:
    """Each site's polygons, which together tile the problem's extent."""
    low, high = extent_of(problem)
    if problem.cost == 2:
        rings = Diagram(problem.sites, low, high).outlines(potentials)
        # Rounding leaves edges of no length where four cells meet.
        tiny = 1e-12 * np.abs([low, high]).max()
        rings = [r[np.abs(r - np.roll(r, 1, axis=0)).max(axis=1) > tiny] for r in rings]
        return [[[ring]] if len(ring) > 2 else [] for ring in rings]
    mesh, labels = _mesh(problem, potentials, low, high)
    found: list[list[np.ndarray]] = [[] for _ in range(problem.count)]
    places, following = _borders(problem, potentials, mesh, labels, low)
    while following:
        (site, first), node = following.popitem()
        ring = [first]
        while node != first:
            ring.append(node)
            node = following.pop((site, node))
        found[site].append(places[ring])
    return [_nest(rings) for rings in found]


def write_geojson(
    path: Path, cells: list[list[Polygon]], columns: Mapping[str, Sequence[Any]], *, swap: bool
) -> None:
    """One feature a site, with ``columns`` as properties. ``swap`` puts the second axis first."""
    features = []
    for polygons, values in zip(cells, zip(*jsonable(columns).values(), strict=True), strict=True):
        way = slice(None, None, -1 if swap else 1)  # a mirror also turns a ring around
        parts = [[np.vstack([r, r[:1]])[way, way].tolist() for r in rings] for rings in polygons]
        kind, corners = ("Polygon", parts[0]) if len(parts) == 1 else ("MultiPolygon", parts)
        geometry = {"type": kind, "coordinates": corners} if parts else None
        properties = dict(zip(columns, values, strict=True))
        features.append({"type": "Feature", "properties": properties, "geometry": geometry})
    collection = {"type": "FeatureCollection", "features": features}
    write_text(path, json.dumps(collection, ensure_ascii=False, separators=(",", ":")) + "\n")


def _mesh(
    problem: Problem, potentials: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[Delaunay, np.ndarray]:
    """Triangles, measured from ``low``, that are finest along borders, and their corners' sites."""
    grid = np.stack(np.meshgrid(*np.linspace(low, high, GRID).T), axis=-1).reshape(-1, 2)
    seeds = [problem.sites]
    if isinstance(source := problem.source, Samples):
        seeds.append(source.points[:: -(-len(source.points) // MAX_SEEDS)])
    inner = np.unique(np.vstack(seeds), axis=0)
    new = np.vstack([grid, inner[((inner > low) & (inner < high)).all(axis=1)]])
    points, labels, fineness = new[:0], np.zeros(0, int), np.clip(4000 / problem.count, 2, 24)
    for _ in range(ROUNDS):
        points, labels = np.vstack([points, new]), np.r_[labels, owners(problem, new, potentials)]
        mesh = Delaunay(points - low)
        a, b = mesh.simplices, np.roll(mesh.simplices, -1, axis=1)
        sides, mixed = points[b] - points[a], labels[a] != labels[b]
        areas = np.abs(sides[:, 0, 0] * sides[:, 1, 1] - sides[:, 0, 1] * sides[:, 1, 0]) / 6
        widths = np.sqrt(np.bincount(labels[a].ravel() + 1, np.repeat(areas, 3)))[labels + 1]
        longest = np.minimum(widths[a], widths[b]) / fineness
        longest[mixed.all(axis=1)] /= 4  # where three cells meet
        split = mixed & (np.linalg.norm(sides, axis=2) > longest)
        if not len(new := np.unique((points[a[split]] + points[b[split]]) / 2, axis=0)):
            break
    return mesh, labels


def _borders(
    problem: Problem, potentials: np.ndarray, mesh: Delaunay, labels: np.ndarray, low: np.ndarray
) -> tuple[np.ndarray, dict[tuple[int, int], int]]:
    """Nodes, and for each site and node of its border the next one, with the cell on the left."""
    points, count = mesh.points + low, len(labels)
    a = mesh.simplices.astype(np.int64)
    b = np.roll(a, -1, axis=1)
    mixed = labels[a] != labels[b]
    keys = np.where(labels[a] > labels[b], a * count + b, b * count + a)
    edges, crossing = np.unique(keys[mixed], return_inverse=True)
    near, far = np.divmod(edges, count)

    def score(x: np.ndarray, site: np.ndarray) -> np.ndarray:
        costs = paired_costs(x, problem.sites[site], problem.cost) - potentials[site]
        return np.where(site < 0, np.inf, costs)

    inside, outside = points[near], points[far]
    for _ in range(BISECTIONS if len(edges) else 0):
        middle = (inside + outside) / 2
        wins = (score(middle, labels[near]) < score(middle, labels[far]))[:, None]
        inside, outside = np.where(wins, middle, inside), np.where(wins, outside, middle)
    places, node = np.vstack([points, (inside + outside) / 2]), np.zeros_like(a)
    node[mixed] = count + crossing
    triple = mixed.all(axis=1)
    hubs = np.repeat(len(places) + np.arange(triple.sum()), 3)
    double, rim = mixed & ~triple[:, None], np.roll(mesh.neighbors, 1, axis=1) < 0
    steps = [  # the corner whose cell it borders, from, to
        (a[double], node[double], node[double].reshape(-1, 2)[:, ::-1].ravel()),
        (a[triple].ravel(), node[triple].ravel(), hubs),
        (b[triple].ravel(), hubs, node[triple].ravel()),
        (a[rim], a[rim], np.where(mixed, node, b)[rim]),
        (b[rim & mixed], node[rim & mixed], b[rim & mixed]),
    ]
    corner, start, end = np.hstack(steps)
    listed = np.column_stack([labels[corner], start, end])[labels[corner] >= 0].tolist()
    following = {(site, one): other for site, one, other in listed}
    return np.vstack([places, places[node[triple]].mean(axis=1)]), following


def _nest(rings: list[np.ndarray]) -> list[Polygon]:
    """Put each hole in the smallest outer ring that holds it."""
    sized = sorted(((_area(ring), ring) for ring in rings), key=lambda pair: pair[0])
    polygons = [[ring] for area, ring in sized if area > 0]
    for hole in (ring for area, ring in sized if area < 0):
        next((p for p in polygons if _holds(p[0], hole[0])), []).append(hole)
    return polygons[::-1]


def _area(ring: np.ndarray) -> float:
    x, y = (ring - ring[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def _holds(ring: np.ndarray, point: np.ndarray) -> bool:
    angles = np.arctan2(*(np.vstack([ring, ring[:1]]) - point).T)
    return bool(abs(np.diff(np.unwrap(angles)).sum()) > np.pi)
