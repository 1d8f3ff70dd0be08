"""Reading a search space and a sheet of past runs."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from optatlas.bayesopt.campaign import Campaign
from optatlas.bayesopt.columns import PREDICTIONS, factor_of, setting_columns
from optatlas.bayesopt.factors import Range
from optatlas.bayesopt.space import Goal, Row, Space
from optatlas.core.errors import InputError, listing, suggest
from optatlas.formats.numbers import MISSING, is_number
from optatlas.formats.tables import Table, read_table
from optatlas.formats.text import read_text
from optatlas.formats.yamlfile import read_yaml

MAX_RUNS, MAX_CANDIDATES = 5000, 500_000
PENDING = MISSING | {"pending", "running", "queued", "planned", "tbd"}
FAILED = frozenset({"failed", "fail", "failure", "error", "crashed", "aborted"})
_SPACE_KEYS = ("factors", "forbidden", "target", "goal")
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
            target, ids and notes.

    Returns:
        The ``space``, ``target`` and ``goal``, with the finished ``runs`` and the ``pending`` rows.
        Its ``tell`` hands them to an optimiser.
    """
    declared = _declared(space) if space else {}
    target = target or str(declared.get("target") or "")
    if factors and declared.get("factors"):
        raise InputError(f"{space}: lists the factors, so leave the key 'factors' out of the case")
    names = [str(name) for name in declared.get("factors") or factors]
    table = None
    if path and re.search(r'[^\s,;"]', read_text(path)):
        table = read_table(path, names or ([target] if target else []), spare=_PASTED_CELLS)
    pool = read_table(candidates, names) if candidates else None
    for read, limit in ((table, MAX_RUNS), (pool, MAX_CANDIDATES)):
        if read is not None and len(read) > limit:
            raise InputError(f"{read.path}: has over {limit:,} rows, the limit; use a part")
    if pool is not None and not len(pool):
        raise InputError(f"{candidates}: has no rows; list the settings that may be tried")

    source = table if pool is None else pool
    if not declared.get("factors"):
        if source is None or not len(source):
            raise InputError(
                f"{path}: has no runs to show what may be tried; set space or candidates"
            )
        if table is not None and not target and pool is None and not names:
            raise InputError(
                f"{path}: set target to the column of results: {listing(table.columns)}"
            )
        names = names or _factor_columns(source, table, target)
        declared["factors"] = {name: factor_of(source, name, ranges=pool is None) for name in names}
    origin = space or (source.path if source is not None else Path())
    found = _space(origin, declared)
    if pool is not None:
        found = _space(origin, declared, _rows(pool, found))
    goal = goal or declared.get("goal")
    if table is None:
        target = target or "result"
        return Sheet(found, target, goal, [*names, target], dict(zip(names, names, strict=True)))
    return _with_runs(table, found, target, goal)


def _factor_columns(source: Table, sheet: Table | None, target: str) -> list[str]:
    """The settings among the columns that the sheet and the source of levels both have."""
    names = [name for name in source.columns if sheet is None or name in sheet]
    if target in source:
        names = [name for name in names if source.index(name) != source.index(target)]
    if not (names := setting_columns(source, names)):
        raise InputError(
            f"{source.path}: has no column of settings that the sheet has; set factors"
        )
    return names


def _with_runs(table: Table, space: Space, target: str, goal: Goal | None) -> Sheet:
    headers = {name: table.columns[table.index(name)] for name in space.names}
    columns = [name for name in table.columns if name not in PREDICTIONS]
    if not target:
        spare = [name for name in columns if name not in headers.values()]
        spare = setting_columns(replace(table, rows=[]), spare)
        if len(spare) != 1:
            choices = listing(spare or columns)
            raise InputError(f"{table.path}: set target to the column of results: {choices}")
        target = spare[0]
    if not len(table) and target not in table:
        return Sheet(space, target, goal, [*columns, target], headers)
    target = table.columns[table.index(target)]
    if target in headers.values():
        raise InputError(f"{table.path}: '{target}' cannot be both the target and a factor")
    used = [table.index(name) for name in (*headers.values(), target)]
    table = _keep(table, [any(row[i] for i in used) for row in table.rows])  # ids typed ahead
    marks = [cell.casefold() for cell in table.text(target)]
    for row, mark in enumerate(marks):
        if mark not in PENDING | FAILED and not is_number(mark):
            fix = "give a number, 'failed', or nothing for a run that is under way"
            raise table.error(
                row, target, f"{table.text(target)[row][:40]!r} is not a result; {fix}"
            )
    values = iter(_keep(table, list(map(is_number, marks))).numbers(target).tolist())
    sheet = Sheet(space, target, goal, columns, headers)
    for settings, mark in zip(_rows(table, space), marks, strict=True):
        if mark in PENDING:
            sheet.pending.append(settings)
        else:
            sheet.runs.append((settings, math.nan if mark in FAILED else next(values)))
    return sheet


def _keep(table: Table, wanted: list[bool]) -> Table:
    kept = [i for i, keep in enumerate(wanted) if keep]
    return replace(table, rows=[table.rows[i] for i in kept], lines=[table.lines[i] for i in kept])


def _rows(table: Table, space: Space) -> list[Row]:
    """A table's settings, checked against the space and spelled as it spells them."""
    columns = []
    for factor in space.factors:
        name = table.columns[table.index(factor.name)]
        cells = table.numbers(name).tolist() if isinstance(factor, Range) else table.text(name)
        known: dict[Any, Any] = {}
        for row, cell in enumerate(cells):
            if cell in known:
                continue
            try:
                known[cell] = factor.decode(factor.encode(cell))
            except InputError as error:
                problem = "is empty; fill it in or delete the row" if cell == "" else str(error)
                raise table.error(row, name, problem) from error
        columns.append([known[cell] for cell in cells])
    return [dict(zip(space.names, row, strict=True)) for row in zip(*columns, strict=True)]
