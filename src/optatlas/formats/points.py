"""Points from a table or an array, with their coordinate and weight columns found by name."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError
from optatlas.formats.account import NOT_USED, note, warn
from optatlas.formats.arrays import list_arrays, read_array
from optatlas.formats.axes import (
    COORDINATE,
    NAME,
    attributes,
    axis_columns,
    check_guess,
    check_units,
)
from optatlas.formats.cell_faults import Faults
from optatlas.formats.column_kinds import sample, spellings, unit
from optatlas.formats.roles import Role, bare, resolve, suited
from optatlas.formats.tables import Table, read_table
from optatlas.formats.text import suffix

ARRAY_SUFFIXES = (".npy", ".npz", ".mat", ".h5", ".hdf5")
WEIGHT_NAMES = (
    *("weight", "weights", "w", "mass", "capacity", "demand"),
    *("population", "pop", "count", "cnt", "capacities", "masses", "supply", "quota"),
)
POINTS = Role("points", "key", ("points", "xyz", "cloud", "coordinates", "vertices", "sites"))
_WEIGHT = Role(
    "weight",
    "weight",
    WEIGHT_NAMES,
    numeric=True,
    words=("weight", "mass", "capacity", "demand", "population", "pop", "kapazität", "gewicht"),
    missed=True,
)
_FEWEST_COUNTED = 5


@dataclass(frozen=True)
class Points:
    """The rows of a file, in its order."""

    coordinates: np.ndarray
    """[n, d], finite."""
    names: list[str]
    """Their columns; "1", "2", ... where the file names none."""
    weights: np.ndarray | None
    """[n], or None where the file gives none."""
    weight_name: str | None
    """Their column."""
    table: Table | None
    """Every cell, where the file is text."""


@dataclass(frozen=True)
class PointFile:
    """What a study calls a file's points and the keys for them, and how many it takes."""

    rows_are: str = "points"
    limit: int | None = None
    columns_key: str = "columns"
    weight_key: str = "weight"
    """Empty where weights play no part."""
    array_key: str = "key"
    like: tuple[str, ...] = ()
    """Names that are taken as the coordinates, in this order, if the file has them all."""
    dimension: int | None = None
    """How many coordinates are expected."""


def read_points(
    path: Path,
    columns: Sequence[str] | None = None,
    weight: str | None = None,
    *,
    weighted: bool = True,
    key: str | None = None,
    kind: PointFile | None = None,
) -> Points:
    """Read one point a row.

    Args:
        path: A table, or an array of [n, d] or [n].
        columns: The coordinates; by default x, y and z, easting and northing, or longitude and
            latitude; else every other numeric column that is no id.
        weight: The column of weights, 0 or more; ``none`` for none. By default it is the one
            that is called as in ``WEIGHT_NAMES``, if any.
        weighted: Whether to look for that one.
        key: Which array, in a file of several.
        kind: A study's own words and limit for the file.

    Returns:
        The [n, d] coordinates, with any weights and the names of their columns.
    """
    kind = kind or PointFile()
    if weight and weight.casefold() == "none":
        weight, weighted = None, False
    check_key(path, key, kind.array_key)
    if suffix(path) in ARRAY_SUFFIXES:
        return _from_array(path, columns, weight, key, kind)
    named = [name for name in (*(columns or ()), weight) if name and not name.isdigit()]
    table = read_table(path, named, header=None, max_rows=kind.limit, rows_are=kind.rows_are)
    if not len(table):
        raise InputError(f"{path}: has a header but no points; add some rows")
    chosen, weights = _columns(table, columns, weight or (None if weighted else ()), kind)
    faults = Faults(table)
    values = faults.matrix([*chosen, *weights])
    for row in np.flatnonzero(values[:, -1] < 0).tolist() if weights else ():
        faults.add(row, weights[0], f"the weight {values[row, -1]:g} is negative", "correct it")
    faults.refuse()
    if not weights:
        return Points(values, chosen, None, None, table)
    return Points(values[:, :-1].copy(), chosen, values[:, -1].copy(), weights[0], table)


