"""How large a table may be, checked before its cells are held in memory."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from optatlas.core.errors import InputError
from optatlas.formats.table_shapes import Row

MAX_CELLS = 30_000_000
SPARE_ROWS = 250
"""Room for titles, a header and totals, until the rows of data have been told from them."""


@dataclass(frozen=True)
class Limits:
    """The most that one file may hold, with the words for its rows and columns."""

    path: Path
    rows: int | None = None
    columns: int | None = None
    rows_are: str = "rows"
    columns_are: str = "columns"

    def check(self, rows: int = 0, columns: int = 0, cells: int = 0) -> None:
        """Refuse a table that has at least so many rows of data, columns or cells."""
        for count, limit, words in (
            (rows, self.rows, f"{self.rows_are}, the limit"),
            (columns, self.columns, f"{self.columns_are}, the limit"),
            (max(cells, rows * columns), MAX_CELLS, "cells, the limit for a table"),
        ):
            if limit is not None and count > limit:
                raise InputError(f"{self.path}: has over {limit:,} {words}; use a part")

    def held(self, rows: Iterable[Row], columns: int) -> list[Row]:
        """The rows as a list, which never grows far past a limit."""
        most = min(self.rows or MAX_CELLS, MAX_CELLS // max(1, columns))
        kept = list(itertools.islice(rows, most + SPARE_ROWS + 1))
        self.check(len(kept) - SPARE_ROWS, columns)
        return kept

    def check_text(self, pieces: Iterable[str], delimiter: str, columns: int) -> None:
        """Count rows and cells as text streams by, outside quotes and without splitting it."""
        blank = re.compile(rf"\n(?=[ \t{re.escape(delimiter)}]*\n)")
        rows = cells = quoted = 0
        for piece in pieces:
            parts = piece.split('"')
            outside = "x".join(parts[quoted::2])
            quoted = (quoted + len(parts) - 1) % 2
            lines = outside.count("\n")
            cells += outside.count(delimiter) + lines
            self.check(cells=cells)
            rows += lines - len(blank.findall(outside)) - 1  # a blank row may span two pieces
            self.check(rows - SPARE_ROWS, columns)
