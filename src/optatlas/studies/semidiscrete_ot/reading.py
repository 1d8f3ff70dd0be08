"""Reading a case's sites and source, for its jobs and for ``optatlas inspect``."""

import copy
import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError
from optatlas.formats.account import warn
from optatlas.formats.column_kinds import unit
from optatlas.formats.points import Points, read_points
from optatlas.formats.roles import quoted
from optatlas.studies.semidiscrete_ot.keys import TransportCase
from optatlas.studies.shared.ranges import ranges
from optatlas.transport.cells import Cost
from optatlas.transport.semidiscrete import Problem
from optatlas.transport.settings import LAWS
from optatlas.transport.site_labels import label_columns
from optatlas.transport.sites import SITES, Merged, describe, merge
from optatlas.transport.source_files import Customers, latitude_of, make_source
from optatlas.transport.sources import Box, Source
from optatlas.transport.sphere import GreatCircle, Region

_CAPACITY = re.compile(r"capacit|kapazit|\bcap\b|\bmax|quota", re.IGNORECASE)


def read_sites(
    file: Path, columns: Sequence[str] | None, weight: str | None, key: str | None
) -> tuple[Points, Merged]:
    points = read_points(file, columns, weight, key=key, kind=SITES)
    merged = merge(points.coordinates, points.weights, str(file))
    for warning in describe(points, merged)[1]:
        warn(file, warning)
    return points, merged


def pose(
    file: Path,
    points: Points,
    merged: Merged,
    source: Source,
    cost: Cost | str | None,
    power: float,
    capacity: str | None,
    demand: float | None,
) -> Problem:
    """The problem that a case's keys describe. It warns where they may not say what is meant."""
    latitude, sites = latitude_of(points.names), merged.sites
    if cost == "great_circle":
        cost = GreatCircle(1 if latitude is None else latitude)
        if sites.shape[1] == 2:
            source, sites = _across_the_date_line(source, sites, 1 - cost.latitude)
        if type(source) is Box and source.dimension == 2:
            source = Region(source.low, source.high, cost.latitude)
    elif cost is None and latitude is not None:
        warn(
            file,
            f"the degrees in {quoted(points.names)} are treated as a plane, which distorts "
            "distances; set cost=great_circle for km, or cost=euclidean to keep this",
        )
    if cost is None or isinstance(cost, str):
        cost = power
    total = float(0 if points.weights is None else points.weights.sum())
    if capacity == "at_most" and not demand and isinstance(source, Customers):
        names = [points.weight_name or "", source.rows.weight_name or ""]
        if len(set(map(unit, names)) - {""}) > 1:
            warn(
                file,
                f"{quoted(names)} are compared as they stand, though their units may differ; "
                "convert one, or set demand to the total in the capacities' unit",
            )
    demand = demand or (source.demand if isinstance(source, Customers) else None)
    if capacity == "at_most":
        if points.weights is None:
            raise InputError(f"{file}: at_most needs a column of capacities; name it with weight")
        if demand is None:
            raise InputError(
                "capacity=at_most needs to know how much there is to serve; set demand to that, "
                "in the capacities' unit, or set source to a table of customers"
            )
        return Problem(source, sites, total * merged.weights, cost, demand=demand)
    rescaled = not math.isclose(total, demand or 1)
    if capacity is None and rescaled and _CAPACITY.search(points.weight_name or ""):
        to = f"the demand of {demand:,.12g}" if demand else "the whole source"
        warn(
            file,
            f"'{points.weight_name}' adds up to {total:,.12g} and is rescaled to {to}, so every "
            "site is filled in proportion; set capacity=at_most for ceilings, or capacity=shares "
            "to keep this",
        )
    return Problem(source, sites, merged.weights, cost)


def _across_the_date_line(
    source: Source, sites: np.ndarray, axis: int
) -> tuple[Source, np.ndarray]:
    """Count longitudes from 0 to 360, where that keeps a region of the Pacific in one piece."""

    def eastwards(points: np.ndarray) -> np.ndarray:
        return np.where(np.arange(2) == axis, points % 360, points)

    places = np.vstack([sites, source.points]) if isinstance(source, Customers) else sites
    if not np.ptp(eastwards(places)[:, axis]) < 180 < np.ptp(places[:, axis]):
        return source, sites
    if isinstance(source, Customers):
        source = copy.copy(source)
        source.points = eastwards(source.points)
    elif type(source) is Box and np.array_equal(
        [source.low, source.high], [sites.min(0), sites.max(0)]
    ):
        source = Box(eastwards(sites).min(0), eastwards(sites).max(0))
    else:  # the user has stated the region
        return source, sites
    return source, eastwards(sites)


def inspect(case: TransportCase) -> str:
    points, merged = read_sites(case.input, case.coordinates, case.weight, case.key)
    about = f"{describe(points, merged)[0]} They have {ranges(points.names, points.coordinates)}"
    if points.weights is not None:
        about += f", and {ranges(['weights'], points.weights[:, None])}"
    if own_id := label_columns(points, case.id)[0]:
        about += f". Their id is '{own_id}'"
    if isinstance(case.source, Path) or case.source in LAWS:
        source = make_source(case.source, case.source_options, points)
        # A user's cost is not run here: any name but great_circle stands for the power.
        pose(case.input, points, merged, source, case.cost, case.power, case.capacity, case.demand)
        if isinstance(source, Customers):
            own = ranges(points.names, source.points)
            about += f". The source's {len(source.points):,} samples have {own}"
    return about + "."
