"""The columns of a table of points that are its axes, by their headers."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from optatlas.core.errors import InputError
from optatlas.formats.account import warn
from optatlas.formats.column_kinds import bare, is_quantity, numbers_rows, sample, unit
from optatlas.formats.roles import ID, Role, quoted, suited
from optatlas.formats.table_shapes import fold
from optatlas.formats.tables import Table
from optatlas.formats.text import suffix

COORDINATE = Role("coordinate", "columns", numeric=True, many=True, rest=True, fewest=2)
NAME = Role(
    ID,
    "",
    (
        *("point", "pt", "point number", "punkt", "vertex", "node", "station", "particle"),
        *("site", "label", "name", "depot", "store", "storenum", "store number", "customer"),
        *("order", "code", "zip", "zip code", "postcode", "postal code", "fid", "objectid"),
    ),
    many=True,
)
ATTRIBUTE = Role(
    "attribute",
    "",
    (
        *("r", "g", "b", "red", "green", "blue", "rgb", "alpha", "intensity", "reflectance"),
        *("nx", "ny", "nz", "normal x", "normal y", "normal z", "curvature", "confidence"),
        *("time", "timestamp", "gps time", "classification", "raw classification", "flag byte"),
        *("return number", "number of returns", "scan angle", "scan angle rank", "user data"),
    ),
    many=True,
)
"""What a scanner records beside a point's place."""
_SCAN_WIDTHS = {".xyz": (6, 9), ".pts": (4, 6, 7)}
"""In these formats x, y and z are followed by an intensity, colours or normals."""


def _cartesian(axis: str) -> tuple[str, ...]:
    words = ("coord", "coordinate", "pos", "position", "point", "location", "centroid", "value")
    forms = ("{0} {1}", "{1} {0}", "{0}{1}", "{1}{0}")
    return axis, *(form.format(axis, word) for word in words for form in forms)


_EAST = ("easting", "east", "eastings", "utm e", "utm x", "rechtswert", "ostwert")
_NORTH = ("northing", "north", "northings", "utm n", "utm y", "hochwert", "nordwert")
_LONGITUDE = ("lon", "long", "lng", "longitude")
_PLANES = ((_cartesian("x"), _cartesian("y")), (_EAST, _NORTH), (_LONGITUDE, ("lat", "latitude")))
_ELEVATIONS = ("elevation", "elev", "elev.", "altitude", "alt", "höhe", "rl", "reduced level")
_HEIGHTS = ("height", "h", "depth", "level", "up")


def axis_columns(
    table: Table, key: str, *, heights: Literal["taken", "guessed", "left"]
) -> list[str]:
    """The columns called x and y, easting and northing, or longitude and latitude; else none.

    A column z joins the first two kinds. ``heights`` says what becomes of an elevation instead.
    """

    def named(headers: tuple[str, ...]) -> list[str]:
        # Whatever its cells are, a column called x is x: its faults are then reported.
        found = suited(table, Role("axis", key, headers, many=True))
        return [name for name in found if fold(name).lstrip("/ ") in headers][:1] or found

    if _is_scan(table):
        return table.columns[:3]
    for first, second in _PLANES:
        if not all(axes := [named(first), named(second)]):
            continue
        if first is not _LONGITUDE and (z := named(_cartesian("z"))):
            axes.append(z)
        elif first is not _LONGITUDE and heights != "left":  # metres do not mix with degrees
            sure = suited(table, Role("axis", key, _ELEVATIONS, numeric=True, many=True))
            third = sure or suited(table, Role("axis", key, _HEIGHTS, numeric=True, many=True))
            axes += [third[:1]] * bool(third)
            if third and (heights == "guessed" or not (sure or first is _EAST)):
                warn(table.path, f"'{third[0]}' is taken as a third coordinate; set {key}")
        for options in (options for options in axes if len(options) > 1):
            raise InputError(f"{table.path}: any of {quoted(options)} may be one axis; set {key}")
        return [name for (name,) in axes]
    return []


def _is_scan(table: Table) -> bool:
    usual = len(table.columns) in _SCAN_WIDTHS.get(suffix(table.path), ())
    return usual and not table.has_header and not _may_be_ids(table, table.columns[:3])


def attributes(table: Table, axes: Sequence[str]) -> Role:
    """The role of a scan's other columns. Beside three known axes, they need no warning."""
    found = table.columns[3:] if _is_scan(table) else suited(table, ATTRIBUTE)
    return replace(ATTRIBUTE, inferred=tuple(found) if len(axes) == 3 else ())


def _may_be_ids(table: Table, names: Sequence[str]) -> bool:
    """Whether the first column is of rising whole numbers, and the others have fractions."""
    first, *others = (sample(table, name) for name in names)
    if len(first) < 3 or not all(cell.isdecimal() and len(cell) < 19 for cell in first):
        return False
    rising = all(int(a) < int(b) for a, b in itertools.pairwise(first))
    return rising and all(not all(map(str.isdecimal, cells)) for cells in others)


def check_guess(table: Table, names: Sequence[str], key: str) -> None:
    """Warn of columns that are coordinates only by their place, and look like something else."""
    odd = [name for name in suited(table, ATTRIBUTE, names) if len(bare(name)) > 2]
    first = names[0]
    if len(names) > 2 and not numbers_rows(table, first) and _may_be_ids(table, names):
        odd += [first] * (not is_quantity(first))
    if odd:
        warn(table.path, f"{quoted(odd)} is taken as a coordinate, but may be none; set {key}")


def check_units(table: Table, names: Sequence[str], key: str) -> None:
    """Warn of coordinates whose headers, or a row below them, give them different units."""
    below = dict(zip(table.columns, table.units, strict=False))
    if (
        len({unit(name) or fold(below.get(name, "").strip("[]()")) for name in names} - {"", "-"})
        > 1
    ):
        warn(
            table.path,
            f"the coordinates {quoted(names)} are in different units; convert them, or set {key}",
        )
