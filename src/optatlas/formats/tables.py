"""The one table reader, and a CSV writer that is safe to open in a spreadsheet."""

import csv
import itertools
import logging
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError, suggest
from optatlas.core.files import atomic
from optatlas.formats.numbers import MISSING, decimal_mark, is_number, parse_number, unit_of
from optatlas.formats.table_shapes import (
    FORMULA_STARTS,
    find_delimiter,
    fold,
    is_header,
    is_total,
    split_rows,
    usual_width,
    without_spare,
    without_titles,
)
from optatlas.formats.text import read_text

MAX_CELLS = 30_000_000
INDEX = "column 1"
"""The name of a first column that has none."""
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Table:
    """Cells as trimmed text, so that a label such as ``NA`` or ``007`` survives.

    Columns are found whatever their letter case, and with spaces, ``_`` and ``-`` alike.
    """

    path: Path
    """The file, for messages."""
    columns: list[str]
    """Names as in the file; "1", "2", ... where it has no header."""
    rows: list[list[str]]
    """Each row's cells, one for each column."""
    lines: list[int]
    """Each row's line in the file, for messages."""
    delimiter: str
    """What separates cells in the file."""
    has_header: bool
    """Whether the file names its columns."""

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return fold(name) in self._positions

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for i, column in enumerate(self.columns):
            positions.setdefault(fold(column), []).append(i)
        return positions

    @cached_property
    def _decimal_mark(self) -> str | None:
        return decimal_mark(itertools.chain.from_iterable(self.rows))

    def index(self, name: str) -> int:
        """Find a column.

        Args:
            name: Its name.

        Returns:
            Its position, from 0.

        Raises:
            InputError: No column has that name, or several have.
        """
        alike = self._positions.get(fold(name), [])
        found = [i for i in alike if self.columns[i] == name] or alike
        if len(found) > 1:
            raise InputError(f"{self.path}: has {len(found)} columns named '{name}'; rename one")
        if not found:
            raise InputError(f"{self.path}: has no column '{name}'; {suggest(name, self.columns)}")
        return found[0]

    def error(self, row: int, name: str, problem: str) -> InputError:
        """An error that names the file, the line of ``rows[row]`` and the column."""
        return InputError(f"{self.path}: row {self.lines[row]}, column '{name}': {problem}")

    def text(self, name: str) -> list[str]:
        """A column's cells.

        Args:
            name: The column's name.

        Returns:
            One string for each row.
        """
        position = self.index(name)
        return [row[position] for row in self.rows]

    def is_numeric(self, name: str) -> bool:
        """Whether a column has numbers and, blanks aside, nothing else."""
        filled = [cell for cell in self.text(name) if cell]
        return bool(filled) and all(map(is_number, filled))

    def numbers(self, name: str, *, missing: bool = False) -> np.ndarray:
        """A column as numbers.

        Args:
            name: The column's name.
            missing: Whether blanks and marks such as ``NA`` give NaN, and no error.

        Returns:
            [rows] in float64.
        """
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
        """Several columns as numbers.

        Args:
            names: The columns; by default all, but for an unnamed first one that only numbers the
                rows.

        Returns:
            [rows, columns] in float64, all finite.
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
        if not any("," in cell or "." in cell for cell in cells):
            return "."
        if mark := decimal_mark(cells) or self._decimal_mark:
            return mark
        unclear = [row for row, cell in enumerate(cells) if "," in cell and is_number(cell)]
        if unclear and self.delimiter != ";":
            cell = cells[unclear[0]]
            fix = f"write {cell.replace(',', '')} or {cell.replace(',', '.')}"
            raise self.error(unclear[0], name, f"{cell!r} can be read in two ways; {fix}")
        return "," if unclear else "."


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


def read_table(
    path: Path, required: Sequence[str] = (), *, header: bool | None = True, spare: int = 0
) -> Table:
    """Read delimited text as people save it.

    Args:
        path: Cells split by commas, semicolons, tabs, bars or spaces; perhaps gzipped.
        required: Columns that must be there. They also help to find the header under a title.
        header: Whether the first row names the columns; None takes a row of numbers as data.
        spare: A row may end in exactly so many numbers that have no column, which are dropped.

    Returns:
        The cells as text. A last row that totals the others is left out, with a warning.

    Raises:
        InputError: The file is empty, lacks a required column, or has a row that is too long.
    """
    text, first_line = read_text(path).replace("\u00a0", " "), 1
    if declared := re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE):  # Excel's hint
        text, delimiter, first_line = text[declared.end() :], declared[1], 2
    else:
        delimiter = find_delimiter(path, text, required, header)
    _check_cells(path, text.count(delimiter) + text.count("\n"))
    rows = list(split_rows(path, text, delimiter, first_line))
    rows = without_titles(without_spare(rows, required, spare), required)
    if not rows:
        raise InputError(f"{path}: is empty")
    first = rows[0][1]
    if header is None:
        header = is_header(path, rows)
    elif header and all(map(is_number, first)):
        raise InputError(f"{path}: row {rows[0][0]} holds only numbers; add a row of column names")
    width = max(i for i, cell in enumerate(first, 1) if cell) if header else usual_width(rows)
    columns = [str(i + 1) for i in range(width)]
    if header:
        columns = [
            name or (f"column {i + 1}" if i else INDEX) for i, name in enumerate(first[:width])
        ]
    body = rows[1:] if header else rows
    _check_cells(path, len(body) * width)  # short rows are filled up
    for line, cells in body:
        if any(cells[width:]):
            raise InputError(
                f"{path}: row {line} has more than the table's {width} columns; "
                f"name every column, and quote cells that hold {delimiter!r}"
            )
        if len(cells) != width:
            cells[:] = cells[:width] + [""] * (width - len(cells))
    if len(body) > 2 and is_total([cells for _, cells in body]):
        log.warning("%s: row %d is a total of the rows above, and is left out", path, body.pop()[0])
    table = Table(
        path, columns, [row[1] for row in body], [row[0] for row in body], delimiter, header
    )
    for name in required:
        table.index(name)
    return table


def _check_cells(path: Path, count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(f"{path}: has over {MAX_CELLS:,} cells, the limit for a table; use a part")


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write UTF-8 CSV atomically. NaN and None are left blank.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which
    :func:`read_table` takes off again.

    Args:
        path: The file to write.
        columns: The header.
        rows: Each row's cells, in that order.
    """
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerows(map(_cell, row) for row in itertools.chain([columns], rows))


def _cell(value: object) -> object:
    if isinstance(value, float | np.floating) and math.isnan(value):
        return ""
    if isinstance(value, str) and value.startswith(FORMULA_STARTS) and not is_number(value):
        return "'" + value
    return value
