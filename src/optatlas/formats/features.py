"""A table's columns as the features and labels of a model."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from optatlas.core.errors import InputError, listing
from optatlas.formats.account import NOT_USED, note, warn
from optatlas.formats.numbers import MISSING
from optatlas.formats.roles import Role, bare, mostly_numbers, resolve
from optatlas.formats.tables import MAX_CELLS, Table

TARGET_NAMES = ("label", "target", "y", "class", "outcome", "response")
MAX_LEVELS, MOST_GUESSED_LEVELS = 1000, 50
TARGET = Role("target", "target")
IGNORED = Role(NOT_USED, "ignore", many=True)
FEATURE = Role("feature", "features", many=True, rest=True)


def find_columns(
    table: Table, target: str | int | None, ignore: Sequence[str], features: Sequence[str] | None
) -> tuple[str, list[str]]:
    """The column of labels, and those of the features."""
    ignored = [table.columns[table.index(name)] for name in ignore]
    taken = [*ignored, *(table.columns[table.index(name)] for name in features or ())]
    column = _target(table, target, [name for name in table.columns if name not in taken])
    ignored = [name for name in ignored if name != column]
    found = resolve(
        table,
        [TARGET, IGNORED, FEATURE],
        {"target": column, "ignore": ignored, "features": features},
    )
    note(table.path, column, TARGET.name, guessed=target is None)
    return column, found[FEATURE.name]


def numeric_features(
    table: Table, ignore: Sequence[str], features: Sequence[str] | None
) -> list[str]:
    """The columns of a table that has no labels, and whose text is of no use."""
    roles = [IGNORED, replace(FEATURE, numeric=True, required=True)]
    return resolve(table, roles, {"ignore": ignore, "features": features})[FEATURE.name]


def _target(table: Table, target: str | int | None, free: list[str]) -> str:
    if target is None:
        named = [name for name in free if bare(name) in TARGET_NAMES]
        if len(named) > 1 or not free:
            raise InputError(f"{table.path}: the labels may be in {listing(named)}; set target")
        if not named:
            warn(table.path, f"the last column, '{free[-1]}', is taken as the labels; set target")
        return (named or free)[-1]
    if str(target) not in table and re.fullmatch(r"-?\d+", str(target)):
        position, count = int(target), len(table.columns)
        if not 1 <= abs(position) <= count:
            raise InputError(f"{table.path}: target {target} is not one of columns 1 to {count}")
        return table.columns[position - (position > 0)]
    return table.columns[table.index(str(target))]


def words_of(table: Table, column: str) -> list[str]:
    """A column of words, each in the first spelling of those that differ only in case."""
    cells, spellings = table.text(column), dict[str, str]()
    words = [spellings.setdefault(cell.casefold(), cell) for cell in cells]
    if pairs := {f"'{c}' as '{w}'": 0 for c, w in zip(cells, words, strict=True) if c != w}:
        warn(
            table.path, f"column '{column}' reads {listing(pairs)}; spell them alike, or rename one"
        )
    return words


def table_labels(table: Table, column: str) -> np.ndarray:
    """A column as numbers or, if most cells are words, as words in their first spelling."""
    if mostly_numbers(table, column):
        return table.numbers(column)
    lacking = MISSING - {"none", "-"}  # those two are common classes
    cells = zip(table.lines, table.text(column), strict=True)
    if rows := [line for line, cell in cells if cell.casefold() in lacking]:
        raise InputError(
            f"{table.path}: row {listing(rows)}, column '{column}': has no label; "
            "fill it in or delete the row"
        )
    return np.array(words_of(table, column))


def find_levels(table: Table, columns: Sequence[str], *, stated: bool) -> dict[str, list[str]]:
    """The levels of each column of text. One that cannot be a feature gets none."""
    found = {}
    for name in (name for name in columns if not mostly_numbers(table, name)):
        levels = found[name] = sorted(set(words_of(table, name)) - {""})
        most = MAX_LEVELS if stated else max(2, min(MOST_GUESSED_LEVELS, len(table) // 2))
        if len(levels) > most and stated:
            raise InputError(f"{table.path}: column '{name}' has over {most:,} levels, the limit")
        if len(levels) > most:
            why = f"has {len(levels):,} different texts, and is left out"
            warn(table.path, f"column '{name}' {why}; list it under features or ignore")
            found[name] = []
        elif not stated and 2 * sum(level[0].isdigit() for level in levels) > len(levels):
            warn(
                table.path,
                f"column '{name}' is taken as categories ({listing(levels)}), not as numbers; "
                "write plain numbers, or list it under features",
            )
        role = "feature, one-hot" if found[name] else NOT_USED
        note(table.path, name, role, guessed=not stated)
    return found


def feature_matrix(
    table: Table, columns: Sequence[str], levels: Mapping[str, Sequence[str]]
) -> tuple[np.ndarray, list[str]]:
    """[rows, features] and their names. Each level of a text is a feature ``column=level``."""
    numeric = [name for name in columns if name not in levels]
    names = [*numeric, *(f"{name}={level}" for name, own in levels.items() for level in own)]
    if not names or not len(table):
        raise InputError(f"{table.path}: needs rows with at least one feature")
    if len(table) * len(names) > 4 * MAX_CELLS:
        raise InputError(
            f"{table.path}: its levels make too many features; ignore a column of text"
        )
    parts = [table.matrix(numeric)] if numeric else []
    for name, own in ((name, own) for name, own in levels.items() if own):
        index, cells = {level.casefold(): i for i, level in enumerate(own)}, table.text(name)
        codes = np.array([index.get(cell.casefold(), -1) for cell in cells])
        if unseen := sorted(
            {cell for cell, code in zip(cells, codes, strict=True) if cell and code < 0}
        ):
            warn(
                table.path, f"the model never saw {listing(unseen)} in '{name}'; they count as zero"
            )
        parts.append((codes[:, None] == np.arange(len(own))).astype(float))
    return np.hstack(parts), names
