"""Reading a search space and a sheet of past runs."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from optatlas.bayesopt.campaign import Campaign
from optatlas.bayesopt.columns import (
    PREDICTIONS,
    blank_levels,
    factor_of,
    filled,
    limit_levels,
    predicted_columns,
)
from optatlas.bayesopt.factors import Labels, make_factor, position
from optatlas.bayesopt.mixtures import constant_sums
from optatlas.bayesopt.result_cells import read_results
from optatlas.bayesopt.sheet_tables import (
    factor_columns,
    give_roles,
    only_result,
    read_tables,
    settings_of,
)
from optatlas.bayesopt.space import Goal, Row, Space
from optatlas.bayesopt.space_files import blamed, read_declared, with_tables_read
from optatlas.bayesopt.targets import Targets
from optatlas.core.errors import InputError, listing
from optatlas.formats.account import warn
from optatlas.formats.cell_faults import Faults
from optatlas.formats.tables import Table


@dataclass(frozen=True)
class Sheet:
    """A space and the runs made in it."""

    space: Space
    target: str
    """The column of results, or the first of several."""
    goal: Goal | None
    """None if nobody said."""
    columns: list[str]
    """The sheet's columns in order, with ids and notes."""
    headers: dict[str, str]
    """Each factor's column."""
    runs: list[tuple[Row, Any]] = field(default_factory=list)
    """Finished runs with their result, or a mapping of several. NaN marks a missing one."""
    pending: list[Row] = field(default_factory=list)
    targets: dict[str, Any] = field(default_factory=dict)
    """By column, what is wanted of each result. A goal that nobody gave is None."""

    def wishes(self, goal: Goal = "max") -> dict[str, Any]:
        """The ``targets`` of an optimiser, with ``goal`` where nobody gave one."""
        return _with_goal(self.targets or {self.target: {"goal": self.goal}}, goal)

    def tell(self, campaign: Campaign) -> None:
        """Hand every run to a campaign."""
        for row, value in self.runs:
            campaign.tell(row, value)
        campaign.tell_pending(self.pending)


def _with_goal(targets: Mapping[str, Any], goal: Goal) -> dict[str, Any]:
    return {
        name: own | {"goal": goal} if own.get("goal", goal) is None else own
        for name, own in targets.items()
    }


def read_space(path: Path) -> Space:
    """Read a YAML or JSON file of ``factors``, with what is forbidden, constrained or described.

    Args:
        path: The file.

    Returns:
        The space.
    """
    declared = read_declared(path)
    known = with_tables_read(declared.get("descriptors", {}))
    with blamed(path):
        return _space(declared, _with_levels(declared.get("factors", {}), known, None), known)


def _space(
    declared: dict[str, Any],
    factors: dict[str, Any],
    known: dict[str, Any],
    candidates: list[Row] | None = None,
) -> Space:
    rules = declared.get("forbidden") or (), candidates
    return Space(factors, *rules, constraints=declared.get("constraints", ()), descriptors=known)


def _with_levels(
    factors: dict[str, Any], known: dict[str, Any], source: Table | None, *, extend: bool = False
) -> dict[str, Any]:
    """Labels whose levels are not listed, or with ``extend`` all, take those of the tables."""
    factors = {str(name): given for name, given in factors.items()}
    names = list(factors)
    with_rows = {
        names[position(names, n)]: own for n, own in known.items() if isinstance(own, dict)
    }
    for name, given in factors.items():
        own = {"type": given} if isinstance(given, str) else given
        if not isinstance(own, dict) or own.get("type") not in ("categorical", "smiles"):
            continue
        if "levels" not in own:
            cells = source.text(name) if source and name in source else []
            own = own | {"levels": list(dict.fromkeys(filter(None, cells)))}
        elif not extend:
            continue
        factors[name] = own
        if name in with_rows:
            seen = Labels(name, own["levels"])
            more = [level for level in with_rows[name] if seen.find(level) is None]
            factors[name] = own | {"levels": [*own["levels"], *more]}
    return factors


