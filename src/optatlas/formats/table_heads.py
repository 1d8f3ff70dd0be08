"""The top of a table: a line that counts the rows, the header, and a row of units."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from optatlas.formats.account import note, warn
from optatlas.formats.numbers import MISSING, is_number, number_or_none
from optatlas.formats.table_shapes import Row, fold, is_header, usual_width

_SAMPLE = 200
_NAMES = re.compile(
    r"(class|label|target|outcome|response|category|group|type|species|name|id|sample|item|index)"
    r"(e?s| id| name| label)?"
)
_WORD = re.compile(r"(?!(inf|infinity|true|false)$)[^\W\d][^\d]*\d*", re.IGNORECASE)
_SYMBOL = (
    r"[pnµμumcdhkMG]?(m|g|s|[lL]|M|N|Pa|bar|J|W|Wh|V|A|Ah|Hz|K|mol|t|rad|eV|Nm|B|Ω|cal|S|T)"
    r"|[°º] ?[CF]?|C|F|h|d|[%‰$€£¥Å]|(?i:deg ?[CF]?|degrees?|mins?|minutes?|secs?|seconds?|hrs?"
    r"|hours?|days?|years?|yr|rpm|pp[mb]|psi|atm|torr|eq|equiv|wt|vol|mol|ml|in|inch|ft|mi|lbs?|oz"
    r"|tons?|tonnes?|met(er|re)s?|percent|pcs|px|db|usd|eur|gbp|chf|a\.u|units?|ohms?|hv|hrc)"
)
_FACTOR = rf"({_SYMBOL})\.?(\^?-?[1-4]|[⁻¹²³]+)?( ?%)?"
_UNIT = re.compile(rf"\[.*\]|\(.*\)|(1 ?/ ?)?{_FACTOR}( ?[/·* ] ?{_FACTOR}){{0,3}}")
_NO_UNIT = re.compile(r"|[-–—]+|\[.*\]|\(.*\)|(?i:#? ?(units?|einheit(en)?|text|n/a|none):?)")


def stated_count(rows: list[Row]) -> int | None:
    """The whole number that stands alone in the first line of a wider table, as in a PTS file."""
    count, *others = rows[0][1]
    if len(rows) < 2 or any(others) or not re.fullmatch(r"[0-9]{1,12}", count):
        return None
    if usual_width(rows[1:_SAMPLE]) < 2:
        return None
    # With delimiters after it, it may be a row with blanks.
    return int(count) if not others or len(rows) - int(count) in (1, 2) else None


def names_columns(path: Path, rows: list[Row]) -> bool:
    """Whether the first row is a header. With numbers in it, the columns below must show that."""
    if is_header(path, rows):
        return True
    (line, first), below = rows[0], _columns(rows[1:_SAMPLE], len(rows[0][1]))
    filled = [(cell, cells) for cell, cells in zip(first, below, strict=True) if cells]
    numbers = [(v, cells) for cell, cells in filled if (v := number_or_none(cell)) is not None]
    words = [(cell, cells) for cell, cells in filled if not is_number(cell)]
    steps = [b - a for (a, _), (b, _) in itertools.pairwise(numbers)]
    ordered = bool(steps) and (min(steps) > 0 or max(steps) < 0)
    apart = ordered and len(rows) > 3 and all(_stands_apart(*pair) for pair in numbers)
    if not words:
        if apart and len(steps) > 1 and len(rows) > 5 and max(steps) - min(steps) < 1e-9:
            warn(path, f"row {line} is read as data; if it names the columns, put a word in it")
        return False
    if not numbers or not all(_may_name(*pair) for pair in words):
        return False
    over_numbers = sum(_are_numbers(cells) for _, cells in words)
    over_classes = any(1 < 2 * len(set(cells)) <= len(cells) + 1 for _, cells in words)
    over_classes &= len(rows) > 3
    if (
        any(_NAMES.fullmatch(fold(word)) for word, _ in words)
        or (over_numbers > max(1, len(numbers)) and len({word for word, _ in words}) == len(words))
        or (apart and (over_classes or over_numbers or not first[0]))
    ):
        return True
    if len(steps) > 1 and ordered and (apart or not first[0] or (over_classes > over_numbers)):
        warn(path, f"row {line} is taken as the column names; if it is data, add a header above it")
        return True
    return False


def _may_name(word: str, cells: list[str]) -> bool:
    if not word:  # the corner above a column of labels
        return not any(map(is_number, cells))
    fresh = word.casefold() not in MISSING and word.casefold() not in map(str.casefold, cells)
    return fresh and bool(_WORD.fullmatch(word))


def _stands_apart(value: float, cells: list[str]) -> bool:
    values = [v for cell in cells if (v := number_or_none(cell)) is not None] or [value]
    low, high = min(values), max(values)
    return not low - 3 * (high - low) <= value <= high + 3 * (high - low)


def _columns(rows: Sequence[Row], width: int) -> list[list[str]]:
    """The cells of each column that are not missing."""
    return [
        [cells[i] for _, cells in rows if i < len(cells) and cells[i].casefold() not in MISSING]
        for i in range(width)
    ]


def _are_numbers(cells: list[str]) -> bool:
    return 2 * sum(map(is_number, cells)) > len(cells)


def is_unit(cell: str) -> bool:
    """Whether a cell is the symbol of a unit, such as kg or m/s."""
    return bool(_UNIT.fullmatch(cell))


def split_units(path: Path, body: list[Row]) -> tuple[list[str], list[Row]]:
    """Take off a first row with units over the columns of numbers, and nothing over the others."""
    if len(body) < 2 or any(map(is_number, body[0][1])):
        return [], body
    (line, first), units = body[0], []
    for cell, below in zip(first, _columns(body[1:_SAMPLE], len(first)), strict=True):
        if _are_numbers(below) or not below:
            units.append(cell)
        elif not _NO_UNIT.fullmatch(cell):
            return [], body
    units = [unit for unit in units if _UNIT.fullmatch(unit) or not _NO_UNIT.fullmatch(unit)]
    dashes = all(re.fullmatch(r"[-–—:]*|\[-\]", cell) for cell in first)  # no units, or a rule
    if not (units or dashes) or any(
        unit.casefold() in MISSING or unit[0] in "#<>" for unit in units
    ):
        return [], body
    if not all(map(_UNIT.fullmatch, units)):
        if len(set(units)) < 2:  # as likely a bad cell, which must be reported
            return [], body
        warn(path, f"row {line} has no numbers, and is left out as a row of units")
    note(path, f"row {line}", "units", guessed=True)
    return first, body[1:]
