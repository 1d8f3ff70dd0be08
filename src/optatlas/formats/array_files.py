"""What NPY, NPZ, MAT and HDF5 files and tables hold. Nothing is unpickled."""

import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from optatlas.core.errors import InputError, damage_reported
from optatlas.formats import matlab, matlab73
from optatlas.formats.stored import OPAQUE, Stored
from optatlas.formats.streams import MIB, compression, first_bytes, opened, suffix, unzipped
from optatlas.formats.tables import read_table
from optatlas.formats.workbook_cells import is_workbook

MAX_ARRAY_BYTES = 8192 * MIB
_USER_BLOCKS = (0, *(512 << power for power in range(12)))
_BINARY_SUFFIXES = (".npy", ".npz", ".mat", ".h5", ".hdf5", ".hdf")
_NO_ARRAYS = ("cell", "struct", "object", "function", "opaque", "unknown")


def is_hdf5(path: Path) -> bool:
    """Whether the content is HDF5, perhaps after a block of the user's, as in MAT 7.3."""
    head = first_bytes(path, _USER_BLOCKS[-1] + 4)
    return any(head.startswith(b"\x89HDF", start) for start in _USER_BLOCKS)


@contextmanager
def stored_arrays(path: Path) -> Iterator[dict[str, Stored]]:
    """A file's arrays by name, which can be loaded inside the block."""
    head = first_bytes(path, 8)
    opener: Callable[[Path], AbstractContextManager[dict[str, Stored]]]
    if head.startswith(b"\x93NUMPY"):
        opener = _npy
    elif head.startswith(b"PK") and not is_workbook(path):
        opener = _npz
    elif is_hdf5(path):
        opener = partial(_hdf5, from_matlab=head.startswith(b"MATLAB"))
    elif head.startswith(b"MATLAB") or suffix(path) == ".mat":
        opener = partial(_mat, named=path)
    elif suffix(path) in _BINARY_SUFFIXES:
        raise InputError(f"{path}: is not the {suffix(path)} file that its name says")
    else:
        matrix = read_table(path, header=None).matrix()
        yield {"": Stored(matrix.shape, matrix.dtype, lambda: matrix)}
        return
    # NPY is read as a stream, so its header can refuse it before anything is unzipped.
    source = nullcontext(path) if opener is _npy else unzipped(path, MAX_ARRAY_BYTES)
    with source as plain, damage_reported(path), opener(plain) as stored:
        yield stored


def _npy_entry(open_stream: Callable[[], AbstractContextManager[IO[bytes]]], held: float) -> Stored:
    """``held`` is the most bytes that the stream can have."""
    npy = np.lib.format
    with open_stream() as stream:
        first_version = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        # numpy.savez pickles a sparse matrix. It is not loaded, but must not be overlooked.
        sparse = dtype.kind == "O" and not shape and b"scipy.sparse" in stream.read(1024)

    def load() -> np.ndarray:
        if (size := math.prod(shape) * dtype.itemsize) > held:
            raise ValueError(f"its shape {shape} needs {size:,} bytes")
        with open_stream() as stream:
            array = npy.read_array(stream, allow_pickle=False)
            stream.read(1)  # zipped data is checked at its end
            return array

    return Stored(shape, dtype, load, sparse)


@contextmanager
def _npy(path: Path) -> Iterator[dict[str, Stored]]:
    zipped = compression(path)
    yield {"": _npy_entry(partial(opened, path), math.inf if zipped else path.stat().st_size)}


@contextmanager
def _npz(path: Path) -> Iterator[dict[str, Stored]]:
    with zipfile.ZipFile(path) as archive:
        yield {
            entry.filename[:-4]: _npy_entry(partial(archive.open, entry), entry.file_size)
            for entry in archive.infolist()
            if entry.filename.endswith(".npy")
        }


@contextmanager
def _mat(path: Path, *, named: Path) -> Iterator[dict[str, Stored]]:
    def entry(name: str, shape: tuple[int, ...], kind: str) -> Stored:
        dtype = np.dtype({"logical": "bool", "sparse": "double", "char": "U"}.get(kind, kind))

        def load() -> Any:
            array = matlab.load_variable(named, path, name)
            # MATLAB stores whole numbers in the smallest type that holds them.
            return array if array.dtype.kind == "c" else array.astype(dtype, copy=False)

        return Stored(shape, dtype, load, kind == "sparse")

    yield {
        name: OPAQUE if kind in _NO_ARRAYS else entry(name, shape, kind)
        for name, shape, kind in matlab.variables(named, path)
    }


@contextmanager
def _hdf5(path: Path, *, from_matlab: bool) -> Iterator[dict[str, Stored]]:
    import h5py

    stored: dict[str, Stored] = {}

    def visit(name: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset) and node.shape is not None:
            stored[name] = Stored(node.shape, node.dtype, lambda: node[()])

    with h5py.File(path, "r") as file:
        if from_matlab:
            stored.update(matlab73.variables(file))
        else:
            file.visititems(visit)
        yield stored
