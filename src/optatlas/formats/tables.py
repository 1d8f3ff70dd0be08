"""The one table reader, and a CSV writer that is safe to open in a spreadsheet."""

import contextlib
import csv
import io
import itertools
import logging
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError, suggest
from optatlas.core.files import atomic
from optatlas.formats.numbers import MISSING, decimal_mark, is_number, parse_number, unit_of
from optatlas.formats.text import read_text

MAX_CELLS = 30_000_000
INDEX = "column 1"
"""The name of a first column that has none."""
log = logging.getLogger(__name__)
_SAMPLE_LINES = 200
_TOTALS = ("total", "totals", "sum", "grand total", "summe", "gesamt")
_FORMULA = ("=", "+", "-", "@", "\t", "\r")
_ESCAPED = tuple("'" + start for start in _FORMULA)

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    """Cells as trimmed text, so that a label such as ``NA`` or ``007`` survives.

    Columns are found whatever their letter case, and with spaces, ``_`` and ``-`` alike.
    """

    path: Path
    columns: list[str]
    """Names as in the file; "1", "2", ... where it has no header."""
    rows: list[list[str]]
    lines: list[int]
    """Each row's line in the file, for messages."""
    delimiter: str
    has_header: bool

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return _fold(name) in map(_fold, self.columns)

    def index(self, name: str) -> int:
        """The position of a column."""
        found = [i for i, column in enumerate(self.columns) if column == name]
        found = found or [
            i for i, column in enumerate(self.columns) if _fold(column) == _fold(name)
        ]
        if len(found) > 1:
            raise InputError(f"{self.path}: has {len(found)} columns named '{name}'; rename one")
        if not found:
            raise InputError(f"{self.path}: has no column '{name}'; {suggest(name, self.columns)}")
        return found[0]

    def error(self, row: int, name: str, problem: str) -> InputError:
        """An error that names the file, the line of ``rows[row]`` and the column."""
        return InputError(f"{self.path}: row {self.lines[row]}, column '{name}': {problem}")

    def text(self, name: str) -> list[str]:
        """A column's cells."""
        position = self.index(name)
        return [row[position] for row in self.rows]

    def is_numeric(self, name: str) -> bool:
        """Whether a column has numbers and, blanks aside, nothing else."""
        filled = [cell for cell in self.text(name) if cell]
        return bool(filled) and all(map(is_number, filled))

    def numbers(self, name: str, *, missing: bool = False) -> np.ndarray:
        """A column as floats. With ``missing``, blanks and marks such as ``NA`` give NaN."""
        cells = self.text(name)
        decimal = self._decimal(name, cells)
        if decimal == "." and (plain := _plain_floats(cells)) is not None:
            return plain
        values, units = np.full(len(cells), np.nan), set()
        for row, cell in enumerate(cells):
            if missing and cell.casefold() in MISSING:
                continue
            if (value := parse_number(cell, decimal)) is None:
                raise self.error(row, name, _complaint(cell, decimal))
            units.add(unit_of(cell))
            if len(units) > 1:
                raise self.error(row, name, f"{cell!r} is not in the unit of the rows above it")
            values[row] = value
        return values

    def matrix(self, names: Sequence[str] | None = None) -> np.ndarray:
        """Columns as a [rows, columns] array of finite floats.

        By default all of them, but for an unnamed first one that only numbers the rows.
        """
        names = names or self.columns[self._numbers_its_rows() :]
        return np.column_stack([self.numbers(name) for name in names])

    def _numbers_its_rows(self) -> bool:
        if not self.has_header or self.columns[0] != INDEX or len(self.columns) < 2:
            return False
        cells = self.text(INDEX)
        return any(cells == [str(i + start) for i in range(len(self))] for start in (0, 1))

    def _decimal(self, name: str, cells: list[str]) -> str:
        """The column's own evidence, else the table's; 1,234 with neither is refused."""
        everything = itertools.chain.from_iterable(self.rows)
        if not any("," in cell or "." in cell for cell in cells):
            return "."
        if mark := decimal_mark(cells) or decimal_mark(everything):
            return mark
        unclear = [row for row, cell in enumerate(cells) if "," in cell and is_number(cell)]
        if unclear and self.delimiter != ";":
            cell = cells[unclear[0]]
            fix = f"write {cell.replace(',', '')} or {cell.replace(',', '.')}"
            raise self.error(unclear[0], name, f"{cell!r} can be read in two ways; {fix}")
        return "," if unclear else "."


