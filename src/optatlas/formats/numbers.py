"""Numbers as people and spreadsheets spell them."""

import math
import re
from collections.abc import Iterable

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"})

_UNITS = "$€£¥%"
# A true minus sign, and the full-width forms of East Asian keyboards.
_TYPESET = {0x2212: "-"} | {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)}
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_SPACED = re.compile(r"[+-]?\d{1,3}([ '\u2019\u00a0\u202f]\d{3})+([.,]\d*)?")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
_TWO_WAYS = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")


class Typed(str):
    """A cell that a workbook holds as a number, so that it can be read in one way only."""

    __slots__ = ()


def unmistakable(cell: str) -> str:
    """A number with a decimal point, spelt so that the point cannot group thousands."""
    return cell + "0" if _TWO_WAYS.fullmatch(cell) else cell


def unit_of(cell: str) -> str:
    """The currency or percent sign on a cell, if any."""
    return "".join(sign for sign in _UNITS if sign in cell)


def parse_number(cell: str, decimal: str = ".") -> float | None:
    """Read a finite number whose decimal mark is ``decimal``; None if the cell is not one."""
    if isinstance(cell, Typed):
        return float(cell)
    text = cell.translate(_TYPESET).strip().strip(_UNITS).strip()
    if text[:1] == "-" and text[1:2] and text[1] in _UNITS:
        text = "-" + text[2:]
    if _SPACED.fullmatch(text):
        text = re.sub(r"[^-+\d.,]", "", text)
    grouping = "," if decimal == "." else "."
    if _GROUPED[decimal].fullmatch(text):
        text = text.replace(grouping, "")
    if grouping in text or not _PLAIN.fullmatch(text := text.replace(",", ".")):
        return None
    value = float(text)
    return value if math.isfinite(value) else None


def number_or_none(cell: str) -> float | None:
    """A cell's value with a decimal point, else with a decimal comma; to tell kinds of cell by."""
    value = parse_number(cell)
    return parse_number(cell, ",") if value is None else value


def is_number(cell: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    return number_or_none(cell) is not None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark shown by the first cell that can be read in one way only."""
    for cell in cells:
        if ("." in cell or "," in cell) and not _TWO_WAYS.fullmatch(cell):
            point, comma = parse_number(cell), parse_number(cell, ",")
            if (point is None) != (comma is None):
                return "," if point is None else "."
    return None
