"""Reading a search space and a sheet of past runs."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from optatlas.bayesopt.campaign import Campaign
from optatlas.bayesopt.columns import (
    PREDICTIONS,
    SET_ASIDE,
    blank_levels,
    factor_of,
    filled,
    limit_levels,
    other_columns,
    setting_columns,
    warn_of_mixture,
)
from optatlas.bayesopt.factors import MAX_LEVELS, Range
from optatlas.bayesopt.result_cells import read_results
from optatlas.bayesopt.space import MAX_FACTORS, Goal, Row, Space
from optatlas.core.errors import InputError, listing, suggest
from optatlas.formats.account import NOT_USED
from optatlas.formats.cell_faults import Faults
from optatlas.formats.numbers import is_number
from optatlas.formats.roles import ID, Role, resolve
from optatlas.formats.tables import Table, read_table
from optatlas.formats.text import MIB, first_bytes, first_text, read_text
from optatlas.formats.workbook_cells import is_workbook
from optatlas.formats.yamlfile import MAX_YAML_BYTES, read_yaml

MAX_RUNS, MAX_CANDIDATES, MAX_COLUMNS = 5000, 500_000, 2 * MAX_FACTORS
_FACTOR, _TARGET = Role("factor", "factors", many=True, rest=True), Role("target", "target")
_SPACE_KEYS = ("factors", "forbidden", "target", "goal")
_MOST_EXPLAINED = 50  # finding the nearest level to a bad cell is slow
_OTHER_COLUMNS = 20
_LIST = re.compile(r"\[([^][{}]+)\]|(?m:^ *- [^:\n]*\n)++")
_PASTED_CELLS = 3
"""next.csv ends in so many predictions, which a sheet need not have names for."""


@dataclass(frozen=True)
class Sheet:
    """A space and the runs made in it."""

    space: Space
    target: str
    goal: Goal | None
    """None if nobody said."""
    columns: list[str]
    """The sheet's columns in order, with ids and notes."""
    headers: dict[str, str]
    """Each factor's column."""
    runs: list[tuple[Row, float]] = field(default_factory=list)
    """Finished runs; NaN marks a failed one."""
    pending: list[Row] = field(default_factory=list)

    def tell(self, campaign: Campaign) -> None:
        """Hand every run to a campaign."""
        for row, value in self.runs:
            campaign.tell(row, value)
        campaign.tell_pending(self.pending)


def read_space(path: Path) -> Space:
    """Read a YAML or JSON file of ``factors`` and ``forbidden`` combinations.

    Args:
        path: The file.

    Returns:
        The space.
    """
    return _space(path, _declared(path))


def _declared(path: Path) -> dict[str, Any]:
    # YAML is slow to parse, so a list that is plainly too long is refused from its text.
    for found in _LIST.finditer(read_text(path, MAX_YAML_BYTES)):
        if (found[1].count(",") + 1 if found[1] else found[0].count("\n")) > MAX_LEVELS:
            raise InputError(f"{path}: lists over {MAX_LEVELS:,} levels, the limit for a factor")
    content = read_yaml(path)
    for key in content:
        if key not in _SPACE_KEYS:
            raise InputError(f"{path}: unknown key '{key}'; {suggest(key, _SPACE_KEYS)}")
    if content.get("goal") not in (None, "max", "min"):
        raise InputError(f"{path}: goal should be max or min, not {content['goal']!r}")
    if not isinstance(content.get("factors", {}), dict):
        raise InputError(f"{path}: factors should map names to levels or bounds")
    return content