def _fold(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name).lstrip("# ").rstrip().casefold() or name


def _plain_floats(cells: list[str]) -> np.ndarray | None:
    try:
        values = np.array(cells, dtype=float)
    except ValueError:
        return None
    # Python reads 1_000 as a number.
    return values if np.isfinite(values).all() and "_" not in "".join(cells) else None


def _complaint(cell: str, decimal: str) -> str:
    if not cell:
        return "is empty; fill it in or delete the row"
    if is_number(cell):
        return f"{cell!r} does not use the decimal mark '{decimal}' of the other rows; use one mark"
    return f"{cell[:40]!r} is not a finite number; correct it or delete the row"


def read_table(path: Path, required: Sequence[str] = (), *, header: bool | None = True) -> Table:
    """Read delimited text as people save it.

    Args:
        path: Cells split by commas, semicolons, tabs, bars or spaces; perhaps gzipped.
        required: Columns that must be there. They also help to find the header under a title.
        header: Whether the first row names the columns; None takes a row of numbers as data.
    """
    text, first_line = read_text(path).replace("\u00a0", " "), 1
    if declared := re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE):  # Excel's hint
        text, delimiter, first_line = text[declared.end() :], declared[1], 2
    else:
        delimiter = _sniff(path, text, required, header)
    if text.count(delimiter) + text.count("\n") > MAX_CELLS:
        raise InputError(f"{path}: has over {MAX_CELLS:,} cells, the limit for a table; use a part")
    rows = _without_titles(list(_split(path, text, delimiter, first_line)), required)
    if not rows:
        raise InputError(f"{path}: is empty")
    first = rows[0][1]
    if header is None:
        header = _is_header(path, rows)
    elif header and all(map(is_number, first)):
        raise InputError(f"{path}: row {rows[0][0]} holds only numbers; add a row of column names")
    width = max(i for i, cell in enumerate(first, 1) if cell) if header else _usual_width(rows)
    columns = [str(i + 1) for i in range(width)]
    if header:
        columns = [
            name or (f"column {i + 1}" if i else INDEX) for i, name in enumerate(first[:width])
        ]
    body = rows[1:] if header else rows
    for line, cells in body:
        if any(cells[width:]):
            raise InputError(
                f"{path}: row {line} has more than the table's {width} columns; "
                f"name every column, and quote cells that hold {delimiter!r}"
            )
        cells[:] = cells[:width] + [""] * (width - len(cells))
    if len(body) > 2 and _is_total([cells for _, cells in body]):
        log.warning("%s: row %d is a total of the rows above, and is left out", path, body.pop()[0])
    table = Table(
        path, columns, [row[1] for row in body], [row[0] for row in body], delimiter, header
    )
    for name in required:
        table.index(name)
    return table


def _is_header(path: Path, rows: list[Row]) -> bool:
    """A first row with numbers in it is data, even with a bad cell: that must be reported."""
    (line, first), counting = rows[0], [str(i) for i in range(len(rows[0][1]))]
    if len(first) > 1 and first == ["", *counting[:-1]]:  # pandas' own names and index
        return True
    if len(first) > 2 and first == counting and any("." in "".join(row) for _, row in rows[1:2]):
        raise InputError(
            f"{path}: row {line} may be data or column numbers; delete it, or write it as 0.0, 1.0, ..."
        )
    return not any(map(is_number, first)) and any(c.casefold() not in MISSING for c in first)


def _is_total(rows: list[list[str]]) -> bool:
    """Whether the last row is labelled as a total, and some column does add up to it."""
    if not any(_fold(cell).rstrip(":") in _TOTALS for cell in rows[-1]):
        return False
    for column, decimal in itertools.product(zip(*rows, strict=True), ".,"):
        *parts, total = (parse_number(cell, decimal) for cell in column)
        if total and math.isclose(sum(filter(None, parts)), total, rel_tol=1e-3):
            return True
    return False


