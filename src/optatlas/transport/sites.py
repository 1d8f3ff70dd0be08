"""A user's sites, which may repeat or weigh nothing, and the table of their potentials."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from optatlas.core.errors import listing
from optatlas.formats.points import PointFile, Points
from optatlas.formats.table_shapes import fold
from optatlas.formats.tables import write_table
from optatlas.transport.semidiscrete import Problem
from optatlas.transport.sources import as_points, shares
from optatlas.transport.sphere import GreatCircle

if TYPE_CHECKING:  # it loads numba, which reading a file does not need
    from optatlas.transport.quality import Quality

MAX_SITES = 500_000
SITES = PointFile("sites", MAX_SITES, "coordinates")


@dataclass(frozen=True)
class Merged:
    """Distinct sites of positive weight, in the order of their first rows."""

    sites: np.ndarray
    weights: np.ndarray
    first_rows: np.ndarray
    """[M]: each site's first row of positive weight."""
    site_of_row: np.ndarray
    """[n]; -1 for a row that weighs nothing."""
    row_shares: np.ndarray
    """[n]: the rows' weights, summing to 1."""

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Share each site's value [M] among its rows by their weights, as [n]."""
        return self.row_shares * (values / self.weights)[self.site_of_row]


def merge(points: ArrayLike, weights: ArrayLike | None = None, what: str = "sites") -> Merged:
    """Add up the weights of equal points, and leave out those of weight 0."""
    coordinates = as_points(points, what) + 0.0  # -0.0 is the same place as 0.0
    row_shares = shares(np.ones(len(coordinates)) if weights is None else weights, what)
    kept = np.flatnonzero(row_shares)
    _, first, group = np.unique(coordinates[kept], axis=0, return_index=True, return_inverse=True)
    site_of_row = np.full(len(coordinates), -1)
    site_of_row[kept] = np.argsort(np.argsort(first))[group.ravel()]
    first_rows, totals = kept[np.sort(first)], np.bincount(site_of_row[kept], row_shares[kept])
    return Merged(coordinates[first_rows], totals, first_rows, site_of_row, row_shares)


def describe(points: Points, merged: Merged) -> tuple[str, list[str]]:
    """How the file was read, and warnings about it."""
    lines = np.array(points.table.lines if points.table else range(1, len(merged.row_shares) + 1))
    weights = f"weights from '{points.weight_name}'" if points.weight_name else "equal weights"
    reading = (
        f"{len(merged.sites):,} sites, with coordinates {listing(points.names)} and {weights}."
    )
    warnings = []
    first = merged.first_rows[merged.site_of_row]
    repeats = np.flatnonzero((merged.site_of_row >= 0) & (first != np.arange(len(lines))))
    if len(repeats):
        pairs = listing(f"row {lines[i]} into row {lines[first[i]]}" for i in repeats)
        warnings.append(f"Duplicate sites were merged ({len(repeats)}), weights added: {pairs}.")
    if (weightless := merged.site_of_row < 0).any():
        warnings.append(f"Rows of weight 0 get no cell: {listing(lines[weightless])}.")
    return reading, warnings


def write_beside(
    path: Path, points: Points, added: Mapping[str, ArrayLike], rows: np.ndarray | None = None
) -> None:
    """Write the input's rows, or some ``rows``, with new columns.

    One of its own columns with such a name becomes input_*.
    """
    table, rows = points.table, np.arange(len(points.coordinates)) if rows is None else rows
    own = dict(zip(points.names, points.coordinates.T, strict=True))
    if points.weight_name and points.weights is not None:
        own[points.weight_name] = points.weights
    names, cells = (table.columns, [table.rows[r] for r in rows]) if table else (list(own), [])
    columns: list[list[object]] = [
        own[name][rows].tolist() if name in own else [row[i] for row in cells]
        for i, name in enumerate(names)
    ]
    columns += [np.asarray(values).tolist() for values in added.values()]
    taken = set(map(fold, added))
    header = [f"input_{name}" if fold(name) in taken else name for name in names]
    write_table(path, [*header, *added], zip(*columns, strict=True))


def write_potentials(
    path: Path,
    points: Points,
    problem: Problem,
    potentials: np.ndarray,
    quality: "Quality",
    more: Mapping[str, ArrayLike] | None = None,
) -> None:
    """One row for each of the input's, with ``more`` columns.

    Duplicates share a cell, in proportion to their weights.
    """
    merged = merge(points.coordinates, points.weights)
    site, has_cell = merged.site_of_row, merged.site_of_row >= 0
    # So low that the row loses to the site of least potential wherever the source has its mass.
    lowest = 0 if has_cell.all() else potentials.min() - 2 * problem.projection_radius()
    added: dict[str, ArrayLike] = {
        "site": np.where(has_cell, merged.first_rows[site], np.arange(len(site))) + 1,
        "share": merged.spread(problem.limits),
        "potential": np.where(has_cell, potentials[site], lowest),
        "achieved_share": merged.spread(quality.masses),
    }
    centroids = quality.centroids[site]
    if isinstance(problem.cost, GreatCircle):
        centroids = problem.cost.beside(centroids, points.coordinates)
    for name, column in zip(points.names, centroids.T, strict=True):
        added[f"centroid_{name}"] = np.where(has_cell, column, np.nan)
    write_beside(path, points, added | dict(more or {}))
