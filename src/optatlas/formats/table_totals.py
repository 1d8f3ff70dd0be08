"""Rows that sum up a table, and are no part of its data."""

import functools
import math
import re
from collections.abc import Sequence
from pathlib import Path

from optatlas.core.errors import listing
from optatlas.formats.account import note, warn
from optatlas.formats.numbers import is_number, parse_number

_TOTAL = r"(grand |sub[ -]?|overall )?totals?|gesamt(summe)?|summe|insgesamt|totale|totaal"
_MEAN = r"sums?|σ|(overall )?(means?|averages?|avg)|mittel(wert)?|durchschnitt|moyenne|promedio"
_MEAN += r"|all \w+s"
_OTHER = r"median|min(imum)?|max(imum)?|std?[ .]*dev|std|sd|standard deviation|variance|count|range"
_ONLY_TOTAL, _LABEL, _BESIDE = (
    re.compile(rf"({words})[ .:]*(\(.*\))?", re.IGNORECASE)
    for words in (_TOTAL, f"{_TOTAL}|{_MEAN}", _OTHER)
)
_IN_LABEL = re.compile(rf"({_TOTAL}|{_MEAN})\b.{{0,24}}|.{{0,24}}\b({_TOTAL}):?", re.IGNORECASE)
_OF_GROUP = re.compile(rf"(.{{1,40}}\W)?({_TOTAL}):?|({_TOTAL})\W.{{1,40}}", re.IGNORECASE)
_MOST_ROWS, _SAMPLE = 12, 20


def without_totals(path: Path, body: list[tuple[int, list[str]]]) -> list[tuple[int, list[str]]]:
    """Drop the totals and means that the values confirm, and warn of those and of doubtful ones."""
    rows = [cells for _, cells in body]
    dropped = _subtotals(rows)
    rest = [i for i in range(len(rows)) if i not in dropped]
    totals, suspects = find_totals([rows[i] for i in rest])
    dropped, labelled = dropped | {rest[i] for i in totals}, {rest[i] for i in suspects}
    if dropped:
        lines = [body[i][0] for i in sorted(dropped)]
        warn(path, f"{_rows_are(lines)} left out, as a total or mean of the other rows")
        for line in lines:
            note(path, f"row {line}", "summary", guessed=True)
    if doubtful := [body[i][0] for i in sorted(labelled - dropped)]:
        warn(
            path,
            f"{_rows_are(doubtful)} labelled as a total or mean, but read as data, since the "
            "other rows do not confirm it; delete or rename it",
        )
    return [row for i, row in enumerate(body) if i not in dropped] if dropped else body


