"""The XML inside XLSX and ODS files, for what their parser does not tell: sizes and errors."""

import re
import zipfile
from pathlib import Path

from optatlas.core.errors import InputError
from optatlas.formats.streams import MIB
from optatlas.formats.table_limits import SPARE_ROWS, Limits

MAX_WORKBOOK_BYTES = 256 * MIB
_ROW_ENDS = (
    b"</v></c></row>",
    b"</is></c></row>",
    b"</text:p></table:table-cell></table:table-row>",
)
_EMPTY_ROW_END = b"<v></v></c></row>"
_REWRITES = [
    (sign, re.compile(pattern), text)
    for sign, pattern, text in (
        (b't="e"', rb'(<(?:\w+:)?c [^<>]*?\bt=)"e"', rb'\1"str"'),
        (  # a formula that no spreadsheet has computed yet
            b"</f>",
            rb'<c (r="\w+")(?: s="\d+")?(?: t="n")?><f>([^<]*)</f>(?:<v ?/>|<v></v>)?</c>',
            rb'<c \1 t="str"><v>=\2</v></c>',
        ),
        (
            b'value-type="error"',
            rb'<table:table-cell\b(?=[^<>]*value-type="error")'
            rb'(?=[^<>]*?( table:number-columns-repeated="\d+"))?[^<>]*?(/?)>',
            rb'<table:table-cell\1 office:value-type="string"\2>',
        ),
    )
]


def _holds_cells(name: str) -> bool:
    return name == "content.xml" or bool(re.fullmatch(r"xl/worksheets/[^/]+\.xml", name))


def _is_zip(plain: Path) -> bool:
    with plain.open("rb") as stream:
        return stream.read(2) == b"PK"


def checked_size(plain: Path, limits: Limits, *, named: bool) -> int:
    """A workbook's unpacked bytes. One that is surely past a limit is refused without parsing.

    ``named`` says that a sheet was named, so that the others may be longer.
    """
    if not _is_zip(plain):
        return _within_limit(limits.path, plain.stat().st_size)
    with zipfile.ZipFile(plain) as archive:
        parts = [part for part in archive.infolist() if "/media/" not in part.filename]
        size = _within_limit(limits.path, sum(part.file_size for part in parts))
        sheets = [part for part in parts if _holds_cells(part.filename)]
        if limits.rows and not (named and "content.xml" in archive.namelist()):
            counts = [_rows(archive, part, limits.rows + SPARE_ROWS) for part in sheets]
            limits.check((min if named else max)(counts, default=0) - SPARE_ROWS)
    return size


def _within_limit(path: Path, size: int) -> int:
    if size > MAX_WORKBOOK_BYTES:
        raise InputError(
            f"{path}: holds more than {MAX_WORKBOOK_BYTES // MIB} MiB once unzipped, the limit "
            "for a workbook; save the sheet as CSV, or use a part"
        )
    return size


def _rows(archive: zipfile.ZipFile, part: zipfile.ZipInfo, enough: int) -> int:
    """At least so many rows hold values."""
    count = 0
    with archive.open(part) as stream:
        while count <= enough and (data := stream.read(4 * MIB)):
            count += sum(map(data.count, _ROW_ENDS)) - data.count(_EMPTY_ROW_END)
    return count


def with_errors_as_text(plain: Path, copy: Path) -> Path:
    """The workbook, or a ``copy`` in which cells such as #DIV/0! are text, and not blank."""
    if not _is_zip(plain):
        return plain
    with zipfile.ZipFile(plain) as archive:
        changed = {}
        for name in filter(_holds_cells, archive.namelist()):
            data, count = archive.read(name), 0
            for sign, pattern, text in _REWRITES:
                if sign in data:
                    data, found = pattern.subn(text, data)
                    count += found
            if count:
                changed[name] = data
        if not changed:
            return plain
        with zipfile.ZipFile(copy, "w") as written:
            for name in archive.namelist():
                if "/media/" not in name:
                    written.writestr(name, changed.get(name) or archive.read(name))
    return copy
