"""Clouds from a mesh, a table, an array or a folder of those."""

import contextlib
import re
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError, listing, suggest
from optatlas.extent.mesh_files import MESH_SUFFIXES, read_vertices
from optatlas.extent.settings import MAX_DIMENSION
from optatlas.formats.arrays import MAX_ARRAY_BYTES, read_array
from optatlas.formats.numbers import MISSING, decimal_mark
from optatlas.formats.points import ARRAY_SUFFIXES, named_axes, numeric_columns
from optatlas.formats.table_shapes import fold
from optatlas.formats.tables import Table, read_table
from optatlas.formats.text import MIB, read_text, suffix, unzipped
from optatlas.formats.workbook_cells import is_workbook
from optatlas.formats.workbooks import SUFFIXES as BOOKS

SUFFIXES = (*MESH_SUFFIXES, *ARRAY_SUFFIXES, ".xyz", ".csv", ".tsv", ".txt", ".asc", *BOOKS)
LARGE_TEXT, HEAD_BYTES, MAX_ARRAY_AXES = MIB, 2**15, 5
_COMMENT = re.compile(r"^[ \t]*(#|//)( .*|[^\d,;\t\n]*)$", re.MULTILINE)


@dataclass(frozen=True)
class Clouds:
    """One cloud or many, in the file's units."""

    points: dict[str, np.ndarray]
    """[n, d] by name; a file of one cloud has the name ""."""
    columns: list[str]
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Rows:
    values: np.ndarray
    columns: list[str]
    ids: np.ndarray | None = None
    unused: Sequence[str] = ()
    """Numeric columns that were left out by a guess."""


def read_clouds(
    path: Path,
    columns: Sequence[str] | None = None,
    cloud_id: str | None = None,
    key: str | None = None,
) -> Clouds:
    """Read points. Rows marked NaN are dropped and counted; a blank coordinate is an error.

    Args:
        path: A file, or a folder with one file a cloud.
        columns: The coordinates; by default x, y and z in any case, else the first three.
        cloud_id: A column that tells many clouds in one file apart.
        key: Which array, in a file of several.

    Returns:
        ``points``, which holds each cloud's [n, d] array by name ("" for a file of one), with the
        ``columns`` taken and any ``warnings``.
    """
    if path.is_dir():
        return _folder(path, columns, cloud_id, key)
    if suffix(path) in MESH_SUFFIXES:
        vertices = read_vertices(path)
        rows = _picked(path, dict(zip("xyz", vertices.T, strict=True)), columns, cloud_id)
    elif suffix(path) in ARRAY_SUFFIXES:
        rows = _array(path, columns, cloud_id, key)
    else:
        rows = _large_table(path, columns, cloud_id) or _small_table(path, columns, cloud_id)
    values, ids, warnings = rows.values, rows.ids, []
    if not 2 <= len(rows.columns) <= MAX_DIMENSION:
        raise InputError(f"{path}: columns must name from 2 to {MAX_DIMENSION} coordinates")
    if (endless := np.isinf(values).any(axis=1)).any():
        raise InputError(f"{path}: point {endless.argmax() + 1} has an infinite coordinate")
    if (marked := np.isnan(values).any(axis=1)).any():
        values, ids = values[~marked], None if ids is None else ids[~marked]
        which = listing(np.flatnonzero(marked) + 1)
        warnings.append(f"{path.name}: {marked.sum():,} points with NaN were dropped: {which}.")
    if not len(values):
        raise InputError(f"{path}: has no points; a cloud needs at least one row of coordinates")
    if rows.unused:
        warnings.append(
            f"{path.name}: columns {listing(rows.columns)} are taken as coordinates and "
            f"{listing(rows.unused)} left out; set columns to choose others."
        )
    if ids is None:
        return Clouds({"": values}, rows.columns, warnings)
    names, first, group = np.unique(ids, return_index=True, return_inverse=True)
    parts = np.split(values[np.argsort(group, kind="stable")], np.bincount(group).cumsum()[:-1])
    return Clouds({str(names[i]): parts[i] for i in np.argsort(first)}, rows.columns, warnings)


