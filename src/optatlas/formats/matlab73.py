"""MAT 7.3 files: HDF5 with the axes reversed, and attributes that say what an array means."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from optatlas.formats.stored import OPAQUE, Stored


def variables(group: Any, prefix: str = "") -> Iterator[tuple[str, Stored]]:
    """Each variable of an open file. The fields of a struct are named ``struct/field``."""
    import h5py

    for name in group:
        if name.startswith("#") or not isinstance(group.get(name, getlink=True), h5py.HardLink):
            continue  # such as #refs#, the contents of cells
        node = group[name]
        if "MATLAB_sparse" in node.attrs:
            yield prefix + name, _sparse(node)
        elif isinstance(node, h5py.Dataset):
            yield prefix + name, _dense(node)
        elif _class(node) in ("struct", ""):
            yield from variables(node, f"{prefix}{name}/")
        else:
            yield prefix + name, OPAQUE


def _class(node: Any) -> str:
    name = node.attrs.get("MATLAB_class", "")
    return name.decode() if isinstance(name, bytes) else str(name)


def _dtype(kind: str, stored: np.dtype[Any]) -> np.dtype[Any]:
    if stored.names == ("real", "imag"):
        return np.result_type(stored["real"], np.complex64)
    meant = {"logical": "bool", "char": "U"}
    return np.dtype(meant[kind]) if kind in meant else stored


def _values(node: Any, dtype: np.dtype[Any]) -> np.ndarray:
    stored = node[()]
    if stored.dtype.names != ("real", "imag"):
        return np.asarray(stored, dtype)
    values = np.empty(stored.shape, dtype)
    values.real, values.imag = stored["real"], stored["imag"]
    return values


def _dense(node: Any) -> Stored:
    kind = _class(node)
    # Strings, tables and dates are objects, whose datasets hold references and no values.
    if node.shape is None or node.dtype.kind == "O" or "MATLAB_object_decode" in node.attrs:
        return OPAQUE
    if node.attrs.get("MATLAB_empty", 0):  # the dataset holds its shape
        shape = tuple(int(side) for side in np.ravel(node[:32]))
        dtype = _dtype(kind, np.dtype(float))
        return Stored(shape if 0 in shape else (0, 0), dtype, lambda: np.empty(shape, dtype))
    dtype = _dtype(kind, node.dtype)
    return Stored(node.shape[::-1], dtype, lambda: _values(node, dtype).T)


def _sparse(group: Any) -> Stored:
    """Compressed columns. A matrix of zeros has no ``data``."""
    shape = int(group.attrs["MATLAB_sparse"]), len(group["jc"]) - 1
    dtype = _dtype(_class(group), group["data"].dtype if "data" in group else np.dtype(float))
    entries = group["data"].size if "data" in group else 0
    return Stored(shape, dtype, partial(_columns, group, shape, dtype), True, entries)


def _columns(group: Any, shape: tuple[int, int], dtype: np.dtype[Any]) -> Any:
    from scipy import sparse

    if "data" not in group:
        return sparse.csc_array(shape, dtype=dtype)
    indices, starts = (group[name][()].astype(np.int64) for name in ("ir", "jc"))
    matrix = sparse.csc_array((_values(group["data"], dtype), indices, starts), shape)
    matrix.check_format(full_check=True)  # an index out of range would crash its first use
    return matrix