def _stated_targets(
    declared: dict[str, Any],
    target: str | None,
    goal: Goal | None,
    targets: Mapping[str, Any] | None,
) -> dict[str, Any]:
    """Each target as a mapping. The keys outrank the space file, and "" is one without a name."""
    if targets and (target or goal):
        raise InputError("give targets, or target and goal, but not both")
    stated = targets or declared.get("targets") or {}
    stated = {
        str(n): dict(t) if isinstance(t, Mapping) else {"goal": str(t)} for n, t in stated.items()
    }
    if stated and not target:
        if goal:
            raise InputError("the space file has targets, so leave the key 'goal' out of the case")
        return stated
    name = target or str(declared.get("target") or "")
    own = stated.get(name, {"goal": declared.get("goal")})
    return {name: own | {"goal": goal} if goal else own}


def read_sheet(
    path: Path | None,
    *,
    space: Path | None = None,
    candidates: Path | None = None,
    target: str | None = None,
    goal: Goal | None = None,
    factors: Sequence[str] = (),
    categorical: Sequence[str] = (),
    targets: Mapping[str, Any] | None = None,
    bounds: Mapping[str, Any] | None = None,
    constraints: Sequence[Mapping[str, Any]] | None = None,
    descriptors: Mapping[str, Path] | None = None,
    smiles: Sequence[str] = (),
) -> Sheet:
    """Read past runs. A row with no result is pending, and one such as ``failed`` is a failure.

    Args:
        path: The sheet, which may be empty; None stands for an empty one.
        space: A space file.
        candidates: A table of the rows that may be suggested. With neither it nor ``space``, the
            space is what the sheet shows.
        target: The column of results; by default the space file's, or the only one left over.
        goal: By default the space file's.
        factors: The factors' columns, where no space file lists them; by default all but the
            targets, ids, notes and other results.
        categorical: Those of them whose numbers are only labels, or stand beside words.
        targets: In place of ``target`` and ``goal``, what is wanted of each column of results.
        bounds: By target, the two values that it cannot pass.
        constraints: More of them than the space file has. Where neither states any, a sum that is
            the same in every row is kept.
        descriptors: By factor, a table of what is known of its levels.
        smiles: The factors whose levels are SMILES.

    Returns:
        The ``space``, ``target`` and ``goal``, with the finished ``runs`` and the ``pending`` rows.
        ``wishes()`` gives an optimiser's ``targets``, and ``tell`` hands it the runs.
    """
    declared = read_declared(space) if space else {}
    wanted = _stated_targets(declared, target, goal, targets)
    listed = bool(declared.get("factors"))
    if listed and (factors or categorical):
        key = "factors" if factors else "categorical"
        raise InputError(f"{space}: lists the factors, so leave the key '{key}' out of the case")
    names = [str(name) for name in declared.get("factors") or factors]
    results = list(filter(None, wanted))
    with blamed(space) if space and not targets else contextlib.nullcontext():
        pasted = len(predicted_columns(Targets(_with_goal(wanted, "max"))))
    table, pool = read_tables(path, candidates, names, results, pasted)
    source = table if pool is None else pool
    if not listed and (source is None or not len(source)):
        raise InputError(f"{path}: has no runs to show what may be tried; set space or candidates")

    shared = [n for n in (source.columns if source else ()) if table is None or n in table]
    stated, ids = {"factors": names or None, "target": results or None}, list[str]()
    if source is not None and not names:
        names, ids = factor_columns(source, table, results)
    results = results or ["result" if table is None else only_result(table, [*names, *ids])]
    if table:
        results = [table.columns[table.index(name)] for name in results]
    if len(set(results)) < len(results):
        raise InputError(f"targets: {listing(wanted)} name one column twice")
    wanted = _bounded(results, wanted, declared.get("bounds", {}) | dict(bounds or {}))
    known = declared.get("descriptors", {}) | dict(descriptors or {})
    known = with_tables_read(known | dict.fromkeys(smiles, "smiles"))
    blanks: dict[str, str] = {}
    if source is not None and not listed:
        limit_levels(source, names)
        blanks = blank_levels(source, names)
        table, pool = (read if read is None else filled(read, blanks) for read in (table, pool))
    own = {id(read): Faults(read) for read in (table, pool) if read is not None}
    for faults in own.values():
        give_roles(faults.table, names, results, ids, stated, shared)
    goals = Targets(_with_goal(wanted, "max")) if table else ()
    cells = [read_results(own[id(table)], t.name, low_is_good=t.sign < 0) for t in goals]
    source = table if pool is None else pool
    origin = space or (source.path if source is not None else Path())
    if source is not None and not listed:
        with blamed(origin):
            labels = {position(names, name) for name in (*categorical, *known)}
        declared["factors"] = {
            name: factor_of(
                own[id(source)],
                name,
                ranges=pool is None,
                labels=i in labels,
                blank=blanks.get(name) == "",
            )
            for i, name in enumerate(names)
        }
        own[id(source)].refuse()
    with blamed(origin):
        given = _with_levels(declared["factors"], known, source, extend=not listed and pool is None)
        made = [make_factor(name, factor) for name, factor in given.items()]
    allowed = None if pool is None else settings_of(own[id(pool)], made)
    rows = settings_of(own[id(table)], made) if table else []
    if constraints is not None:
        earlier = declared.get("constraints", [])
        declared["constraints"] = [*earlier, *constraints] if isinstance(earlier, list) else earlier
    with blamed(origin):
        found = _space(declared, given, known, allowed)
    if table and pool is None and "constraints" not in declared and (sums := constant_sums(rows)):
        found = _keeping(table, sums, declared, given, known) or found

    first = next(iter(wanted.values())).get("goal", "max")
    goal = None if first is None else "max" if Targets(wanted)[0].sign > 0 else "min"
    if table is None:
        headers = dict(zip(names, names, strict=True))
        return Sheet(found, results[0], goal, [*names, *results], headers, targets=wanted)
    headers = {name: table.columns[table.index(name)] for name in found.names}
    columns = [name for name in table.columns if name.split(" (")[0] not in PREDICTIONS]
    wanted = {table.columns[table.index(n)] if n in table else n: t for n, t in wanted.items()}
    columns += [name for name in wanted if name not in columns]
    sheet = Sheet(found, next(iter(wanted)), goal, columns, headers, targets=wanted)
    if table:
        _sort_runs(sheet, table, rows, cells)
    return sheet