def _folder(
    path: Path, columns: Sequence[str] | None, cloud_id: str | None, key: str | None
) -> Clouds:
    files = [f for f in sorted(path.iterdir()) if suffix(f) in SUFFIXES and f.name[0] != "."]
    if not (read := {f: read_clouds(f, columns, cloud_id, key) for f in files if f.is_file()}):
        raise InputError(f"{path}: holds no point cloud; its files must end in {listing(SUFFIXES)}")
    first = next(iter(read.values()))
    points: dict[str, np.ndarray] = {}
    for file, found in read.items():
        if len(found.columns) != len(first.columns):
            raise InputError(
                f"{file}: has {len(found.columns)} coordinates, and the files before it "
                f"{len(first.columns)}; run it apart"
            )
        points |= {f"{file.name}/{name}".rstrip("/"): p for name, p in found.points.items()}
    return Clouds(points, first.columns, [w for found in read.values() for w in found.warnings])


def _choose(
    path: Path, present: Sequence[str], numeric: Sequence[str], columns: Sequence[str] | None
) -> tuple[list[str], list[str]]:
    """The coordinates, and the columns that a guess leaves out."""
    if columns:
        return [_find(path, present, name) for name in columns], []
    if named := named_axes(present):
        return named, []
    if len(numeric) < 2:
        raise InputError(f"{path}: has fewer than two columns of numbers; write one point a row")
    return list(numeric[:3]), list(numeric[3:])


def _find(path: Path, present: Sequence[str], name: str) -> str:
    if found := next((column for column in present if fold(column) == fold(name)), None):
        return found
    raise InputError(f"{path}: has no column '{name}'; {suggest(name, present)}")


def _picked(
    path: Path, fields: dict[str, np.ndarray], columns: Sequence[str] | None, cloud_id: str | None
) -> _Rows:
    label = cloud_id and _find(path, list(fields), cloud_id)
    numeric = [n for n, v in fields.items() if v.dtype.kind in "iuf" and v.ndim == 1 and n != label]
    chosen, unused = _choose(path, numeric, numeric, columns)
    values = np.stack([fields[name] for name in chosen], axis=1, dtype=float)
    return _Rows(values, chosen, fields[label] if label else None, unused)


def _array(
    path: Path, columns: Sequence[str] | None, cloud_id: str | None, key: str | None
) -> _Rows:
    try:
        array = read_array(path, key, finite=False)
    except InputError as error:
        if "holds [(" not in str(error) and "holds {" not in str(error):
            raise
        records = _records(path, key)
        return _picked(path, {n: records[n] for n in records.dtype.names or ()}, columns, cloud_id)
    if array.ndim not in (2, 3) or array.shape[-2] <= 3 < 12 < array.shape[-1]:
        raise InputError(
            f"{path}: has shape {array.shape}; save one point a row, as [n, d] or [clouds, n, d]"
        )
    flat = array.reshape(-1, array.shape[-1])
    names = [str(i + 1) for i in range(flat.shape[1])]
    if columns or cloud_id or not 2 <= len(names) <= MAX_ARRAY_AXES:
        rows = _picked(path, dict(zip(names, flat.T, strict=True)), columns, cloud_id)
    else:
        rows = _Rows(
            flat.astype(float, copy=False), list("xyz"[: len(names)]) if len(names) < 4 else names
        )
    if array.ndim == 2:
        return rows
    return replace(rows, ids=np.repeat(np.arange(len(array)) + 1, array.shape[1]))


