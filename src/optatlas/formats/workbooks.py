"""Workbooks. A path such as ``book.xlsx#Bids`` names one sheet, wherever a table is read."""

import re
from pathlib import Path

from optatlas.core.errors import InputError

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_SHEET = re.compile(rf"(.*?(?:{'|'.join(map(re.escape, SUFFIXES))}))#(.+)", re.IGNORECASE)


def split_sheet(path: Path) -> tuple[Path, str | None]:
    """The file, and the sheet that the path names, if any."""
    found = _SHEET.fullmatch(path.name)
    return (path.with_name(found[1]), found[2]) if found and not path.exists() else (path, None)


def with_sheet(path: Path, sheet: str | None) -> Path:
    """The path of one sheet of a workbook."""
    if not sheet:
        return path
    if (file := split_sheet(Path(path))[0]).suffix.lower() not in SUFFIXES:
        raise InputError(f"sheet is a key of workbooks, and {file.name} is none")
    return Path(f"{file}#{sheet}")
