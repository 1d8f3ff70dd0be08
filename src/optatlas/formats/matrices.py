"""Matrices that may be sparse, and vectors. Sparse input stays sparse."""

import io
import re
import zipfile
from pathlib import Path
from typing import TypeAlias

import numpy as np
from scipy import sparse

from optatlas.core.errors import InputError, damage_reported
from optatlas.formats import matlab
from optatlas.formats.arrays import MAX_ARRAY_BYTES, list_arrays, read_array
from optatlas.formats.text import MIB, first_bytes, read_text, suffix, unzipped

MAX_MARKET_BYTES, MAX_SIDE = 2048 * MIB, 100_000_000
_ARCHIVES = (".npz", ".mat", ".h5", ".hdf5")
Matrix: TypeAlias = np.ndarray | sparse.csr_array


def is_matrix_market(path: Path) -> bool:
    """Whether a file is Matrix Market, by its name or its banner."""
    head = first_bytes(path, 200).replace(b"\0", b"").lower()
    return b"%%matrixmarket" in head or suffix(path) in (".mtx", ".mm")


def read_matrix(path: Path, key: str | None = None) -> Matrix:
    """A real, finite matrix in float64.

    Args:
        path: Matrix Market, scipy's sparse NPZ, or anything that ``read_array`` takes.
        key: Which array; by default the only one with two sides longer than 1.

    Returns:
        [rows, columns], as a dense or a sparse array.
    """
    matrix = _read(path, key, 2)
    if matrix.ndim != 2:
        raise InputError(f"{path}: has shape {matrix.shape}, but a matrix is needed")
    return matrix


def read_vector(path: Path, key: str | None = None) -> np.ndarray:
    """Read one row or one column of numbers.

    Args:
        path: Any file that :func:`read_matrix` takes.
        key: Which array, in a file of several.

    Returns:
        A dense [n] array in float64.
    """
    vector = _read(path, key, 1)
    if sum(side > 1 for side in vector.shape) > 1:
        raise InputError(f"{path}: has shape {vector.shape}, but one row or column is needed")
    return dense(vector).ravel()


def read_system(path: Path, data: Path | None = None) -> tuple[Matrix, np.ndarray]:
    """Read the two sides of A x = b.

    Args:
        path: The file of A.
        data: The file of b; by default b is in the same archive as A.

    Returns:
        A as [rows, columns], dense or sparse, and b as [rows], both in float64.
    """
    matrix = read_matrix(path)
    if data is None and not holds_vector(path):
        raise InputError(f"{path}: holds a matrix of shape {matrix.shape}; name its vector as data")
    vector = read_vector(data or path)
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
    shapes = list_arrays(path) if suffix(path) in _ARCHIVES else {}
    counts = [len(_with_sides(shapes, sides)) for sides in (1, 2)]
    return counts == [1, 1] and "exchange/data" not in shapes  # a scan and its angles


def is_sparse_file(path: Path) -> bool:
    """Whether a file is Matrix Market or scipy's sparse NPZ."""
    return is_matrix_market(path) or (suffix(path) == ".npz" and _is_sparse(list_arrays(path)))


def holds_text(path: Path) -> bool:
    """Whether a file may be a table: it is no array file, and not Matrix Market."""
    return suffix(path) not in (".npy", *_ARCHIVES) and not is_matrix_market(path)


def _with_sides(shapes: dict[str, tuple[int, ...]], sides: int) -> list[str]:
    return [name for name, shape in shapes.items() if sum(n > 1 for n in shape) == sides]


def _is_sparse(shapes: dict[str, tuple[int, ...]]) -> bool:
    return {"format", "shape", "data"} <= set(shapes)


def dense(matrix: Matrix) -> np.ndarray:
    """A matrix as an array."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def _read(path: Path, key: str | None, sides: int) -> Matrix:
    if is_matrix_market(path):
        return _checked(path, _market(path))
    if suffix(path) in _ARCHIVES:
        shapes = list_arrays(path)
        if _is_sparse(shapes):
            return _checked(path, _sparse_npz(path))
        fitting = _with_sides(shapes, sides)
        key = fitting[0] if key is None and len(fitting) == 1 else key
        if key in shapes and (stored := _sparse_mat(path, key)) is not None:
            return _checked(path, stored)
    return read_array(path, key).astype(float, copy=False)


def _sparse_mat(path: Path, key: str) -> Matrix | None:
    if not first_bytes(path, 10).startswith(b"MATLAB 5"):
        return None
    with unzipped(path, MAX_ARRAY_BYTES) as plain:
        shapes = {n: shape for n, shape, kind in matlab.variables(path, plain) if kind == "sparse"}
        if key not in shapes:
            return None
        if max(shapes[key]) > MAX_SIDE:
            raise InputError(f"{path}: is over the limit for a matrix; use a part")
        return sparse.csr_array(matlab.load_variable(path, plain, key))


def _sparse_npz(path: Path) -> Matrix:
    with unzipped(path, MAX_ARRAY_BYTES) as plain:
        with zipfile.ZipFile(plain) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
        if unpacked > MAX_ARRAY_BYTES or read_array(plain, "shape").max() > MAX_SIDE:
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
