"""The points of a table. A long one is read in blocks, in a fraction of the memory."""

import contextlib
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError
from optatlas.formats.account import accounting, note, warn
from optatlas.formats.axes import (
    COORDINATE,
    NAME,
    attributes,
    axis_columns,
    check_guess,
    check_units,
)
from optatlas.formats.cell_faults import Faults
from optatlas.formats.column_kinds import sample
from optatlas.formats.numbers import MISSING, decimal_mark
from optatlas.formats.roles import Role, resolve, suited
from optatlas.formats.streams import plain_name
from optatlas.formats.tables import Table, read_table
from optatlas.formats.text import MIB, compression, read_text, unzipped
from optatlas.formats.workbook_cells import is_workbook

MAX_POINT_TEXT, MAX_UNZIPPED_TEXT = 8192 * MIB, 1024 * MIB
LARGE_TEXT, HEAD_BYTES, _FOOT_ROWS = MIB, 2**15, 12
_COMMENT = re.compile(r"^[ \t]*(#|//)( .*|[^\d,;\t\n]*)$", re.MULTILINE)
_SUMMARY = re.compile(
    r"\b(\w*total\w*|sums?|means?|averages?|avg|summe|gesamt\w*|mittel\w*|durchschnitt|moyenne)\b",
    re.IGNORECASE,
)
_CLOUD = Role("cloud", "cloud_id", numeric=False, inferred=())
_MAY_BE_CLOUD = Role(
    "cloud", "cloud_id", words=("cloud", "part", "object", "shape"), many=True, groups=True
)


@dataclass(frozen=True)
class Rows:
    """A file's points, with the cloud of each where it has several."""

    values: np.ndarray
    columns: list[str]
    ids: np.ndarray | None = None


def cloud_columns(
    table: Table, columns: Sequence[str] | None, cloud_id: str | None
) -> tuple[list[str], str | None]:
    """The coordinates, and the column that tells clouds apart."""
    axes = [] if columns else axis_columns(table, COORDINATE.key, heights="taken")
    coordinate = replace(COORDINATE, inferred=tuple(axes) or None, most=3)
    stated = {coordinate.key: columns or None, _CLOUD.key: cloud_id or None}
    found = resolve(table, [coordinate, _CLOUD, attributes(table, axes), NAME], stated)
    chosen = found[coordinate.name]
    if columns:
        return chosen, next(iter(found[_CLOUD.name]), None)
    if len(chosen) < 2:
        raise InputError(
            f"{table.path}: has fewer than two columns of numbers; write one point a row"
        )
    check_units(table, chosen, coordinate.key)
    if not axes:
        check_guess(table, chosen, coordinate.key)
    for name in () if cloud_id else suited(table, _MAY_BE_CLOUD):
        cells = sample(table, name)
        if name not in chosen and 1 < len(set(cells)) <= len(cells) / 2:
            warn(
                table.path,
                f"all rows are one cloud, though '{name}' may tell several apart; "
                "set cloud_id if it does, or else columns",
            )
    return chosen, next(iter(found[_CLOUD.name]), None)


def read_rows(path: Path, columns: Sequence[str] | None, cloud_id: str | None) -> Rows:
    """Read a table's points; those marked as missing are NaN."""
    return _large_table(path, columns, cloud_id) or _small_table(path, columns, cloud_id)


def _parsed(path: Path, text: str, names: Sequence[str | None], *, whole: bool) -> Table:
    """The table reader on ``text``, less the comments among its rows, speaking of ``path``."""
    required = [name for name in names if name and not name.isdigit()]
    data = re.search(r"^[ \t\"]*[-+.\d]", text, re.MULTILINE)
    start = data.start() if data else len(text)
    if whole and not _COMMENT.search(text, start):
        return read_table(path, required, header=None)
    with tempfile.TemporaryDirectory() as folder:
        copy = folder / plain_name(path)
        copy.write_text(text[:start] + _COMMENT.sub("", text[start:]), encoding="utf-8")
        try:
            return replace(read_table(copy, required, header=None, whole=whole), path=path)
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(path))) from None