def _split(path: Path, text: str, delimiter: str, first_line: int = 1) -> Iterator[Row]:
    """Yield each row that is not blank, with its line number."""
    lines: Iterable[str] = io.StringIO(text)
    if delimiter == " ":
        lines = (
            re.sub(r"^([#%]) +", r"\1", line.replace("\t", " ").strip()) + "\n" for line in lines
        )
    else:  # strict parsing would refuse the padding in "a" , "b"
        padding = re.compile(f'(?<=[^"{re.escape(delimiter)}]") +(?={re.escape(delimiter)}|$)')
        lines = (padding.sub("", line) if '" ' in line else line for line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for raw in reader:
            cells = [cell[1:] if cell.startswith(_ESCAPED) else cell.strip() for cell in raw]
            if any(cells):
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{path}: row {line} has a stray or unclosed quote; is the file cut off?"
        ) from error


def _sniff(path: Path, text: str, required: Sequence[str], header: bool | None) -> str:
    """Choose the delimiter that splits most of the first rows into the same number of cells."""
    sample = "".join(itertools.islice(io.StringIO(text), _SAMPLE_LINES))
    best, best_score = ",", (False, 0)
    for delimiter in "\t;|, ":  # on a tie the earlier wins: 1,5;2,5 has decimal commas
        rows: list[Row] = []
        with contextlib.suppress(InputError):  # the sample may end inside a quoted cell
            rows.extend(_split(path, sample, delimiter))
        widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
        if not widths:
            continue
        named = len(required) > 1 and any(_names(cells, required) for _, cells in rows)
        agreeing = max(widths.values())
        if delimiter == " " and not named:
            agreeing = min(agreeing, _spaced_rows(rows, alone=not best_score[1]))
        if 2 * agreeing < len(rows) and not named and sum(widths.values()) * 2 < len(rows):
            continue
        if (named, agreeing) > best_score:
            best, best_score = delimiter, (named, agreeing)
    if best == "," and re.fullmatch(r"[^,\n]*[^\d\s,][^,\n]*\n(\s*-?\d+(,\d+)?\s*(\n|$))+", sample):
        if header is None and "," in sample:
            raise InputError(
                f"{path}: may be one column with decimal commas or two under a title; "
                "use decimal points, or name both columns"
            )
        return ";"
    return best


def _spaced_rows(rows: list[Row], *, alone: bool) -> int:
    """How many rows speak for spaces as the delimiter: they split numbers, never prose."""
    if alone and len({len(cells) for _, cells in rows}) == 1:
        return len(rows) if all(any(map(is_number, cells)) for _, cells in rows[1:]) else 0
    numeric = sum(len(cells) > 1 and all(map(is_number, cells)) for _, cells in rows)
    return numeric + (alone and numeric > 0)


def _names(cells: list[str], required: Sequence[str]) -> bool:
    return set(map(_fold, required)) <= set(map(_fold, cells))


def _usual_width(rows: list[Row]) -> int:
    """The commonest count of cells up to a row's last filled one; the larger on a tie."""
    ends = Counter(
        max(i for i, cell in enumerate(cells, 1) if cell) for _, cells in rows[:_SAMPLE_LINES]
    )
    return max(ends, key=lambda width: (ends[width], width))


def _without_titles(rows: list[Row], required: Sequence[str]) -> list[Row]:
    """Drop titles and comments: leading rows of text that do not span the table."""
    if not rows:
        return rows
    width = _usual_width(rows)
    if required:
        for start, (_, cells) in enumerate(rows[:_SAMPLE_LINES]):
            if _names(cells, required) and len(cells) >= width:
                return rows[start:]
    for start, (_, cells) in enumerate(rows):
        filled = [cell for cell in cells if cell]
        spans = any(cells[width - 1 :]) and (2 * len(filled) > width or not cells[0])
        if cells[0].startswith(("#", "%", "//")) and len(cells[0]) > 1 and start + 1 < len(rows):
            # Marked as a comment, it is the header only if the data follows at once.
            spans = spans and len(filled) == width and any(map(is_number, rows[start + 1][1]))
        if spans or all(map(is_number, filled)):
            return rows[start:]
    return rows


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write UTF-8 CSV atomically. NaN and None are left blank.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which
    :func:`read_table` takes off again.
    """
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerows(map(_cell, row) for row in itertools.chain([columns], rows))


def _cell(value: object) -> object:
    if isinstance(value, float | np.floating) and math.isnan(value):
        return ""
    if isinstance(value, str) and value.startswith(_FORMULA) and not is_number(value):
        return "'" + value
    return value
