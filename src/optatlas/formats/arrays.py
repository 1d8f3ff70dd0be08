"""Numeric arrays from NPY, NPZ, MAT, HDF5 or a table. Nothing is unpickled."""

import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from optatlas.core.errors import InputError, listing, suggest
from optatlas.formats.tables import read_table
from optatlas.formats.text import MIB, suffix, unzipped

MAX_ARRAY_BYTES = 8192 * MIB
_BINARY_SUFFIXES = (".npy", ".npz", ".mat", ".h5", ".hdf5", ".hdf")


@dataclass(frozen=True)
class _Stored:
    """An array that has been seen in a file but not yet loaded."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    load: Callable[[], Any]


def list_arrays(path: Path) -> dict[str, tuple[int, ...]]:
    """The shape of each array in a file, by key; a file of one unnamed array has the key ""."""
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


@contextmanager
def _opened(path: Path) -> Iterator[dict[str, _Stored]]:
    with unzipped(path, MAX_ARRAY_BYTES) as plain:
        with plain.open("rb") as stream:
            head = stream.read(520)
        opener: Callable[[Path], AbstractContextManager[dict[str, _Stored]]]
        if head.startswith(b"\x93NUMPY"):
            opener = _npy
        elif head.startswith(b"PK") and suffix(path) != ".xlsx":
            opener = _npz
        elif b"\x89HDF" in (head[:4], head[512:516]):
            opener = partial(_hdf5, matlab=head.startswith(b"MATLAB"))
        elif head.startswith(b"MATLAB") or suffix(path) == ".mat":
            opener = _mat
        elif suffix(path) in _BINARY_SUFFIXES:
            raise InputError(f"{path}: is not the {suffix(path)} file that its name says")
        else:
            matrix = read_table(path, header=None).matrix()
            yield {"": _Stored(matrix.shape, matrix.dtype, lambda: matrix)}
            return
        try:
            with opener(plain) as stored:
                yield stored
        except (InputError, MemoryError):
            raise
        except Exception as error:  # each library has its own ways to fail on damaged bytes
            reason = " ".join(str(error).split())[:80]
            raise InputError(f"{path}: is cut off or damaged ({reason}); save it again") from error


def _npy_entry(open_stream: Callable[[], IO[bytes]]) -> _Stored:
    npy = np.lib.format
    with open_stream() as stream:
        first_version = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)

    def load() -> np.ndarray:
        with open_stream() as stream:
            return npy.read_array(stream, allow_pickle=False)

    return _Stored(shape, dtype, load)


@contextmanager
def _npy(path: Path) -> Iterator[dict[str, _Stored]]:
    yield {"": _npy_entry(lambda: path.open("rb"))}


@contextmanager
def _npz(path: Path) -> Iterator[dict[str, _Stored]]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        yield {name[:-4]: _npy_entry(partial(archive.open, name)) for name in names}


@contextmanager
def _mat(path: Path) -> Iterator[dict[str, _Stored]]:
    from scipy.io import loadmat, whosmat

    def load(name: str) -> Any:
        array: Any = loadmat(str(path), variable_names=[name])[name]
        return array.toarray() if hasattr(array, "toarray") else array

    kinds = {"logical": "bool", "sparse": "double", "char": "U"}
    yield {
        name: _Stored(shape, np.dtype(kinds.get(kind, kind)), partial(load, name))
        for name, shape, kind in whosmat(str(path))
        if kind not in ("cell", "struct", "object", "function", "opaque", "unknown")
    }


@contextmanager
def _hdf5(path: Path, *, matlab: bool) -> Iterator[dict[str, _Stored]]:
    import h5py

    stored: dict[str, _Stored] = {}

    def visit(name: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset) and node.shape is not None:
            if matlab:  # version 7.3 stores the axes in reverse
                stored[name] = _Stored(node.shape[::-1], node.dtype, lambda: node[()].T)
            else:
                stored[name] = _Stored(node.shape, node.dtype, lambda: node[()])

    with h5py.File(path, "r") as file:
        file.visititems(visit)
        yield stored
