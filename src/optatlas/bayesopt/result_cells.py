"""A sheet's column of results, as experimenters fill it in."""

import math
import re
from dataclasses import replace

from optatlas.core.errors import listing
from optatlas.formats.account import warn
from optatlas.formats.cell_faults import Faults
from optatlas.formats.numbers import MISSING, is_number, number_or_none, unit_of

PENDING = MISSING | {"pending", "running", "queued", "planned", "tbd", "in progress", "–", "—"}
FAILED = frozenset({"failed", "fail", "failure", "error", "crashed", "aborted"})
_UNCLEAR = frozenset({"-", "–", "—", "none", "?"})
_FORMULA_ERROR = re.compile(r"#[\w/]+[!?]|err:\d+")
_LOW = re.compile(
    r"traces?( amounts?)?|tr\.?|n[./]? ?[dr]\.?|n\.n\.|nil|b\.?d\.?l\.?|bl?[oq][dql]|spuren"
    r"|not? (detected|detectable|observed|reaction|product|conversion)|(none |un)detect(ed|able)"
    r"|(<|below )? ?(l?lo[dq]|[mr]?[dr]l|(the )?(limit of )?detection( limit)?)"
)
# Where low is good these must not pass for the best: n.d. may mean "not determined".
_NO_READING = re.compile(r"n[./]? ?[dr]\.?|not? (reaction|product|conversion)")
_LARGEST_SHARE = 1.5
_BOUND = re.compile(r"(<=?|≤|>=?|≥|~|≈|ca\.?|approx\.?)\s*(.+)")


def read_results(faults: Faults, target: str, *, low_is_good: bool = False) -> list[float | None]:
    """Each row of ``faults.table``: its result, NaN if it failed, or None if it is under way."""
    table = faults.table
    cells = table.text(target)
    unit = unit_of(next(filter(is_number, cells), ""))
    results: list[float | None] = [None] * len(cells)
    numbers: dict[int, str] = {}
    told: dict[str, list[int]] = {}
    below, low = [], []
    plain = [abs(value) for value in map(number_or_none, cells) if value is not None]
    may_be_shares = not unit and bool(plain) and max(plain) <= _LARGEST_SHARE
    for row, cell in enumerate(cells):
        mark, meaning = cell.casefold(), ""
        if is_number(cell):
            numbers[row] = cell
        elif mark in PENDING:
            meaning = "runs that are under way" * (mark in _UNCLEAR)
        elif mark in FAILED or _FORMULA_ERROR.fullmatch(mark):
            results[row], meaning = math.nan, "failed runs" * (mark not in FAILED)
        elif low_is_good and _NO_READING.fullmatch(mark):
            results[row], meaning = math.nan, "runs with no reading, and not as the lowest"
        elif "%" in mark and may_be_shares:  # a workbook holds the 80% that it shows as 0.8
            fix = "write it without %, as 0.05 for 5% if those are shares"
            faults.add(row, target, f"{cell[:40]!r} stands among plain numbers near 1 or less", fix)
        elif _LOW.fullmatch(mark):
            low.append(row)
        elif (bound := _BOUND.fullmatch(mark)) and is_number(bound[2]):
            # Read with the rest of the column, which shows the decimal mark.
            numbers[row] = bound[2].strip(unit_of(bound[2])) + unit
            is_below = bound[1][0] in "<≤" and (number_or_none(bound[2]) or 0) > 0
            below += [row] * is_below
            meaning = "low results, at half the limit" if is_below else "the number given"
        else:
            fix = "give a number, 'failed', or nothing for a run that is under way"
            faults.add(row, target, f"{cell[:40]!r} is not a result", fix)
        if meaning:
            told.setdefault(meaning, []).append(row)
    at = table.index(target)
    rows = [
        [*table.rows[row][:at], cell, *table.rows[row][at + 1 :]] for row, cell in numbers.items()
    ]
    part = replace(table, rows=rows, lines=[table.lines[row] for row in numbers])
    values = dict(zip(numbers, faults.matrix([target], part)[:, 0].tolist(), strict=True))
    values |= {row: values[row] / 2 for row in below}
    floor = min([0.0, *values.values()])
    if low:
        told[f"low results, at {floor:g}"] = low
    for row, value in (values | dict.fromkeys(low, floor)).items():
        results[row] = value
    for meaning, own in told.items():
        where = listing(f"{cells[row]!r} (row {table.lines[row]})" for row in own)
        fix = "write a number or 'failed' to change that"
        warn(table.path, f"in the target '{target}', these are taken as {meaning}: {where}; {fix}")
    return results
