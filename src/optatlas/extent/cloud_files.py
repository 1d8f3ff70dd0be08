"""Clouds from a mesh, a table, an array or a folder of those."""

import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError, listing
from optatlas.extent.cloud_tables import Rows, cloud_columns, read_rows
from optatlas.extent.mesh_files import MESH_SUFFIXES, other_parts, read_vertices
from optatlas.extent.settings import MAX_DIMENSION
from optatlas.formats import workbooks
from optatlas.formats.account import NOT_USED, heard, note, warn
from optatlas.formats.arrays import MAX_ARRAY_BYTES, list_arrays, read_array
from optatlas.formats.axes import COORDINATE
from optatlas.formats.points import ARRAY_SUFFIXES, POINTS, check_key, warn_of_counter
from optatlas.formats.roles import warn_of_spellings
from optatlas.formats.tables import Table
from optatlas.formats.text import MIB, suffix, unzipped

_TEXTS = (".xyz", ".csv", ".tsv", ".txt", ".asc", ".pts")
SUFFIXES = (*MESH_SUFFIXES, *ARRAY_SUFFIXES, *_TEXTS, *workbooks.SUFFIXES)
MAX_ARRAY_AXES, _SAMPLE = 5, 500


@dataclass(frozen=True)
class Clouds:
    """One cloud or many, in the file's units."""

    points: dict[str, np.ndarray]
    """[n, d] by name; a file of one cloud has the name ""."""
    columns: list[str]
    warnings: list[str] = field(default_factory=list)


def read_clouds(
    path: Path,
    columns: Sequence[str] | None = None,
    cloud_id: str | None = None,
    key: str | None = None,
) -> Clouds:
    """Read points. Rows marked NaN are dropped and counted; a blank coordinate is an error.

    Args:
        path: A file, or a folder with one file a cloud.
        columns: The coordinates; by default x, y and z, or easting, northing and elevation; else
            the first three that are no ids.
        cloud_id: A column that tells many clouds in one file apart.
        key: Which array, in a file of several.

    Returns:
        ``points``, which holds each cloud's [n, d] array by name ("" for a file of one), with the
        ``columns`` taken and any ``warnings``.
    """
    with heard() as warnings:
        found = (_folder if path.is_dir() else _file)(path, columns, cloud_id, key)
    return replace(found, warnings=warnings)


def _file(
    path: Path, columns: Sequence[str] | None, cloud_id: str | None, key: str | None
) -> Clouds:
    check_key(path, key)
    if suffix(path) in MESH_SUFFIXES:
        vertices = read_vertices(path)
        rows = _picked(path, dict(zip("xyz", vertices.T, strict=True)), columns, cloud_id)
        for name in other_parts(path):
            note(path, name, NOT_USED, guessed=True)
    elif suffix(path) in ARRAY_SUFFIXES:
        rows = _array(path, columns, cloud_id, key)
    else:
        rows = read_rows(path, columns, cloud_id)
    values, ids = rows.values, rows.ids
    if not 2 <= len(rows.columns) <= MAX_DIMENSION:
        raise InputError(f"{path}: columns must name from 2 to {MAX_DIMENSION} coordinates")
    if (endless := np.isinf(values).any(axis=1)).any():
        raise InputError(f"{path}: point {endless.argmax() + 1} has an infinite coordinate")
    if (marked := np.isnan(values).any(axis=1)).any():
        values, ids = values[~marked], None if ids is None else ids[~marked]
        which = listing(np.flatnonzero(marked) + 1)
        warn(path, f"{marked.sum():,} points with NaN were dropped: {which}")
    if not len(values):
        raise InputError(f"{path}: has no points; a cloud needs at least one row of coordinates")
    if ids is None:
        return Clouds({"": values}, rows.columns)
    names, first, group = np.unique(ids, return_index=True, return_inverse=True)
    warn_of_spellings(path, map(str, names), "clouds")
    parts = np.split(values[np.argsort(group, kind="stable")], np.bincount(group).cumsum()[:-1])
    return Clouds({str(names[i]): parts[i] for i in np.argsort(first)}, rows.columns)


