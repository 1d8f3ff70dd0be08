"""Refusing a long table of bids past the limits, before its cells are held in memory."""

import csv
import itertools
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from optatlas.auctions.bid_columns import BidColumns, find_columns
from optatlas.auctions.cats import MAX_CELLS, MAX_GOODS, check_size
from optatlas.auctions.item_lists import split_items
from optatlas.auctions.settings import Reading
from optatlas.core.errors import InputError
from optatlas.formats.account import accounting
from optatlas.formats.table_limits import Limits
from optatlas.formats.tables import Table, read_table
from optatlas.formats.text import MAX_TEXT_BYTES, MIB, first_text, text_pieces
from optatlas.formats.workbook_cells import is_workbook

MAX_COLUMNS = MAX_GOODS + 100
_START, _START_CELLS, _BLOCK, _SPLIT = MIB // 2, 40_000, 20_000, 2_000


def check_ahead(path: Path, keys: Reading) -> None:
    """The first rows give the columns, and the items are counted as the rest streams by.

    Only some of the lists are split, so the count may be low, and the reader checks again.
    """
    with accounting(quiet=True):
        if not (start := _start(path, keys)):
            return
        table, columns = start
        if columns.marks or not columns.value:
            check_size(path, 0, len(columns.items))
            return
        items: set[str] = set()
        for number, (bids, cells) in enumerate(_blocks(path, table, columns)):
            with suppress(InputError):
                items.update(*split_items(path, cells, keys.item_separator).values())
            check_size(path, bids, len(items))
            if items and not number:  # counting lines is far quicker than splitting them
                words = f"bids on {len(items):,} items or more ({MAX_CELLS:,} bids times items)"
                limits = Limits(path, MAX_CELLS // len(items), rows_are=words)
                limits.check_text(
                    text_pieces(path, MAX_TEXT_BYTES), table.delimiter, len(table.columns)
                )


def _start(path: Path, keys: Reading) -> tuple[Table, BidColumns] | None:
    """None for a short file, or for one whose faults the reader will name."""
    if is_workbook(path) or len(text := first_text(path, _START)) < _START:
        return None
    lines = text.split("\n")[:-1]
    marks = max(1, *map(text.count, ",;\t"))
    with tempfile.TemporaryDirectory() as folder, suppress(InputError):
        kept = lines[: max(4, len(lines) * _START_CELLS // marks)]
        (copy := Path(folder, "start.csv")).write_text("\n".join(kept), "utf-8")
        if len(table := read_table(copy, max_columns=MAX_COLUMNS, whole=False)):
            return table, find_columns(table, keys)
    return None


def _blocks(path: Path, start: Table, columns: BidColumns) -> Iterator[tuple[int, list[str]]]:
    """At least how many bids have passed, and some of their latest lists."""
    at, bids = [start.index(name) for name in columns.items], 0
    for piece in text_pieces(path, MAX_TEXT_BYTES):
        lines = piece.splitlines(keepends=True)[start.lines[0] : -1]  # no header, no cut line
        rows = csv.reader(lines, delimiter=start.delimiter, skipinitialspace=True)
        with suppress(csv.Error):
            while block := list(itertools.islice(rows, _BLOCK)):
                cells = [row[i] for row in block for i in at if i < len(row)]
                bids += sum(map(any, block))
                yield bids, list(dict.fromkeys(cells))[:_SPLIT]
