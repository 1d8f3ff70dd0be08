"""Points from a table or an array, with their coordinate and weight columns found by name."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError
from optatlas.formats.arrays import read_array
from optatlas.formats.numbers import is_number
from optatlas.formats.table_shapes import fold
from optatlas.formats.tables import INDEX, Table, read_table
from optatlas.formats.text import suffix

ARRAY_SUFFIXES = (".npy", ".npz", ".mat", ".h5", ".hdf5")
WEIGHT_NAMES = (
    *("weight", "weights", "w", "mass", "capacity", "demand"),
    *("population", "pop", "count", "cnt"),
)
_AXES = (
    (("x",), ("y",), ("z",)),
    (
        ("lon", "long", "lng", "longitude", "easting", "east"),
        ("lat", "latitude", "northing", "north"),
    ),
)
_LABELS = (INDEX, "id", "index", "no", "row", "site", "label", "name", "unnamed: 0")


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


def named_axes(columns: Sequence[str]) -> list[str]:
    """The columns called x, y and perhaps z, or longitude and latitude; else none."""
    folded = {fold(column).lstrip("/ "): column for column in reversed(columns)}
    for axes in _AXES:
        found = [next((folded[n] for n in names if n in folded), None) for names in axes]
        if found[0] and found[1]:
            return [name for name in found if name]
    return []


def numeric_columns(table: Table) -> list[str]:
    """Columns of numbers that are no row labels. One bad cell must not hide a column."""

    def mostly_numbers(position: int) -> bool:
        cells = [row[position] for row in table.rows[:500] if row[position]]
        return bool(cells) and 2 * sum(map(is_number, cells)) >= len(cells)

    named = enumerate(table.columns)
    return [name for i, name in named if fold(name) not in _LABELS and mostly_numbers(i)]


def read_points(
    path: Path,
    columns: Sequence[str] | None = None,
    weight: str | None = None,
    *,
    weighted: bool = True,
) -> Points:
    """Read one point a row.

    Args:
        path: Delimited text, or an array of [n, d] or [n].
        columns: The coordinates; by default :func:`named_axes`, else every other numeric column.
        weight: The column of weights, 0 or more; ``none`` for none. By default it is the one
            that is called as in ``WEIGHT_NAMES``, if any.
        weighted: Whether to look for that one.

    Returns:
        The [n, d] coordinates, with any weights and the names of their columns.
    """
    if weight and weight.casefold() == "none":
        weight, weighted = None, False
    if suffix(path) in ARRAY_SUFFIXES:
        return _from_array(path, columns, weight)
    named = [name for name in (*(columns or ()), weight) if name and not name.isdigit()]
    table = read_table(path, named, header=None)
    if not len(table):
        raise InputError(f"{path}: has a header but no points; add some rows")
    chosen = [table.columns[table.index(name)] for name in columns or ()]
    chosen = chosen or named_axes(table.columns)
    likely = [c for c in table.columns if fold(c) in WEIGHT_NAMES and c not in chosen]
    if weight:
        weight = table.columns[table.index(weight)]
    elif weighted and len(likely) > 1:
        raise InputError(f"{path}: '{likely[0]}' or '{likely[1]}' may be the weight; set weight")
    elif weighted and likely:
        weight = likely[0]
    chosen = chosen or [c for c in numeric_columns(table) if c != weight and c not in likely]
    if not chosen:
        raise InputError(f"{path}: has no column of coordinates; name them x and y")
    coordinates, weights = table.matrix(chosen), table.numbers(weight) if weight else None
    if weight and weights is not None and weights.min() < 0:
        row = int(np.argmax(weights < 0))
        raise table.error(row, weight, f"the weight {weights[row]:g} is negative; correct it")
    return Points(coordinates, chosen, weights, weight, table)


def _from_array(path: Path, columns: Sequence[str] | None, weight: str | None) -> Points:
    array = read_array(path).astype(float, copy=False)
    if array.ndim not in (1, 2):
        raise InputError(f"{path}: has shape {array.shape}; save one point a row, as [n, d]")
    array = array.reshape(len(array), -1)
    every = [str(i + 1) for i in range(array.shape[1])]
    for name in (*(columns or ()), weight):
        if name and name not in every:
            raise InputError(f"{path}: has no column '{name}'; its columns are 1 to {len(every)}")
    names = list(columns or [name for name in every if name != weight])
    weights = array[:, every.index(weight)] if weight else None
    if weights is not None and weights.min() < 0:
        row = int(np.argmax(weights < 0))
        raise InputError(f"{path}: row {row + 1}: the weight {weights[row]:g} is negative")
    chosen = array if names == every else array[:, [every.index(name) for name in names]]
    return Points(chosen, names, weights, weight, None)