def _records(path: Path, key: str | None) -> np.ndarray:
    """A structured array, whose header the array reader has already seen."""
    with unzipped(path, MAX_ARRAY_BYTES) as plain:
        try:
            if not zipfile.is_zipfile(plain):
                return np.array(np.load(plain, mmap_mode="r", allow_pickle=False)).ravel()
            with zipfile.ZipFile(plain) as archive, np.load(plain, allow_pickle=False) as stored:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_ARRAY_BYTES:
                    raise ValueError(f"it is over {MAX_ARRAY_BYTES // MIB:,} MiB")
                return (stored[key] if key else max(stored.values(), key=np.size)).ravel()
        except (ValueError, OSError, EOFError, KeyError, zipfile.BadZipFile) as error:
            raise InputError(
                f"{path}: its records cannot be read ({error}); save it again"
            ) from error


def _parsed(path: Path, text: str, required: Sequence[str]) -> Table:
    """The table reader on ``text``, less the comments among its rows, speaking of ``path``."""
    data = re.search(r"^[ \t\"]*[-+.\d]", text, re.MULTILINE)
    start = data.start() if data else len(text)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "points.txt")
        copy.write_text(text[:start] + _COMMENT.sub("", text[start:]), encoding="utf-8")
        try:
            return replace(read_table(copy, required, header=None), path=path)
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(path))) from None


def _layout(
    path: Path, text: str, columns: Sequence[str] | None, cloud_id: str | None
) -> tuple[Table, list[str], list[str], str | None]:
    table = _parsed(path, text, [n for n in (*(columns or ()), cloud_id) if n and not n.isdigit()])
    if not len(table):
        raise InputError(f"{path}: has a header but no points; add some rows")
    label = cloud_id and _find(path, table.columns, cloud_id)
    numeric = [name for name in numeric_columns(table) if name != label]
    return table, *_choose(path, table.columns, numeric, columns), label


def _small_table(path: Path, columns: Sequence[str] | None, cloud_id: str | None) -> _Rows:
    table, chosen, unused, label = _layout(path, read_text(path), columns, cloud_id)
    for name in chosen:
        if "" in (cells := table.text(name)):
            raise table.error(cells.index(""), name, "is empty; fill it in or delete the row")
    values = np.column_stack([table.numbers(name, missing=True) for name in chosen])
    return _Rows(values, chosen, np.array(table.text(label)) if label else None, unused)


def _large_table(path: Path, columns: Sequence[str] | None, cloud_id: str | None) -> _Rows | None:
    """The first rows give the layout, and pandas reads the rest in a fraction of the memory.

    None where the file is small or anything is unusual: the table reader then names the fault.
    """
    with unzipped(path, MAX_ARRAY_BYTES) as plain, contextlib.suppress(ValueError):
        if plain.stat().st_size < LARGE_TEXT or is_workbook(path):
            return None
        import pandas as pd

        with plain.open(encoding="utf-8-sig") as stream:
            head = stream.read(HEAD_BYTES).rpartition("\n")[0]
        table, chosen, unused, label = _layout(path, head, columns, cloud_id)
        at = [table.index(name) for name in chosen]
        marks = {spell(mark) for mark in MISSING - {""} for spell in (str.lower, str.upper)}
        blocks = pd.read_csv(
            plain,
            sep=r"\s+" if table.delimiter == " " else table.delimiter,
            header=None,
            skiprows=table.lines[0] - 1,
            dtype=dict.fromkeys(at, float) | ({table.index(label): str} if label else {}),
            decimal=decimal_mark(cell for name in chosen for cell in table.text(name)) or ".",
            comment=None if label else "#",
            skipinitialspace=True,
            keep_default_na=False,
            na_values={i: [*marks, "NaN"] for i in at},
            chunksize=2**18,
        )
        with blocks:
            parts = [
                (b[at].to_numpy(), b[table.index(label)].to_numpy(str) if label else None)
                for b in blocks
            ]
        values, ids = zip(*parts, strict=True)
        return _Rows(np.vstack(values), chosen, np.concatenate(ids) if label else None, unused)
    return None
