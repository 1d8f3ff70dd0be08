"""A column of numbers as a whole: whether its ``1.200`` is 1.2 or 1200, and its bad cells."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from optatlas.formats.numbers import (
    MISSING,
    Typed,
    decimal_mark,
    is_number,
    parse_number,
    unit_of,
    unmistakable,
)

Fault = tuple[int, str, str]
"""A cell's position in its column, what is wrong with it, and the fix."""
_OTHER = {".": ",", ",": "."}
_WITH_POINTS = frozenset("$£¥")  # currencies that are written with decimal points
_FAR = 30  # about halfway to 1,000 on a log scale
_SAMPLE = 2000


def shown_mark(cells: Sequence[str]) -> str | None:
    """The decimal mark that a column shows its neighbours. Lists such as 1,2,5 show none."""
    sample = [cell for cell in cells[:_SAMPLE] if cell.casefold() not in MISSING]
    mark = decimal_mark(cells)
    return mark if mark and 10 * sum(map(is_number, sample)) >= 9 * len(sample) else None


def read_column(
    cells: Sequence[str], delimiter: str, neighbours: Callable[[], str | None], *, missing: bool
) -> tuple[np.ndarray, list[Fault]]:
    """A column's values, with NaN for each fault. ``neighbours`` gives the other columns' mark."""
    decimal = decimal_mark(cells) or _likely_mark(cells, delimiter, neighbours)
    if decimal == "." and (plain := _plain_floats(cells)) is not None:
        return plain, []
    values, faults, units = np.full(len(cells), np.nan), [], {}
    for row, cell in enumerate(cells):
        if missing and cell.casefold() in MISSING:
            continue
        if (value := parse_number(cell, decimal or ".")) is None:
            faults.append((row, *_complaint(cell, decimal)))
        elif decimal is None and value != parse_number(cell, ","):
            faults.append((row, _both_readings(cell), "spell the whole column so"))
        else:
            values[row], units[row] = value, unit_of(cell)
    if len(counts := Counter(units.values())) > 1:
        usual = counts.most_common(1)[0][0]
        faults += [
            (row, f"{cells[row]!r} is not in the unit of the other rows", "use one unit")
            for row, unit in units.items()
            if unit != usual
        ]
    return values, faults


def _likely_mark(
    cells: Sequence[str], delimiter: str, neighbours: Callable[[], str | None]
) -> str | None:
    """For a column in which no cell shows the mark; None where both readings are plausible."""
    marked = [c for c in cells if ("." in c or "," in c) and not isinstance(c, Typed)]
    marked = [cell for cell in marked[:: 1 + len(marked) // _SAMPLE] if is_number(cell)]
    if not marked:
        return "."
    marks, beside = {mark for mark in ".," for cell in marked if mark in cell}, neighbours()
    if len(marks) != 1 or (beside and beside not in marks):
        return beside if marks else "."
    mark, currency = marks.pop(), set(unit_of("".join(marked))) - {"%"}
    weak, strong = _signs_of_thousands(cells, marked, mark)
    if mark == "," and currency & _WITH_POINTS:
        return None if beside else "."
    if beside:
        return None if strong or (currency and weak) else mark
    if currency == {"€"}:  # three decimals are rare in money, but fuel has them
        return _OTHER[mark] if weak else None
    if mark == "," and delimiter != ";":
        return "." if strong and delimiter == "," else None
    return None if strong or (weak and (delimiter == ";" or currency)) else mark


def _signs_of_thousands(cells: Sequence[str], marked: list[str], mark: str) -> tuple[bool, bool]:
    """Whether a column's whole numbers speak for thousands at all, and whether strongly.

    They do if they are far larger than the decimal reading. And what writes 950, not 950.000,
    would write 2.85, not 2.850.
    """
    plain = {cell for cell in cells if mark not in cell}
    whole = max((abs(parse_number(cell) or 0) for cell in plain), default=0)
    far = whole >= _FAR * min(abs(parse_number(cell, mark) or 0) for cell in marked)
    padded = whole >= 10 and any(re.search(r"[.,]\d\d0", cell) for cell in marked)
    return far or padded or whole >= 100, padded and (far or 100 <= whole < 1000)


def _both_readings(cell: str) -> str:
    small, large = sorted((parse_number(cell) or 0, parse_number(cell, ",") or 0), key=abs)
    return f"{cell!r} can be read in two ways, as {large:.0f} or {unmistakable(f'{small:g}')}"


def _plain_floats(cells: Sequence[str]) -> np.ndarray | None:
    try:
        values = np.array(cells, dtype=float)
    except ValueError:
        return None
    # Python reads 1_000 as a number.
    return values if np.isfinite(values).all() and "_" not in "".join(cells) else None


def _complaint(cell: str, decimal: str | None) -> tuple[str, str]:
    if not cell:
        return "is empty", "fill it in or delete the row"
    if is_number(cell):
        return (
            f"{cell!r} does not use the decimal mark '{decimal}' of the other rows",
            "use one mark",
        )
    return f"{cell[:40]!r} is not a finite number", "correct it or delete the row"