def find_totals(rows: list[list[str]]) -> tuple[set[int], set[int]]:
    """The positions of the totals and means that the values confirm, and of those so labelled."""
    if len(rows) < 2:
        return set(), set()
    texts = [i for i in range(len(rows[0])) if not any(is_number(r[i]) for r in rows[:_SAMPLE])]
    if len(texts) == len(rows[0]):
        return set(), set()
    texts = [i for i in texts if any(row[i] for row in rows[:_SAMPLE])]
    labels = sorted({0, *texts[:3]})
    named = next((i for i in texts if all(row[i] for row in rows[: len(rows) // 2 + 1])), 0)
    foot = len(rows)
    while foot > max(2, len(rows) - _MOST_ROWS) and (
        not rows[foot - 1][named]
        or any(p.fullmatch(rows[foot - 1][i]) for i in labels for p in (_IN_LABEL, _BESIDE))
    ):
        foot -= 1
    labelled = _labelled(rows, labels, foot)
    # Rows of data may look like a part of the foot, so each start is tried.
    dropped: set[int] = set()
    for start in range(foot, len(rows) + 1):
        suspects = labelled | set(range(start, len(rows)))
        if suspects and len(suspects) < len(rows) - 1 and not dropped:
            dropped = _confirmed(rows, suspects, labelled, labels, named, named in texts)
    # Without a total, two of the likes of "Min" and "StdDev" at the foot are still suspect.
    beside = {
        n for n in range(foot, len(rows)) if any(_BESIDE.fullmatch(rows[n][i]) for i in labels)
    }
    return dropped, labelled | (beside if len(beside) > 1 and not dropped else set())


def _subtotals(rows: list[list[str]]) -> set[int]:
    """The rows such as "North total" that add up the rows since the last one."""
    width = len(rows[0]) if rows else 0
    texts = [i for i in range(width) if not any(is_number(row[i]) for row in rows[:_SAMPLE])]
    called: set[int] = set()
    for i in texts[:3]:
        if words := set(filter(_OF_GROUP.fullmatch, {row[i] for row in rows})):
            called |= {n for n, row in enumerate(rows) if row[i] in words}
    found, start = set(), 0
    for n in sorted(called) if len(called) > 1 else ():
        block, cells = rows[start:n], [(i, c) for i, c in enumerate(rows[n]) if is_number(c)]
        if len(block) == 1:
            adds_up = bool(cells) and all(block[0][i] == cell for i, cell in cells)
        else:
            columns = ((cell, _statistics([row[i] for row in block])) for i, cell in cells)
            adds_up = any(
                column and _matches(cell, column, means=False) for cell, column in columns
            )
        if adds_up:
            found.add(n)
        start = n + 1
    # One such row may match by chance, as a bidder called Total would.
    return found if len(found) > 1 and 2 * len(found) >= len(called) else set()


def _rows_are(lines: list[int]) -> str:
    return f"row {lines[0]} is" if len(lines) == 1 else f"rows {listing(lines)} are each"


def _labelled(rows: list[list[str]], labels: list[int], foot: int) -> set[int]:
    """The rows that are called a total or a mean."""
    found: set[int] = set()
    for i in labels:
        distinct = {row[i] for row in rows if row[i][:1].isalpha()}
        words = set(filter(_LABEL.fullmatch, distinct))
        # Among the data, "mean" and "sum" are levels of a factor, such as a kind of pooling.
        if words and any(
            not _ONLY_TOTAL.fullmatch(cell) and (cell in words or _BESIDE.fullmatch(cell))
            for cell in {row[i] for row in rows[1:foot]}
            if cell.casefold() != "max" or cell == "max"  # Max is a name
        ):
            words = set(filter(_ONLY_TOTAL.fullmatch, words))
        if words:
            found |= {n for n, r in enumerate(rows) if r[i] in words and any(map(is_number, r))}
    return found


def _confirmed(
    rows: list[list[str]],
    suspects: set[int],
    labelled: set[int],
    labels: list[int],
    named: int,
    has_names: bool,
) -> set[int]:
    data = [row for n, row in enumerate(rows) if n not in suspects]
    statistics = functools.cache(lambda i: _statistics([row[i] for row in data]))
    nameless = not all(row[named] for row in data)
    counted = all(row[named] == str(n) for n, row in enumerate(data, 1))
    found, beside = set(), set()
    for n in suspects:
        row = rows[n]
        called = n in labelled or any(
            _IN_LABEL.fullmatch(row[i]) and all(other[i] != row[i] for other in data)
            for i in labels
        )
        unnamed = not row[named] and not nameless
        # A run at the centre of a design is the mean of the others, so a mean needs a label column.
        means = called or has_names or counted
        matches = [
            _matches(cell, statistics(i), means=means)
            for i, cell in enumerate(row)
            if (called or unnamed) and is_number(cell) and statistics(i)
        ]
        unnamed &= not named or matches.count(True) > 1  # one cell may match by chance
        if any(_BESIDE.fullmatch(row[i]) for i in labels):
            beside.add(n)
        elif any(matches) and (n in labelled or (False not in matches and (called or unnamed))):
            found.add(n)
    if not found:
        return found
    # A median or a maximum counts only in the company of a total or a mean. Above that it must
    # have no other words, as a bidder called Max would.
    return found | {
        n
        for n in beside
        if n > min(found) or sum(bool(c) and not is_number(c) for c in rows[n]) == 1
    }


def _statistics(cells: Sequence[str]) -> list[tuple[str, float, float, bool]]:
    """For each decimal mark: the sum, the mean, and whether the values vary."""
    found = []
    for decimal in ".," if any("." in cell or "," in cell for cell in cells) else ".":
        values = [v for cell in cells if (v := parse_number(cell, decimal)) is not None]
        if len(values) > 1 and math.isfinite(total := sum(values)):
            found.append((decimal, total, total / len(values), min(values) < max(values)))
    return found


def _matches(
    cell: str, column: list[tuple[str, float, float, bool]], *, means: bool
) -> bool | None:
    """Whether a cell is its column's sum or mean, as rounded; None where that says nothing."""
    verdict: bool | None = False
    for decimal, total, mean, varies in column:
        for mark in ".," if len(column) == 1 else decimal:
            if (value := parse_number(cell, mark)) is None:
                continue
            places = len(re.sub(r"\D", "", cell.partition(mark)[2]))
            rounding = min(0.51 * 10.0**-places, 0.05 * abs(value))
            if value and abs(value - total) <= max(rounding, 1e-3 * abs(value)):
                return True
            if abs(value - mean) <= max(rounding, 1e-9 * abs(value)):
                if means and varies:
                    return True
                verdict = verdict if varies else None
    return verdict
