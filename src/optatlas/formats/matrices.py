"""Matrices that may be sparse, and vectors. Sparse input stays sparse."""

import io
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np
from scipy import sparse

from optatlas.core.errors import InputError, damage_reported, listing
from optatlas.formats.account import NOT_USED, note, warn
from optatlas.formats.array_files import stored_arrays
from optatlas.formats.arrays import (
    MAX_ARRAY_BYTES,
    check_kind,
    choose_array,
    list_arrays,
    loaded,
    place_of,
)
from optatlas.formats.roles import Role
from optatlas.formats.stored import Stored
from optatlas.formats.text import MIB, first_bytes, read_text, suffix, unzipped

MAX_MARKET_BYTES, MAX_SIDE = 2048 * MIB, 100_000_000
_ARCHIVES = (".npz", ".mat", ".h5", ".hdf5")
_SPARSE_PARTS = (
    "format",
    "shape",
    "data",
    "indices",
    "indptr",
    "row",
    "col",
    "coords",
    "offsets",
    "_is_array",
)
MATRIX, VECTOR = Role("matrix", "key"), Role("vector", "key")
Matrix: TypeAlias = np.ndarray | sparse.csr_array


def is_matrix_market(path: Path) -> bool:
    """Whether a file is Matrix Market, by its name or its banner."""
    head = first_bytes(path, 200).replace(b"\0", b"").lower()
    return b"%%matrixmarket" in head or suffix(path) in (".mtx", ".mm")


def read_matrix(
    path: Path, key: str | None = None, *, role: Role = MATRIX, infinite: bool = False
) -> Matrix:
    """A real, finite matrix in float64.

    Args:
        path: Matrix Market, scipy's sparse NPZ, or anything that ``read_array`` takes.
        key: Which array; by default the only one with two sides longer than 1.
        role: What it is to the caller, and the key that names it.
        infinite: Leave it to the caller to judge a dense array's infinities and NaNs.

    Returns:
        [rows, columns], as a dense or a sparse array.
    """
    return _matrix(path, key, role, finite=not infinite)


def _matrix(
    path: Path, key: str | None, role: Role, *, with_vector: bool = False, finite: bool = True
) -> Matrix:
    matrix = _read(path, key, 2, role, paired=with_vector, finite=finite)
    if matrix.ndim != 2:
        raise InputError(f"{path}: has shape {matrix.shape}, but a matrix is needed")
    return matrix


def read_vector(path: Path, key: str | None = None, *, role: Role = VECTOR) -> np.ndarray:
    """Read one row or one column of numbers.

    Args:
        path: Any file that :func:`read_matrix` takes.
        key: Which array, in a file of several.
        role: What it is to the caller, and the key that names it.

    Returns:
        A dense [n] array in float64.
    """
    return _vector(path, key, role)


def _vector(path: Path, key: str | None, role: Role, *, with_matrix: bool = False) -> np.ndarray:
    vector = _read(path, key, 1, role, paired=with_matrix)
    if sum(side > 1 for side in vector.shape) > 1:
        raise InputError(f"{path}: has shape {vector.shape}, but one row or column is needed")
    return dense(vector).ravel()


def read_system(
    path: Path, data: Path | None = None, *, key: str | None = None
) -> tuple[Matrix, np.ndarray]:
    """Read the two sides of A x = b.

    Args:
        path: The file of A.
        data: The file of b; by default b is in the same archive as A.
        key: Which array is A, in a file of several matrices.

    Returns:
        A as [rows, columns], dense or sparse, and b as [rows], both in float64.
    """
    together = data in (None, path)
    matrix = _matrix(path, key, MATRIX, with_vector=together)
    if data is None and not _has_vector(path):
        raise InputError(f"{path}: holds a matrix of shape {matrix.shape}; name its vector as data")
    vector = _vector(data or path, None, VECTOR, with_matrix=together)
    if len(vector) != matrix.shape[0]:
        advice = (
            "transpose the matrix" if len(vector) == matrix.shape[1] else "give one for each row"
        )
        raise InputError(
            f"{data or path}: has {len(vector):,} values, but {path.name} has shape "
            f"{matrix.shape}; {advice}"
        )
    return matrix, vector


def holds_vector(path: Path) -> bool:
    """Whether a file is an archive with one vector beside its matrix."""
    return _has_vector(path) and _sides(path).count(2) == 1


def _has_vector(path: Path) -> bool:
    # A Data Exchange file holds a scan and its angles.
    return _sides(path).count(1) == 1 and "exchange/data" not in list_arrays(path)


def _sides(path: Path) -> list[int]:
    if suffix(path) not in _ARCHIVES:
        return []
    with stored_arrays(path) as stored:
        return [array.sides for array in _beside_sparse(stored).values()] + [2] * _is_sparse(stored)


def is_sparse_file(path: Path) -> bool:
    """Whether a file is Matrix Market or scipy's sparse NPZ."""
    return is_matrix_market(path) or (suffix(path) == ".npz" and _is_sparse(list_arrays(path)))


def holds_text(path: Path) -> bool:
    """Whether a file may be a table: it is no array file, and not Matrix Market."""
    return suffix(path) not in (".npy", *_ARCHIVES) and not is_matrix_market(path)


def _is_sparse(arrays: Mapping[str, object]) -> bool:
    return {"format", "shape", "data"} <= set(arrays)


