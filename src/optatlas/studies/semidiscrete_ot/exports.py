"""Writing a case's artefacts."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from optatlas.core.errors import InputError
from optatlas.formats.account import accounting
from optatlas.formats.points import Points
from optatlas.pipeline.step import Step
from optatlas.studies.semidiscrete_ot.problems import save_picture
from optatlas.transport.bans import Banning
from optatlas.transport.maps import MAP, TransportMap
from optatlas.transport.quality import Quality
from optatlas.transport.regions import MAX_TRACED, extent_of, outlines, write_geojson
from optatlas.transport.semidiscrete import Problem
from optatlas.transport.site_labels import label_columns
from optatlas.transport.site_tables import own_labels, plan_by_row, write_assignments
from optatlas.transport.sites import merge, write_potentials
from optatlas.transport.source_files import Customers, latitude_of
from optatlas.transport.sphere import GreatCircle


def export(
    step: Step,
    points: Points,
    problem: Problem,
    potentials: np.ndarray,
    quality: Quality,
    plan: sparse.coo_array | None,
) -> list[str]:
    """Write the tables, the map and the cells. Returns notes on what could not be written."""
    merged, cost, source = merge(points.coordinates, points.weights), problem.cost, problem.source
    with accounting(quiet=True):
        labels = own_labels(points, label_columns(points, step.optional("id", str)))
    achieved = merged.spread(quality.masses)
    if plan is not None:
        plan = plan_by_row(plan, problem, merged)
        write_assignments(
            step.public / "assignments.csv", problem, potentials, plan, merged, labels
        )
        achieved = plan.sum(axis=0)
    more: dict[str, ArrayLike] = {"achieved_share": achieved}
    more |= {"site_id": labels["site_id"]} if labels else {}
    demand = step.optional("demand", float) or (isinstance(source, Customers) and source.demand)
    if demand:
        more["load"] = [float(f"{load:.10g}") for load in demand * achieved]
    write_potentials(step.public / "potentials.csv", points, problem, potentials, quality, more)

    first = {name: values[merged.first_rows].tolist() for name, values in labels.items()}
    TransportMap(
        points.names,
        problem.sites,
        potentials,
        merged.first_rows + 1,
        first.get("site_name"),
        None if callable(cost) else cost,
        first.get("site_id"),
        cost.latitude if isinstance(cost, GreatCircle) else None,
        cost.threshold if isinstance(cost, Banning) else None,
    ).save(step.public / MAP)

    columns = {"site": merged.first_rows + 1, **first, "share": problem.limits}
    columns |= {"achieved_share": quality.masses, "potential": potentials}
    try:
        save_picture(step / "pictures/picture.npz", problem, potentials, points.names)
        return _write_cells(step.public / "cells.geojson", problem, potentials, points, columns)
    except InputError as error:  # a cost may be a table that knows only the customers
        return [f"The cells are not drawn, since the cost fails between the points: {error}."]


def _write_cells(
    path: Path, problem: Problem, potentials: np.ndarray, points: Points, columns: dict
) -> list[str]:
    if problem.dimension != 2 or not np.less(*extent_of(problem)).all():
        return []
    if problem.cost != 2 and problem.count > MAX_TRACED:
        return [f"There is no {path.name}: curved cells are traced for up to {MAX_TRACED:,} sites."]
    write_geojson(path, outlines(problem, potentials), columns, swap=latitude_of(points.names) == 0)
    return []