def _bounded(columns: list[str], wanted: dict[str, Any], bounds: dict[str, Any]) -> dict[str, Any]:
    """The targets by their columns, with the bounds that were given apart."""
    targets = dict(zip(columns, wanted.values(), strict=True))
    for name, ends in bounds.items():
        column = columns[position(columns, name, "target for the bounds")]
        targets[column] = targets[column] | {"bounds": ends}
    Targets(_with_goal(targets, "max"))
    return targets


def _keeping(
    table: Table, sums: list[dict[str, Any]], declared: dict[str, Any], *rest: Any
) -> Space | None:
    """The space with the sheet's sums as constraints, if its factors can keep them."""
    said = " and ".join(f"{listing(own['sum'])} add up to {own['equals']:g}" for own in sums)
    try:
        space = _space(declared | {"constraints": sums}, *rest)
    except InputError:
        warn(
            table.path, f"{said} in every row, which the space's steps cannot keep; set constraints"
        )
        return None
    warn(
        table.path,
        f"{said} in every row or nearly, so the suggestions do too; set constraints to change that",
    )
    return space


def _sort_runs(
    sheet: Sheet, table: Table, rows: list[Row], cells: list[list[float | None]]
) -> None:
    """Put each row among the finished or the pending, and warn of results past their bounds."""
    waiting: list[np.ndarray] = []
    waiting_lines, closed = list[int](), []
    for line, row, values in zip(table.lines, rows, zip(*cells, strict=True), strict=True):
        point = sheet.space.encode([row])[0]
        if all(value is None for value in values):
            sheet.pending.append(row)
            waiting.append(point)
            waiting_lines.append(line)
            continue
        numbers = {
            n: math.nan if v is None else v for n, v in zip(sheet.targets, values, strict=True)
        }
        sheet.runs.append((row, numbers if len(numbers) > 1 else numbers[sheet.target]))
        # The same settings exactly may be a replicate that is still under way.
        i = sheet.space.meant(np.array(waiting), point) if waiting else None
        if i is not None and (waiting[i] != point).any():
            del waiting[i], sheet.pending[i]
            closed.append(f"{waiting_lines.pop(i)} (by row {line})")
    if closed:
        warn(
            table.path,
            f"results at rounded settings close the pending rows {listing(closed)}; "
            "delete those pending rows",
        )
    for target, column in zip(Targets(sheet.wishes()), cells, strict=True):
        (low, high), lines = target.bounds, zip(table.lines, column, strict=True)
        if past := [line for line, v in lines if v is not None and (v < low or v > high)]:
            warn(
                table.path,
                f"'{target.name}' is past its bounds in row {listing(past)}; check bounds",
            )
