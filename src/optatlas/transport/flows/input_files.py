"""The files of a particle flow, as arrays: points to fit, rows to regress on, and a start."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError
from optatlas.formats.account import note, warn
from optatlas.formats.arrays import read_array
from optatlas.formats.axes import COORDINATE, NAME
from optatlas.formats.column_kinds import sample
from optatlas.formats.points import ARRAY_SUFFIXES, PointFile, Points, read_points
from optatlas.formats.roles import ID, Role, quoted, resolve
from optatlas.formats.tables import read_table
from optatlas.formats.text import suffix

MAX_ROWS = 20_000
_TARGET = Role("target", "target")
_FEATURE = Role("feature", "columns", numeric=True, many=True, rest=True)
_LABEL = Role(ID, "", ("site", "label", "name"), many=True)


def read_targets(
    path: Path, columns: Sequence[str] | None, weight: str | None, key: str | None
) -> Points:
    """The points that an MMD fits."""
    read = read_points(path, columns, weight, key=key, kind=PointFile("rows", MAX_ROWS))
    if read.weights is not None and not read.weights.any():
        raise InputError(f"{path}: every weight is 0; set weight=none to weigh all points alike")
    return read


def read_regression(
    path: Path, target: str, columns: Sequence[str] | None
) -> tuple[list[str], str, np.ndarray]:
    """The features' names, the target's, and [rows, features + 1] with the target last."""
    table = read_table(path, [target, *(columns or ())], max_rows=MAX_ROWS)
    stated = {_TARGET.key: target, _FEATURE.key: columns or None}
    found = resolve(table, [_TARGET, _FEATURE, _LABEL], stated)
    names, (target,) = found[_FEATURE.name], found[_TARGET.name]
    if not names or len(table) < 2:
        raise InputError(f"{path}: needs two rows or more, and a numeric column beside '{target}'")
    others = [name for name in table.columns if name not in (*names, target)]
    # Words that repeat are categories, which would help to predict; those that do not are names.
    kinds = [n for n in others if 1 < len(set(cells := sample(table, n))) <= len(cells) / 2]
    if kinds and not columns:
        warn(path, f"{quoted(kinds)} is not used as a feature; code it as numbers, or set columns")
    return names, target, table.matrix([*names, target])


def neuron_names(features: Sequence[str]) -> list[str]:
    """The coordinates of a two-layer network's particles."""
    return ["a", *(f"w_{name}" for name in features), "bias"]


def read_data(path: Path) -> np.ndarray:
    """An array that a user's function gets."""
    note(path, "array", "data", guessed=False)
    return read_array(path).astype(float)


def read_start(
    path: Path, names: Sequence[str] | None, dimension: int | None, columns: Sequence[str] | None
) -> np.ndarray:
    """[N, d] particles. Columns that have the coordinates' ``names`` are taken in their order."""
    if suffix(path) in ARRAY_SUFFIXES:
        kind = PointFile(columns_key="start_columns", weight_key="", array_key="start")
        x = read_points(path, columns, "none", kind=kind).coordinates
    else:
        table = read_table(path, header=None)
        named = names and table.has_header and all(name in table for name in names)
        like = tuple(table.columns[table.index(name)] for name in names or ()) if named else None
        role = replace(COORDINATE, key="start_columns", inferred=like, required=True)
        roles = [replace(role, fewest=dimension or role.fewest), NAME]
        x = table.matrix(resolve(table, roles, {role.key: columns or None})[role.name])
    if not len(x) or x.shape[1] != (dimension or x.shape[1]):
        raise InputError(
            f"{path}: has shape {x.shape}; save one particle a row, as [N, {dimension or 'd'}]"
        )
    return x
