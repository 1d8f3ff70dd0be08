"""Reading a case's sites and source, for its jobs and for ``optatlas inspect``."""

from collections.abc import Sequence
from pathlib import Path

from optatlas.formats.account import warn
from optatlas.formats.points import Points, read_points
from optatlas.studies.semidiscrete_ot.keys import TransportCase
from optatlas.studies.shared.ranges import ranges
from optatlas.transport.settings import LAWS
from optatlas.transport.sites import SITES, Merged, describe, merge
from optatlas.transport.source_files import make_source
from optatlas.transport.sources import Samples


def read_sites(
    file: Path, columns: Sequence[str] | None, weight: str | None, key: str | None
) -> tuple[Points, Merged]:
    points = read_points(file, columns, weight, key=key, kind=SITES)
    merged = merge(points.coordinates, points.weights, str(file))
    for warning in describe(points, merged)[1]:
        warn(file, warning)
    return points, merged


def inspect(case: TransportCase) -> str:
    points, merged = read_sites(case.input, case.coordinates, case.weight, case.key)
    about = f"{describe(points, merged)[0]} They have {ranges(points.names, points.coordinates)}"
    if points.weights is not None:
        about += f", and {ranges(['weights'], points.weights[:, None])}"
    if isinstance(case.source, Path) or case.source in LAWS:
        source = make_source(case.source, case.source_options, points)
        if isinstance(source, Samples):
            own = ranges(points.names, source.points)
            about += f". The source's {len(source.points):,} samples have {own}"
    return about + "."