def _space(path: Path, declared: dict[str, Any], candidates: list[Row] | None = None) -> Space:
    try:
        return Space(declared.get("factors", {}), declared.get("forbidden") or (), candidates)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def read_sheet(
    path: Path | None,
    *,
    space: Path | None = None,
    candidates: Path | None = None,
    target: str | None = None,
    goal: Goal | None = None,
    factors: Sequence[str] = (),
    categorical: Sequence[str] = (),
) -> Sheet:
    """Read past runs. A blank result is pending, and one such as ``failed`` is a failure.

    Args:
        path: The sheet, which may be empty; None stands for an empty one.
        space: A space file.
        candidates: A table of the rows that may be suggested. With neither it nor ``space``, the
            space is what the sheet shows.
        target: The column of results; by default the space file's, or the only one left over.
        goal: By default the space file's.
        factors: The factors' columns, where no space file lists them; by default all but the
            target, ids, notes and other results.
        categorical: Those of them whose numbers are only labels, or stand beside words.

    Returns:
        The ``space``, ``target`` and ``goal``, with the finished ``runs`` and the ``pending`` rows.
        Its ``tell`` hands them to an optimiser.
    """
    declared = _declared(space) if space else {}
    target = target or str(declared.get("target") or "")
    listed = bool(declared.get("factors"))
    if listed and (factors or categorical):
        key = "factors" if factors else "categorical"
        raise InputError(f"{space}: lists the factors, so leave the key '{key}' out of the case")
    names = [str(name) for name in declared.get("factors") or factors]
    table = pool = None
    # Where no factor is named, nearly every column is one.
    widest = MAX_COLUMNS if names else MAX_FACTORS + _OTHER_COLUMNS
    if path and _has_cells(path):
        required = names or ([target] if target else [])
        table = read_table(
            path, required, spare=_PASTED_CELLS, max_rows=MAX_RUNS, max_columns=widest
        )
    if candidates:
        pool = read_table(candidates, names, max_rows=MAX_CANDIDATES, max_columns=widest)
        if not len(pool):
            raise InputError(f"{candidates}: has no rows; list the settings that may be tried")
    if table is not None:
        table = _without_blank_runs(table, names, target)
    source = table if pool is None else pool
    if not listed and (source is None or not len(source)):
        raise InputError(f"{path}: has no runs to show what may be tried; set space or candidates")
    if table is not None and not target and pool is None and not names:
        raise InputError(f"{path}: set target to the column of results: {listing(table.columns)}")

    shared = [n for n in (source.columns if source else ()) if table is None or n in table]
    stated, ids = {"factors": names or None, "target": target or None}, list[str]()
    if source is not None and not names:
        names, ids = _factor_columns(source, table, target)
    if table is not None:
        target = target or _only_result(table, [*names, *ids])
        if len(table):
            table.index(target)
    if source is not None and not listed:
        limit_levels(source, names)
        blanks = blank_levels(source, names)
        table, pool = (read if read is None else filled(read, blanks) for read in (table, pool))
    own = {id(read): Faults(read) for read in (table, pool) if read is not None}
    for faults in own.values():
        _account(faults.table, names, target, ids, stated, shared)
    results = read_results(own[id(table)], target) if table and target else []
    if source is not None and not listed:
        faults = own[id(table if pool is None else pool)]
        labels = {source.index(name) for name in categorical}
        if idle := labels - set(map(source.index, names)):
            raise InputError(f"categorical: '{source.columns[min(idle)]}' is not a factor")
        declared["factors"] = {
            name: factor_of(
                faults,
                name,
                ranges=pool is None,
                labels=source.index(name) in labels,
                blank=blanks.get(name) == "",
            )
            for name in names
        }
        faults.refuse()
    origin = space or (source.path if source is not None else Path())
    found = _space(origin, declared)
    if pool is not None:
        found = _space(origin, declared, _rows(own[id(pool)], found))
    goal = goal or declared.get("goal")
    if table is None:
        target = target or "result"
        return Sheet(found, target, goal, [*names, target], dict(zip(names, names, strict=True)))

    headers = {name: table.columns[table.index(name)] for name in found.names}
    columns = [name for name in table.columns if name not in PREDICTIONS]
    if target not in table:
        return Sheet(found, target, goal, [*columns, target], headers)
    sheet = Sheet(found, table.columns[table.index(target)], goal, columns, headers)
    rows = _rows(own[id(table)], found)
    for settings, result in zip(rows, results, strict=True):
        if result is None:
            sheet.pending.append(settings)
        else:
            sheet.runs.append((settings, result))
    if pool is None:
        warn_of_mixture(table, rows)
    return sheet


def _has_cells(path: Path) -> bool:
    start = first_text(path, MIB)
    # No text at all from a file with content means that it is binary, which the reader reports.
    binary = not start and not is_workbook(path) and len(first_bytes(path, 5)) > 4
    return binary or bool(re.search(r'[^\s,;"]', start))


def _without_blank_runs(table: Table, names: list[str], target: str) -> Table:
    """Leave out the rows whose ids were typed ahead, and those of dashes."""
    if names:
        wanted = [*names, *([target] if target in table else other_columns(table, table.columns))]
    else:
        wanted = other_columns(table, table.columns)
        wanted = wanted[1:] if len(wanted) > 2 and all(table.text(wanted[0])) else wanted
    used = [i for i, name in enumerate(table.columns) if name in wanted]
    used += map(table.index, [*names, *[target] * (target in table)])
    kept = [i for i, row in enumerate(table.rows) if any(row[j].strip("-–—") for j in used)]
    return replace(table, rows=[table.rows[i] for i in kept], lines=[table.lines[i] for i in kept])


def _factor_columns(source: Table, sheet: Table | None, target: str) -> tuple[list[str], list[str]]:
    """The settings and the ids among the columns that the sheet and the source of levels share."""
    names = [name for name in source.columns if sheet is None or name in sheet]
    if target in source:
        names = [name for name in names if name != source.columns[source.index(target)]]
    factors, ids = setting_columns(source, names, target)
    if not factors:
        raise InputError(
            f"{source.path}: has no column of settings that the sheet has; set factors"
        )
    return factors, ids


def _only_result(table: Table, names: list[str]) -> str:
    taken = {table.columns[table.index(name)] for name in names}
    spare = other_columns(table, [name for name in table.columns if name not in taken])
    if len(spare) != 1:
        choices = listing(spare or table.columns)
        raise InputError(f"{table.path}: set target to the column of results: {choices}")
    return spare[0]


def _account(
    table: Table,
    names: list[str],
    target: str,
    ids: list[str],
    stated: dict[str, Any],
    shared: list[str],
) -> None:
    """Give each column of the sheet, or of the candidates, its role. Those that are
    ``shared`` by both have been weighed as factors already, with any warning."""
    if target in table and table.index(target) in map(table.index, names):
        raise InputError(f"{table.path}: '{target}' cannot be both the target and a factor")
    has_target = target in table

    def own(columns: Sequence[str]) -> tuple[str, ...]:
        return tuple(table.columns[table.index(name)] for name in columns)

    roles = [
        replace(_FACTOR, inferred=own(names)),
        replace(_TARGET, inferred=own([target] * has_target), numeric=False),
        Role(ID, "", many=True, inferred=own(ids)),
        *SET_ASIDE,
        Role(
            NOT_USED,
            "",
            many=True,
            inferred=tuple(n for n in other_columns(table, table.columns) if n in shared),
        ),
    ]
    resolve(table, roles, stated | ({} if has_target else {"target": None}))


def _rows(faults: Faults, space: Space) -> list[Row]:
    """A table's settings, checked against the space and spelled as it spells them."""
    table, columns = faults.table, []
    for factor in space.factors:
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
    return [dict(zip(space.names, row, strict=True)) for row in zip(*columns, strict=True)]
