"""The tables of past runs and of candidates: their columns' roles, and their settings."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from optatlas.bayesopt.columns import (
    SET_ASIDE,
    other_columns,
    setting_columns,
)
from optatlas.bayesopt.factors import Factor, Range
from optatlas.bayesopt.space import MAX_FACTORS, Row
from optatlas.core.errors import InputError, listing
from optatlas.formats.account import NOT_USED
from optatlas.formats.cell_faults import Faults
from optatlas.formats.numbers import is_number
from optatlas.formats.roles import ID, Role, resolve
from optatlas.formats.tables import Table, read_table
from optatlas.formats.text import MIB, first_bytes, first_text
from optatlas.formats.workbook_cells import is_workbook

MAX_RUNS, MAX_CANDIDATES, MAX_COLUMNS = 5000, 500_000, 2 * MAX_FACTORS
_FACTOR = Role("factor", "factors", many=True, rest=True)
_TARGET = Role("target", "target", numeric=False, many=True)
_MOST_EXPLAINED = 50  # finding the nearest level to a bad cell is slow
_OTHER_COLUMNS = 20


def read_tables(
    path: Path | None, candidates: Path | None, names: list[str], results: list[str], pasted: int
) -> tuple[Table | None, Table | None]:
    """The sheet and the candidates."""
    table = pool = None
    # Where no factor is named, nearly every column is one.
    widest = MAX_COLUMNS if names else MAX_FACTORS + _OTHER_COLUMNS
    if path and _has_cells(path):
        table = read_table(
            path, names or results, spare=pasted, max_rows=MAX_RUNS, max_columns=widest
        )
        table = _without_blank_runs(table, names, results)
        if table and not (results or candidates or names):
            raise InputError(
                f"{path}: set target to the column of results: {listing(table.columns)}"
            )
    if candidates:
        pool = read_table(candidates, names, max_rows=MAX_CANDIDATES, max_columns=widest)
        if not len(pool):
            raise InputError(f"{candidates}: has no rows; list the settings that may be tried")
    return table, pool


def _has_cells(path: Path) -> bool:
    start = first_text(path, MIB)
    # No text at all from a file with content means that it is binary, which the reader reports.
    binary = not start and not is_workbook(path) and len(first_bytes(path, 5)) > 4
    return binary or bool(re.search(r'[^\s,;"]', start))


def _without_blank_runs(table: Table, names: list[str], results: list[str]) -> Table:
    """Leave out the rows whose ids were typed ahead, and those of dashes."""
    results = [name for name in results if name in table]
    if names:
        wanted = [] if results else other_columns(table, table.columns)
    else:
        wanted = other_columns(table, table.columns)
        wanted = wanted[1:] if len(wanted) > 2 and all(table.text(wanted[0])) else wanted
    used = [i for i, name in enumerate(table.columns) if name in wanted]
    used += map(table.index, [*names, *results])
    kept = [i for i, row in enumerate(table.rows) if any(row[j].strip("-–—") for j in used)]
    return replace(table, rows=[table.rows[i] for i in kept], lines=[table.lines[i] for i in kept])


def factor_columns(
    source: Table, sheet: Table | None, results: list[str]
) -> tuple[list[str], list[str]]:
    """The settings and the ids among the columns that the sheet and the source of levels share."""
    names = [name for name in source.columns if sheet is None or name in sheet]
    taken = [source.columns[i] for i in sorted(source.index(n) for n in results if n in source)]
    factors, ids = setting_columns(source, [n for n in names if n not in taken], *taken[:1])
    if not factors:
        raise InputError(
            f"{source.path}: has no column of settings that the sheet has; set factors"
        )
    return factors, ids


def only_result(table: Table, names: list[str]) -> str:
    """The one column that is left for the results."""
    taken = {table.columns[table.index(name)] for name in names}
    spare = other_columns(table, [name for name in table.columns if name not in taken])
    if len(spare) != 1:
        choices = listing(spare or table.columns)
        raise InputError(f"{table.path}: set target to the column of results: {choices}")
    return spare[0]


def give_roles(
    table: Table,
    names: list[str],
    results: list[str],
    ids: list[str],
    stated: dict[str, Any],
    shared: list[str],
) -> None:
    """Give each column of the sheet, or of the candidates, its role. Those that are
    ``shared`` by both have been weighed as factors already, with any warning."""
    results = [name for name in results if name in table]
    for target in results:
        if table.index(target) in map(table.index, names):
            raise InputError(f"{table.path}: '{target}' cannot be both the target and a factor")

    def own(columns: Sequence[str]) -> tuple[str, ...]:
        return tuple(table.columns[table.index(name)] for name in columns)

    roles = [
        replace(_FACTOR, inferred=own(names)),
        replace(_TARGET, inferred=own(results)),
        Role(ID, "", many=True, inferred=own(ids)),
        *SET_ASIDE,
        Role(
            NOT_USED,
            "",
            many=True,
            inferred=tuple(n for n in other_columns(table, table.columns) if n in shared),
        ),
    ]
    resolve(table, roles, stated | {"target": results if stated["target"] else None})


def settings_of(faults: Faults, factors: list[Factor]) -> list[Row]:
    """A table's settings, checked against the space and spelled as it spells them."""
    table, columns = faults.table, []
    for factor in factors:
        name = table.columns[table.index(factor.name)]
        cells: list[Any] = list(table.text(name))
        if isinstance(factor, Range):
            good = {cell for cell in set(cells) if is_number(cell)}
            at = [row for row, cell in enumerate(cells) if cell in good]
            part = replace(
                table, rows=[table.rows[i] for i in at], lines=[table.lines[i] for i in at]
            )
            for row, value in zip(at, faults.matrix([name], part)[:, 0].tolist(), strict=True):
                cells[row] = factor.low if math.isnan(value) else value  # reported already
        known: dict[Any, Any] = {}
        problems: dict[Any, str] = {"": "is empty"}
        for cell in dict.fromkeys(cells):
            try:
                known[cell] = factor.decode(factor.encode(cell))
            except InputError as error:
                problems.setdefault(cell, str(error))
                if len(problems) > _MOST_EXPLAINED:
                    break
        for row, cell in enumerate(cells):
            if cell in problems and cell not in known:
                faults.add(row, name, problems[cell], "fill it in or delete the row" * (cell == ""))
        columns.append([known.get(cell) for cell in cells])
    faults.refuse()
    names = [factor.name for factor in factors]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
