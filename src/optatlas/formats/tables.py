"""The one table reader, and a CSV writer that is safe to open in a spreadsheet."""

import collections
import contextlib
import csv
import itertools
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from optatlas.core.errors import MAX_LISTED, InputError, listing, suggest
from optatlas.core.files import atomic
from optatlas.formats.account import log as log
from optatlas.formats.account import note, note_all
from optatlas.formats.number_columns import read_column, shown_mark
from optatlas.formats.numbers import is_number
from optatlas.formats.table_heads import names_columns, split_units, stated_count
from optatlas.formats.table_limits import MAX_CELLS as MAX_CELLS
from optatlas.formats.table_limits import Limits
from optatlas.formats.table_shapes import (
    FORMULA_STARTS,
    Row,
    find_delimiter,
    fold,
    split_rows,
    usual_width,
    without_spare,
    without_titles,
    without_unit,
)
from optatlas.formats.table_totals import without_totals
from optatlas.formats.text import (
    MAX_TEXT_BYTES,
    chunks,
    first_text,
    is_gzipped,
    read_text,
    text_pieces,
)
from optatlas.formats.workbook_cells import is_workbook, read_sheet

INDEX = "column 1"
"""The name of a first column that has none."""
_HEAD_CHARACTERS, _HEAD_ROWS = 1 << 21, 200


@dataclass(frozen=True)
class Table:
    """Cells as trimmed text, so that a label such as ``NA`` or ``007`` survives.

    Columns are found whatever their letter case, and with spaces, ``_`` and ``-`` alike. ``X``
    finds ``X [mm]``, unless another column is ``X`` in some unit too.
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
    units: Sequence[str] = ()
    """Each column's cell in a row of units, if there is one."""

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return fold(name) in self._positions or len(self._unitless.get(fold(name), ())) == 1

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        return _positions(self.columns)

    @cached_property
    def _unitless(self) -> dict[str, list[int]]:
        """By its other name: without its unit, or with the one from the row of units."""
        found = _positions(map(without_unit, self.columns))
        for i, (name, unit) in enumerate(zip(self.columns, self.units, strict=False)):
            for brackets in ("({})", "[{}]") if unit else ():
                found.setdefault(fold(f"{name} {brackets.format(unit.strip('()[]'))}"), []).append(
                    i
                )
        return found

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark that the columns agree on."""
        columns = ([row[i] for row in self.rows] for i in range(len(self.columns)))
        marks = set(map(shown_mark, columns)) - {None}
        return marks.pop() if len(marks) == 1 else None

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
        if len(found := found or self._unitless.get(fold(name), [])) > 1:
            options = listing(f"'{self.columns[i]}'" for i in found)
            raise InputError(f"{self.path}: '{name}' may be any of {options}; name it in full")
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

        Raises:
            InputError: It lists the cells that are no numbers, or can be read in two ways.
        """
        return self._values([name], missing=missing)[0]

    def matrix(self, names: Sequence[str] | None = None, *, missing: bool = False) -> np.ndarray:
        """Several columns as numbers.

        Args:
            names: The columns; by default all, but for an unnamed first one that only numbers the
                rows.
            missing: As for :meth:`numbers`.

        Returns:
            [rows, columns] in float64, all finite unless ``missing``.

        Raises:
            InputError: It lists the bad cells of all these columns.
        """
        names = names or self.columns[self._numbers_its_rows() :]
        return np.column_stack(self._values(names, missing=missing))

    def _numbers_its_rows(self) -> bool:
        if not self.has_header or self.columns[0] != INDEX or len(self.columns) < 2:
            return False
        cells = self.text(INDEX)
        return any(cells == [str(i + start) for i in range(len(self))] for start in (0, 1))

    def _values(self, names: Sequence[str], *, missing: bool) -> list[np.ndarray]:
        columns, faults, count = [], [], 0
        for order, name in enumerate(names):
            values, bad = read_column(
                self.text(name), self.delimiter, lambda: self._decimal_mark, missing=missing
            )
            columns.append(values)
            count += len(bad)
            # Ranked within their column, so that one ruined column hides no other.
            faults += [(rank, order, *fault) for rank, fault in enumerate(bad[:MAX_LISTED])]
        if not faults:
            return columns
        shown = sorted(sorted(faults)[:MAX_LISTED], key=lambda fault: (fault[2], fault[1]))
        parts = [
            f"row {self.lines[row]}, column '{names[order]}': {problem}"
            for _, order, row, problem, _ in shown
        ]
        parts += [f"and {count - len(shown):,} more cells"] * (count > len(shown))
        fixes = dict.fromkeys(fix for *_, fix in shown)
        raise InputError(f"{self.path}: {'; '.join([*parts, *fixes])}")


def _positions(names: Iterable[str]) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for i, name in enumerate(names):
        positions.setdefault(fold(name), []).append(i)
    return positions


