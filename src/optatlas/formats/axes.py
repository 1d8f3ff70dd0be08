"""The columns of a table of points that are its axes, by their headers."""

from collections.abc import Sequence
from typing import Literal

from optatlas.core.errors import InputError
from optatlas.formats.account import warn
from optatlas.formats.column_kinds import unit
from optatlas.formats.roles import ID, Role, quoted, suited
from optatlas.formats.table_shapes import fold
from optatlas.formats.tables import Table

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


def check_units(table: Table, names: Sequence[str], key: str) -> None:
    """Warn of coordinates whose headers give them different units."""
    if len(set(map(unit, names)) - {""}) > 1:
        warn(
            table.path,
            f"the coordinates {quoted(names)} are in different units; convert them, or set {key}",
        )
