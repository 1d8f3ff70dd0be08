"""Numeric arrays from NPY, NPZ, MAT, HDF5 or a table. Nothing is unpickled."""

import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from optatlas.core.errors import InputError, damage_reported, listing, suggest
from optatlas.formats import matlab
from optatlas.formats.tables import read_table
from optatlas.formats.text import MIB, compression, first_bytes, opened, suffix, unzipped

MAX_ARRAY_BYTES = 8192 * MIB
_USER_BLOCKS = (0, *(512 << power for power in range(12)))
_BINARY_SUFFIXES = (".npy", ".npz", ".mat", ".h5", ".hdf5", ".hdf")


@dataclass(frozen=True)
class _Stored:
    """An array that has been seen in a file but not yet loaded."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    load: Callable[[], Any]


def list_arrays(path: Path) -> dict[str, tuple[int, ...]]:
    """List the arrays in a file.

    Args:
        path: Any file that :func:`read_array` takes.

    Returns:
        Each array's shape, by key. A file of one unnamed array has the key "".
    """
    with _opened(path) as stored:
        return {key: array.shape for key, array in stored.items()}


def read_array(
    path: Path,
    key: str | None = None,
    *,
    finite: bool = True,
    allow_complex: bool = False,
    limit: int = MAX_ARRAY_BYTES,
) -> np.ndarray:
    """Read one array, telling the file's kind by its content.

    Args:
        path: NPY, NPZ, MAT (any version), HDF5 or delimited text; perhaps gzipped.
        key: Which array. Needed where the file has several with more than one element.
        finite: Refuse NaN and infinities, naming the first.
        allow_complex: Accept complex values.
        limit: The most bytes to load; a larger array is refused by its header.

    Returns:
        The array with its stored dtype, in C order and native byte order.
    """
    with _opened(path) as stored:
        key = _choose(path, stored, key)
        found, place = stored[key], f"{path}: array '{key}'" if key else f"{path}:"
        if found.dtype.kind not in ("biufc" if allow_complex else "biuf"):
            raise InputError(f"{place} holds {found.dtype} values; save it as real numbers")
        if (size := math.prod(found.shape) * found.dtype.itemsize) > limit:
            raise InputError(
                f"{place} of shape {found.shape} takes {size / MIB:,.0f} MiB, "
                f"over the limit of {limit / MIB:,.0f} MiB; use a part"
            )
        if not size:
            raise InputError(f"{place} is empty, with shape {found.shape}")
        array = np.asarray(found.load())
    if array.dtype.kind == "c" and not allow_complex:  # MAT headers do not tell
        raise InputError(f"{place} holds {array.dtype} values; save it as real numbers")
    if finite and not (good := np.isfinite(array)).all():
        index = tuple(int(i) for i in np.unravel_index(np.argmin(good), array.shape))
        raise InputError(f"{place} has {array[index]} at index {index}; correct or remove it")
    return np.asarray(array, dtype=array.dtype.newbyteorder("="), order="C")


def _choose(path: Path, stored: dict[str, _Stored], key: str | None) -> str:
    if list(stored) == [""]:
        return ""
    if key is not None:
        if (key := key.lstrip("/")) not in stored:
            raise InputError(f"{path}: has no array '{key}'; {suggest(key, stored)}")
        return key
    candidates = [name for name, array in stored.items() if math.prod(array.shape) > 1]
    if len(candidates := candidates or list(stored)) == 1:
        return candidates[0]
    shapes = listing(f"{name} {stored[name].shape}" for name in candidates)
    raise InputError(f"{path}: holds {len(candidates)} arrays ({shapes}); name one with key")


def is_hdf5(path: Path) -> bool:
    """Whether the content is HDF5, perhaps after a block of the user's, as in MAT 7.3."""
    head = first_bytes(path, _USER_BLOCKS[-1] + 4)
    return any(head.startswith(b"\x89HDF", start) for start in _USER_BLOCKS)


@contextmanager
def _opened(path: Path) -> Iterator[dict[str, _Stored]]:
    head = first_bytes(path, 8)
    opener: Callable[[Path], AbstractContextManager[dict[str, _Stored]]]
    if head.startswith(b"\x93NUMPY"):
        opener = _npy
    elif head.startswith(b"PK") and suffix(path) != ".xlsx":
        opener = _npz
    elif is_hdf5(path):
        opener = partial(_hdf5, reverse=head.startswith(b"MATLAB"))
    elif head.startswith(b"MATLAB") or suffix(path) == ".mat":
        opener = partial(_mat, named=path)
    elif suffix(path) in _BINARY_SUFFIXES:
        raise InputError(f"{path}: is not the {suffix(path)} file that its name says")
    else:
        matrix = read_table(path, header=None).matrix()
        yield {"": _Stored(matrix.shape, matrix.dtype, lambda: matrix)}
        return
    # NPY is read as a stream, so its header can refuse it before anything is unzipped.
    source = nullcontext(path) if opener is _npy else unzipped(path, MAX_ARRAY_BYTES)
    with source as plain, damage_reported(path), opener(plain) as stored:
        yield stored


def _npy_entry(
    open_stream: Callable[[], AbstractContextManager[IO[bytes]]], held: float
) -> _Stored:
    """``held`` is the most bytes that the stream can have."""
    npy = np.lib.format
    with open_stream() as stream:
        first_version = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)

    def load() -> np.ndarray:
        if (size := math.prod(shape) * dtype.itemsize) > held:
            raise ValueError(f"its shape {shape} needs {size:,} bytes")
        with open_stream() as stream:
            array = npy.read_array(stream, allow_pickle=False)
            stream.read(1)  # zipped data is checked at its end
            return array

    return _Stored(shape, dtype, load)


@contextmanager
def _npy(path: Path) -> Iterator[dict[str, _Stored]]:
    zipped = compression(path)
    yield {"": _npy_entry(partial(opened, path), math.inf if zipped else path.stat().st_size)}


@contextmanager
def _npz(path: Path) -> Iterator[dict[str, _Stored]]:
    with zipfile.ZipFile(path) as archive:
        yield {
            entry.filename[:-4]: _npy_entry(partial(archive.open, entry), entry.file_size)
            for entry in archive.infolist()
            if entry.filename.endswith(".npy")
        }


@contextmanager
def _mat(path: Path, *, named: Path) -> Iterator[dict[str, _Stored]]:
    def load(name: str) -> Any:
        array = matlab.load_variable(named, path, name)
        return array.toarray() if hasattr(array, "toarray") else array

    kinds = {"logical": "bool", "sparse": "double", "char": "U"}
    yield {
        name: _Stored(shape, np.dtype(kinds.get(kind, kind)), partial(load, name))
        for name, shape, kind in matlab.variables(named, path)
        if kind not in ("cell", "struct", "object", "function", "opaque", "unknown")
    }


@contextmanager
def _hdf5(path: Path, *, reverse: bool) -> Iterator[dict[str, _Stored]]:
    import h5py

    stored: dict[str, _Stored] = {}

    def visit(name: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset) and node.shape is not None:
            if reverse:  # MAT 7.3 stores the axes in reverse
                stored[name] = _Stored(node.shape[::-1], node.dtype, lambda: node[()].T)
            else:
                stored[name] = _Stored(node.shape, node.dtype, lambda: node[()])

    with h5py.File(path, "r") as file:
        file.visititems(visit)
        yield stored