def _small_table(path: Path, columns: Sequence[str] | None, cloud_id: str | None) -> Rows:
    text = "" if is_workbook(path) else read_text(path)
    table = _parsed(path, text, [*(columns or ()), cloud_id], whole=True)
    if not len(table):
        raise InputError(f"{path}: has a header but no points; add some rows")
    chosen, label = cloud_columns(table, columns, cloud_id)
    faults = Faults(table)
    for name in chosen:
        for row in (row for row, cell in enumerate(table.text(name)) if not cell):
            faults.add(row, name, "is empty", "fill it in or delete the row")
    values = faults.matrix(chosen, missing=True)
    faults.refuse()
    return Rows(values, chosen, np.array(table.text(label)) if label else None)


def _large_table(path: Path, columns: Sequence[str] | None, cloud_id: str | None) -> Rows | None:
    """The first rows give the layout, and pandas reads the rest.

    None where the file is small or anything is unusual: the table reader then names the fault.
    """
    if is_workbook(path):
        return None
    if not compression(path) and path.stat().st_size > MAX_POINT_TEXT:
        raise InputError(f"{path}: is over {MAX_POINT_TEXT // MIB:,} MiB, the limit; use a part")
    with unzipped(path, MAX_UNZIPPED_TEXT) as plain, contextlib.suppress(ValueError):
        if plain.stat().st_size < LARGE_TEXT:
            return None
        with plain.open(encoding="utf-8-sig") as stream:
            head = stream.read(HEAD_BYTES).rpartition("\n")[0]
        with accounting(quiet=True) as top:
            table = _parsed(path, head, [*(columns or ()), cloud_id], whole=False)
        if not len(table) or _may_end_in_totals(plain, table):
            return None
        with accounting(quiet=True):  # nothing is told until the whole file has been read
            chosen, label = cloud_columns(table, columns, cloud_id)
        rows, first = _blocks(plain, table, chosen, label), table.matrix(chosen, missing=True)
        if not np.allclose(rows.values[: len(first)], first, 1e-9, 0, equal_nan=True):
            return None
        for (_, name), (role, _) in top.roles.items():
            if role == "count of rows":
                line = head.split("\n")[int(name.removeprefix("row ")) - 1]
                if int(re.sub(r"\D", "", line)) != len(rows.values):
                    return None
        for (_, name), (role, _) in top.roles.items():
            note(path, name, role, guessed=True)
        for warning in top.warnings:
            warn(path, warning.removeprefix(f"{plain_name(path)}: "))
        cloud_columns(table, columns, cloud_id)
        return rows
    return None


def _may_end_in_totals(plain: Path, head: Table) -> bool:
    """Whether one of the last rows is called a total or a mean, or lacks its label."""
    with plain.open("rb") as stream:
        stream.seek(max(0, plain.stat().st_size - HEAD_BYTES))
        lines = stream.read().decode(errors="replace").strip("\r\n").splitlines()[-_FOOT_ROWS:]
    labelled = head.delimiter != " " and all(row[0] for row in head.rows)
    return any(
        _SUMMARY.search(line) or (labelled and line.lstrip('" ').startswith(head.delimiter))
        for line in lines
        if not _COMMENT.match(line) and re.search(r"\d", line)
    )


def _blocks(plain: Path, head: Table, chosen: list[str], label: str | None) -> Rows:
    import pandas as pd

    at = [head.index(name) for name in chosen]
    marks = {spell(mark) for mark in MISSING - {""} for spell in (str.lower, str.upper)}
    blocks = pd.read_csv(
        plain,
        sep=r"\s+" if head.delimiter == " " else head.delimiter,
        header=None,
        skiprows=head.lines[0] - 1,
        dtype=dict.fromkeys(at, float) | ({head.index(label): str} if label else {}),
        decimal=decimal_mark(cell for name in chosen for cell in head.text(name)) or ".",
        comment=None if label else "#",
        skipinitialspace=True,
        keep_default_na=False,
        na_values={i: [*marks, "NaN"] for i in at},
        chunksize=2**18,
        compression=None,
    )
    with blocks:
        parts = [
            (b[at].to_numpy(), b[head.index(label)].to_numpy(str) if label else None)
            for b in blocks
        ]
    values, ids = zip(*parts, strict=True)
    return Rows(np.vstack(values), chosen, np.concatenate(ids) if label else None)
