"""The tables that a case hands back: one row a site, and one row a customer."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from optatlas.formats.points import Points
from optatlas.transport.cells import paired_costs
from optatlas.transport.semidiscrete import Problem
from optatlas.transport.simplex import DUST, overlaps
from optatlas.transport.sites import Merged, write_beside
from optatlas.transport.source_files import Customers
from optatlas.transport.sphere import GreatCircle


def plan_by_row(plan: sparse.coo_array, problem: Problem, merged: Merged) -> sparse.coo_array:
    """A plan to the merged sites [n, M] as one to the file's rows. Duplicates fill in turn."""
    shared = np.flatnonzero(np.bincount(merged.site_of_row + 1)[1:] > 1)
    alone, columns = ~np.isin(plan.col, shared), plan.tocsc()
    parts = [(plan.row[alone], merged.first_rows[plan.col[alone]], plan.data[alone])]
    for site in shared[np.diff(columns.indptr)[shared] > 0]:
        rows, own = np.flatnonzero(merged.site_of_row == site), columns[:, [site]]
        limits = merged.row_shares[rows] * problem.limits[site] / merged.weights[site]
        i, j, sent = overlaps(own.data, limits)
        real = sent > DUST * own.data[i]
        parts.append((own.indices[i[real]], rows[j[real]], sent[real]))
    row, site_row, sent = (np.concatenate(part) for part in zip(*parts, strict=True))
    return sparse.coo_array((sent, (row, site_row)), (plan.shape[0], len(merged.row_shares)))


def write_assignments(
    path: Path,
    problem: Problem,
    potentials: np.ndarray,
    plan: sparse.coo_array,
    merged: Merged,
    labels: Mapping[str, np.ndarray],
) -> None:
    """The customers' rows with their sites. One that is split has a row for each of its sites.

    ``plan`` and ``labels`` go by the rows of the sites' file.
    """
    source = problem.source
    assert isinstance(source, Customers)
    row, site, part = plan.row, plan.col, plan.data / plan.sum(axis=1)[plan.row]
    if len(idle := np.flatnonzero(np.bincount(row, minlength=len(source.points)) == 0)):
        cells = merged.first_rows[problem.cells().assign(source.points[idle], potentials)]
        row, site, part = np.r_[row, idle], np.r_[site, cells], np.r_[part, np.ones(len(idle))]
    order = np.lexsort((-part, row))
    row, site, part = row[order], site[order], part[order]
    costs = paired_costs(source.points[row], problem.sites[merged.site_of_row[site]], problem.cost)
    added: dict[str, ArrayLike] = {"site": site + 1}
    added |= {name: values[site] for name, values in labels.items()}
    added["distance_km" if isinstance(problem.cost, GreatCircle) else "cost"] = costs
    write_beside(path, source.rows, added | {"fraction": part.round(12)}, row)


def own_labels(points: Points, columns: tuple[str | None, str | None]) -> dict[str, np.ndarray]:
    """``site_id`` and ``site_name`` for each row of the sites' file, if it has such columns."""
    table, named = points.table, zip(("site_id", "site_name"), columns, strict=True)
    return {key: np.array(table.text(name), object) for key, name in named if table and name}