def _beside_sparse(stored: dict[str, Stored]) -> dict[str, Stored]:
    """The arrays that are no part of scipy's sparse matrix."""
    parts = _SPARSE_PARTS if _is_sparse(stored) else ()
    return {name: array for name, array in stored.items() if name not in parts}


def dense(matrix: Matrix) -> np.ndarray:
    """A matrix as an array."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def _read(
    path: Path, key: str | None, sides: int, role: Role, *, paired: bool, finite: bool = True
) -> Matrix:
    """``paired`` says that the file's vector and its matrix are both read."""
    if is_matrix_market(path):
        return _checked(path, _market(path))
    with stored_arrays(path) as stored:
        others = _beside_sparse(stored)
        rivals = [name for name, array in others.items() if array.sides == sides]
        if _is_sparse(stored) and key not in others and (sides == 2 or not rivals):
            _account_for_sparse(path, stored, key, role, paired=paired)
            return _checked(path, _sparse_npz(path, stored["shape"]))
        if key is None and sides == 2 and any(name.endswith("indptr") for name in others):
            raise InputError(
                f"{path}: holds the parts of a sparse matrix; save it with scipy.sparse.save_npz, "
                f"or name another array with {role.key}"
            )
        twins = [name for name, array in others.items() if paired and array.sides in (1, 2)]
        key = choose_array(path, others, key, role, sides, twins)
        if not (found := stored[key]).sparse:
            return loaded(path, key, found, MAX_ARRAY_BYTES, finite=finite).astype(
                float, copy=False
            )
        check_kind(place_of(path, key), found, "biuf")
        if max(found.shape) > MAX_SIDE or 16 * found.entries > MAX_ARRAY_BYTES:
            raise InputError(f"{path}: is over the limit for a matrix; use a part")
        return _checked(path, sparse.csr_array(found.load()))


def _account_for_sparse(
    path: Path, stored: dict[str, Stored], key: str | None, role: Role, *, paired: bool
) -> None:
    """scipy's sparse matrix has no name in its file, so the key ``data`` stands for it."""
    others = _beside_sparse(stored)
    if key not in _SPARSE_PARTS:
        if rivals := [name for name, array in others.items() if array.sides == 2]:
            raise InputError(
                f"{path}: holds a sparse matrix beside {listing(rivals)}; "
                f"set {role.key} to that, or to data for the sparse one"
            )
        if left := [n for n, array in others.items() if array.sides > paired]:
            warn(
                path, f"the sparse matrix is read, and not {listing(left)}; set {role.key} to data"
            )
    for name in stored:
        note(path, name, NOT_USED if name in others else role.name, guessed=key is None)


def _sparse_npz(path: Path, shape: Stored) -> Matrix:
    with unzipped(path, MAX_ARRAY_BYTES) as plain:
        with zipfile.ZipFile(plain) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
        if (
            unpacked > MAX_ARRAY_BYTES
            or loaded(path, "shape", shape, MIB, finite=True).max() > MAX_SIDE
        ):
            raise InputError(f"{path}: is over the limit for a matrix; use a part")
        with damage_reported(path, "is not a whole sparse matrix"):
            matrix = sparse.load_npz(plain)
            if hasattr(matrix, "check_format"):
                matrix.check_format()
            return sparse.csr_array(matrix)


def _market(path: Path) -> Matrix:
    from scipy.io import mminfo, mmread

    text = read_text(path, MAX_MARKET_BYTES).replace("\u00a0", " ")
    banner, _, body = text.lstrip().partition("\n")
    if not banner.lower().startswith("%%matrixmarket"):
        raise InputError(f"{path}: does not start with the %%MatrixMarket line; add it")
    body = re.sub(r"(?m)^[ \t]*%.*", "", body)
    # scipy reads as much of a number as it can, so 1,5 would pass as 1.
    if stray := re.search(r"[^\s\d.eE+-]", body):
        line = body.count("\n", 0, stray.start()) + 2
        raise InputError(f"{path}: row {line} holds something other than plain, finite numbers")
    data = f"%%MatrixMarket{banner[14:].lower()}\n{body}\n".encode()
    try:
        rows, columns, entries, *_ = mminfo(io.BytesIO(data))
        if max(rows, columns) > MAX_SIDE or entries > 2 * len(data):
            raise ValueError(f"it declares {rows} x {columns} with {entries} entries")
        matrix = mmread(io.BytesIO(data))
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path}: is cut off or damaged ({error}); copy it again") from error
    return matrix if isinstance(matrix, np.ndarray) else sparse.csr_array(matrix)


def _checked(path: Path, matrix: Matrix) -> Matrix:
    values = matrix if isinstance(matrix, np.ndarray) else matrix.data
    if values.dtype.kind not in "biuf":
        raise InputError(f"{path}: holds {values.dtype} values; save it as real numbers")
    if not np.isfinite(values).all():
        entries = sparse.coo_array(matrix)
        first = int(np.isfinite(entries.data).argmin())
        index = tuple(int(axis[first]) for axis in entries.coords)
        raise InputError(f"{path}: has {entries.data[first]} at index {index}; correct it")
    if not min(matrix.shape):
        raise InputError(f"{path}: is empty, with shape {matrix.shape}")
    return matrix.astype(float, copy=False)
