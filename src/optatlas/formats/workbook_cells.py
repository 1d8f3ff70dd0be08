"""The cells of a workbook's sheet, as a person sees them."""

import csv
import datetime
import io
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError, damage_reported, listing, suggest
from optatlas.formats.account import NOT_USED, has_role, note
from optatlas.formats.isolation import cap_memory, isolated
from optatlas.formats.numbers import Typed, unmistakable
from optatlas.formats.streams import MIB, compression, first_bytes, suffix, unzipped
from optatlas.formats.table_limits import Limits
from optatlas.formats.table_shapes import Row, fold
from optatlas.formats.workbook_parts import MAX_WORKBOOK_BYTES, checked_size, with_errors_as_text
from optatlas.formats.workbooks import SUFFIXES, split_sheet

_BASE_MEMORY, _MEMORY_PER_BYTE = 160 * MIB, 60


def is_workbook(path: Path) -> bool:
    """Whether the content is a workbook. Instruments save plain text under ``.xls`` too."""
    head = first_bytes(path, 4)
    if head != b"PK\x03\x04":
        return head == b"\xd0\xcf\x11\xe0"
    if suffix(path) in SUFFIXES or compression(path):
        return suffix(path) in SUFFIXES
    try:
        with zipfile.ZipFile(path) as archive:
            return not {"xl/workbook.xml", "content.xml"}.isdisjoint(archive.namelist())
    except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError):
        return False


def read_sheet(limits: Limits) -> list[Row]:
    """The rows that are not blank, of the sheet that ``limits.path`` names or of the only one."""
    import pandas  # noqa: F401  # here, so that each child need not import it again

    file, stated = split_sheet(limits.path)
    with unzipped(file, MAX_WORKBOOK_BYTES) as plain, tempfile.TemporaryDirectory() as folder:
        with damage_reported(file):
            size = checked_size(plain, limits, named=stated is not None)

        def parse() -> tuple[list[str], str | None, list[Row]]:
            # The library fills the whole rectangle up to the farthest cell.
            cap_memory(_BASE_MEMORY + _MEMORY_PER_BYTE * size)
            return _parse(with_errors_as_text(plain, Path(folder, "book")), limits)

        fix = "delete any cells far from the table, or save it as CSV"
        names, chosen, rows = isolated(file, parse, seconds=5 + size / MIB, fix=fix)
    for name in names:
        if name == chosen:
            note(file, f"sheet {name}", "table", guessed=not stated)
        elif not has_role(file, f"sheet {name}"):  # another input may have named it
            note(file, f"sheet {name}", NOT_USED, guessed=True)
    return rows


def _parse(plain: Path, limits: Limits) -> tuple[list[str], str | None, list[Row]]:
    import pandas as pd

    with plain.open("rb") as stream, pd.ExcelFile(stream, engine="calamine") as book:
        names = list(map(str, book.sheet_names))
        if (chosen := _choose(limits.path, names, book.book)) is None:
            return names, None, []
        frame = book.parse(chosen, header=None, dtype=object, na_filter=False)
    values = frame.to_numpy()
    filled = values != ""
    lines, columns = filled.any(axis=1).nonzero()[0], filled.any(axis=0).nonzero()[0]
    if not len(lines):
        return names, chosen, []
    values = values[:, columns[0] : columns[-1] + 1]
    limits.check(cells=len(lines) * values.shape[1])
    rows = ((int(line) + 1, list(map(_shown, values[line]))) for line in lines)
    return names, chosen, limits.held((row for row in rows if any(row[1])), 1)


def _choose(path: Path, names: list[str], book: Any) -> str | None:
    file, stated = split_sheet(path)
    if stated is not None:
        found = [name for name in names if fold(name) == fold(stated)]
        if stated not in names and len(found) != 1:
            raise InputError(f"{file}: has no sheet '{stated}'; {suggest(stated, names)}")
        return stated if stated in names else found[0]
    filled = [n for n in names if len(names) == 1 or book.get_sheet_by_name(n).height]
    if len(filled) > 1:
        raise InputError(f"{file}: has {len(filled)} sheets ({listing(filled)}); set sheet to one")
    return filled[0] if filled else None


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return Typed(repr(value))
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value).replace("\u00a0", " ").replace("\r\n", "\n").strip()


def sheet_text(path: Path) -> str:
    """A sheet as CSV, each row on its own line number, for readers that look at text first."""
    writer, written = csv.writer(stream := io.StringIO(), lineterminator="\n"), 0
    for line, cells in read_sheet(Limits(path)):
        stream.write("\n" * (line - 1 - written))
        writer.writerow(unmistakable(cell) if isinstance(cell, Typed) else cell for cell in cells)
        written = line
    return stream.getvalue()