def read_table(
    path: Path,
    required: Sequence[str] = (),
    *,
    header: bool | None = True,
    spare: int = 0,
    max_rows: int | None = None,
    max_columns: int | None = None,
    rows_are: str = "rows",
    columns_are: str = "columns",
    whole: bool = True,
) -> Table:
    """Read delimited text or a workbook as people save it.

    Args:
        path: Cells split by commas, semicolons, tabs, bars or spaces; perhaps compressed. Or a
            workbook, where ``book.xlsx#Bids`` names one of several sheets.
        required: Columns that must be there. They also help to find the header under a title.
        header: Whether the first row names the columns; None decides by the kinds of its cells.
        spare: A row may end in exactly so many numbers that have no column, which are dropped.
        max_rows: The most rows of data. A longer file is refused before it is held in memory.
        max_columns: Likewise for columns.
        rows_are: The word for the rows in that refusal, such as "runs".
        columns_are: Likewise for columns.
        whole: False where the file is only the start of a table, whose rows cannot be counted.

    Returns:
        The cells as text, without a row of units or a leading count of the rows. Totals and
        means are left out too, with a warning.

    Raises:
        InputError: The file is empty or past a limit, lacks a required column, or has a row that
            is too long.
    """
    limits = Limits(path, max_rows, max_columns, rows_are, columns_are)
    if is_workbook(path):
        rows, delimiter = read_sheet(limits), ","
    else:
        rows, delimiter = _delimited(limits, required, header, spare)
    rows = without_titles(without_spare(rows, required, spare), required)
    if not rows:
        raise InputError(f"{path}: is empty")
    count_line = rows[0][0]
    if (count := stated_count(rows)) is not None:
        rows = without_titles(rows[1:], required)
    first = rows[0][1]
    if header is None:
        header = names_columns(path, rows)
    elif header and all(map(is_number, first)):
        raise InputError(f"{path}: row {rows[0][0]} holds only numbers; add a row of column names")
    width = _last_filled(first) if header else usual_width(rows)
    columns = [str(i + 1) for i in range(width)]
    if header:
        columns = [
            str(name) or (f"column {i + 1}" if i else INDEX) for i, name in enumerate(first[:width])
        ]
    body = rows[1:] if header else rows
    limits.check(columns=width, cells=len(body) * width)  # short rows are filled up
    units, body = split_units(path, body) if header else ([], body)
    if count is not None:
        if whole and count != len(body):
            raise InputError(
                f"{path}: row {count_line} counts {count:,} rows, but {len(body):,} follow; "
                "copy the file again if it is cut off, or delete that row"
            )
        note(path, f"row {count_line}", "count of rows", guessed=True)
    _fill(path, body, width, delimiter)
    body = without_totals(path, body) if whole else body
    limits.check(len(body))
    cells, lines = [row[1] for row in body], [row[0] for row in body]
    table = Table(path, columns, cells, lines, delimiter, header, units)
    for name in required:
        table.index(name)
    return table


def _delimited(
    limits: Limits, required: Sequence[str], header: bool | None, spare: int
) -> tuple[list[Row], str]:
    """The rows of a text file, and its delimiter. Its start gives the layout."""
    path, first_line, start = limits.path, 1, 0
    head = first_text(path, _HEAD_CHARACTERS).replace("\u00a0", " ")
    if declared := re.match(r'"?sep=(.)"?\n', head, re.IGNORECASE):  # Excel's hint
        start, delimiter, first_line = declared.end(), declared[1], 2
    else:
        delimiter = find_delimiter(path, head, required, header)
    top: list[Row] = []
    with contextlib.suppress(InputError):  # the start may end inside a quoted cell
        top.extend(itertools.islice(split_rows(path, head[start:], delimiter), _HEAD_ROWS))
    top = without_titles(without_spare(top, required, spare), required)
    width = _last_filled(top[0][1]) if top else 0
    limits.check(columns=width)
    if is_gzipped(path):  # it unzips faster than it is counted
        collections.deque(chunks(path, MAX_TEXT_BYTES), maxlen=0)
    limits.check_text(text_pieces(path, MAX_TEXT_BYTES), delimiter, width)
    text = read_text(path)[start:].replace("\u00a0", " ")
    rows = split_rows(path, text, delimiter, first_line)
    return limits.held(rows, width), delimiter


def _last_filled(cells: list[str]) -> int:
    return next(i for i in range(len(cells), 0, -1) if cells[i - 1])


def _fill(path: Path, body: list[Row], width: int, delimiter: str) -> None:
    for line, cells in body:
        if any(cells[width:]):
            raise InputError(
                f"{path}: row {line} has more than the table's {width} columns; "
                f"name every column, and quote cells that hold {delimiter!r}"
            )
        if len(cells) != width:
            cells[:] = cells[:width] + [""] * (width - len(cells))


def note_columns(table: Table, names: Iterable[str]) -> None:
    """For a table whose columns have fixed names: each of these that it has is its own role."""
    roles = {table.columns[table.index(name)]: name for name in names if name in table}
    note_all(table.path, table.columns, roles)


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