def _columns(
    table: Table, columns: Sequence[str] | None, weight: str | Sequence[str] | None, kind: PointFile
) -> tuple[list[str], list[str]]:
    weigher = replace(_WEIGHT, key=kind.weight_key)
    axes: list[str] = []
    like = [name if name in table else bare(name) for name in kind.like]
    if not columns and like and all(name in table for name in like):
        axes = [table.columns[table.index(name)] for name in like]
    elif not columns:
        # Weighted sites lie on a map, where a height is seldom meant as a third axis.
        flat = kind.dimension == 2 if kind.dimension else bool(weight or suited(table, weigher))
        axes = axis_columns(table, kind.columns_key, heights="left" if flat else "guessed")
    coordinate = replace(COORDINATE, key=kind.columns_key, inferred=tuple(axes) or None)
    unweighed = Role(NOT_USED, "", WEIGHT_NAMES, many=True)
    roles = [coordinate, *([weigher] if kind.weight_key else []), unweighed, NAME]
    roles.append(attributes(table, axes))
    found = resolve(table, roles, {kind.columns_key: columns or None, kind.weight_key: weight})
    chosen, weights = found[coordinate.name], found.get(weigher.name, [])
    if not chosen:
        raise InputError(f"{table.path}: has no column of coordinates; name them x and y")
    if not columns:
        check_units(table, chosen, kind.columns_key)
    if not (columns or axes):
        check_guess(table, chosen, kind.columns_key)
    for name in suited(table, unweighed) if weight is None and not weights else ():
        if not sample(table, name):
            fix = f"fill it in, or set {kind.weight_key}=none"
            warn(table.path, f"'{name}' is empty, so all rows weigh the same; {fix}")
    if weight is None and weights == ["w"] and chosen == ["u", "v"] and not columns:
        warn(table.path, f"'w' is taken as the weight, not as an axis; set {kind.columns_key}")
    if not (columns or axes or weights) and weight is None and (odd := _odd_one(table, chosen)):
        warn(
            table.path,
            f"'{odd}' is taken as a coordinate, but is unlike the others; "
            f"set {kind.weight_key} if it weighs the rows, or else {kind.columns_key}",
        )
    return chosen, weights


def _odd_one(table: Table, names: list[str]) -> str | None:
    """The one coordinate of three or more that looks like a weight."""
    if len(names) < 3:
        return None
    whole = [n for n in names if all(map(str.isdecimal, sample(table, n)))]
    worded = [n for n in names if len(spellings(n)[-1]) > 2 and not unit(n)]
    return next((odd[0] for odd in (worded, whole) if len(odd) == 1), None)


def check_key(path: Path, key: str | None, name: str = "key") -> None:
    """Warn of the name of an array for a file that names none."""
    if key is not None and (suffix(path) not in ARRAY_SUFFIXES or "" in list_arrays(path)):
        warn(path, f"holds no named arrays, so {name} does not apply; leave it out")


def warn_of_counter(path: Path, array: np.ndarray, key: str) -> None:
    """An array has no header to tell a first column of row numbers by."""
    first = array[:1000, 0].astype(float)
    if len(first) >= _FEWEST_COUNTED and array.shape[1] > 2 and (np.diff(first) == 1).all():
        warn(path, f"column 1 may only number the rows, but is taken as a coordinate; set {key}")


def _from_array(
    path: Path, columns: Sequence[str] | None, weight: str | None, key: str | None, kind: PointFile
) -> Points:
    shapes = list_arrays(path)
    named = [shapes[key]] if key in shapes else [s for s in shapes.values() if math.prod(s) > 1]
    if kind.limit and named and min(shape[0] if shape else 0 for shape in named) > kind.limit:
        raise InputError(f"{path}: has over {kind.limit:,} {kind.rows_are}, the limit; use a part")
    array = read_array(path, key, role=replace(POINTS, key=kind.array_key))
    if array.ndim not in (1, 2):
        raise InputError(f"{path}: has shape {array.shape}; save one point a row, as [n, d]")
    if kind.limit and len(array) > kind.limit:
        raise InputError(f"{path}: has over {kind.limit:,} {kind.rows_are}, the limit; use a part")
    array = array.astype(float, copy=False).reshape(len(array), -1)
    every = {str(i + 1): i for i in range(array.shape[1])}
    for name in (*(columns or ()), weight):
        if name and name not in every:
            raise InputError(f"{path}: has no column '{name}'; its columns are 1 to {len(every)}")
    if weight in (columns or ()):
        raise InputError(f"{path}: '{weight}' is named as coordinate and as weight")
    names = list(columns or [name for name in every if name != weight])
    weights = array[:, every[weight]] if weight else None
    if weights is not None and weights.min() < 0:
        row = int(np.argmax(weights < 0))
        raise InputError(f"{path}: row {row + 1}: the weight {weights[row]:g} is negative")
    roles = dict.fromkeys(every, NOT_USED) | dict.fromkeys(names, COORDINATE.name)
    for name, role in roles.items():
        stated = name == weight or bool(columns)
        note(path, f"column {name}", _WEIGHT.name if name == weight else role, guessed=not stated)
    if not columns and weight != "1":
        warn_of_counter(path, array, kind.columns_key)
    chosen = array if names == list(every) else array[:, [every[name] for name in names]]
    return Points(chosen, names, weights, weight, None)