def _folder(
    path: Path, columns: Sequence[str] | None, cloud_id: str | None, key: str | None
) -> Clouds:
    visible = [f for f in sorted(path.iterdir()) if not f.name.startswith((".", "~$"))]
    files = [f for f in visible if suffix(f) in SUFFIXES and f.is_file()]
    if not files:
        raise InputError(f"{path}: holds no point cloud; its files must end in {listing(SUFFIXES)}")
    for other in sorted(set(visible) - set(files)):
        note(path, other.name, NOT_USED, guessed=True)
    keyed = {f for f in files if key and suffix(f) in ARRAY_SUFFIXES and "" not in list_arrays(f)}
    read = {f: _file(f, columns, cloud_id, key if f in keyed or not keyed else None) for f in files}
    first = next(iter(read.values()))
    points: dict[str, np.ndarray] = {}
    for file, found in read.items():
        if len(found.columns) != len(first.columns):
            raise InputError(
                f"{file}: has {len(found.columns)} coordinates, and the files before it "
                f"{len(first.columns)}; run it apart"
            )
        points |= {f"{file.name}/{name}".rstrip("/"): p for name, p in found.points.items()}
    return Clouds(points, first.columns)


def _picked(
    path: Path, fields: dict[str, np.ndarray], columns: Sequence[str] | None, cloud_id: str | None
) -> Rows:
    """An array's fields get their roles as a table's columns do, from their first values."""
    cells = [
        [f"{v:.17g}" for v in np.nan_to_num(own[:_SAMPLE]).tolist()]
        if own.dtype.kind in "iuf" and own.ndim == 1
        else [f"'{v}'" for v in own[:_SAMPLE]]
        for own in fields.values()
    ]
    rows = list(map(list, zip(*cells, strict=True)))
    named = not all(map(str.isdecimal, fields))
    table = Table(path, list(fields), rows, list(range(1, len(rows) + 1)), ",", named)
    chosen, label = cloud_columns(table, columns, cloud_id)
    for name in (n for n in chosen if fields[n].dtype.kind not in "iuf" or fields[n].ndim != 1):
        raise InputError(f"{path}: the field '{name}' is not one number a point; set columns")
    values = np.stack([fields[name] for name in chosen], axis=1, dtype=float)
    return Rows(values, chosen, fields[label] if label else None)


def _array(
    path: Path, columns: Sequence[str] | None, cloud_id: str | None, key: str | None
) -> Rows:
    try:
        array = read_array(path, key, finite=False, role=POINTS)
    except InputError as error:
        if not (found := re.search(r"(?:array '(.*)')? holds (\[\(|\{)", str(error))):
            raise
        records = _records(path, found[1])
        return _picked(path, {n: records[n] for n in records.dtype.names or ()}, columns, cloud_id)
    if array.ndim not in (2, 3) or array.shape[-2] <= 3 < 12 < array.shape[-1]:
        raise InputError(
            f"{path}: has shape {array.shape}; save one point a row, as [n, d] or [clouds, n, d]"
        )
    if array.ndim == 3 and cloud_id:
        raise InputError(f"{path}: its first axis tells the clouds apart, so leave cloud_id out")
    flat = array.reshape(-1, array.shape[-1]).astype(np.result_type(array, np.uint8), copy=False)
    names = [str(i + 1) for i in range(flat.shape[1])]
    if columns or cloud_id or not 2 <= len(names) <= MAX_ARRAY_AXES:
        rows = _picked(path, dict(zip(names, flat.T, strict=True)), columns, cloud_id)
    else:
        for name in names:
            note(path, name, COORDINATE.name, guessed=True)
        warn_of_counter(path, flat, COORDINATE.key)
        rows = Rows(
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
