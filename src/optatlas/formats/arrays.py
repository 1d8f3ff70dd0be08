"""Numeric arrays from NPY, NPZ, MAT, HDF5 or a table. Nothing is unpickled."""

import math
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError, listing, suggest
from optatlas.formats.account import has_role, warn
from optatlas.formats.array_files import MAX_ARRAY_BYTES as MAX_ARRAY_BYTES
from optatlas.formats.array_files import is_hdf5 as is_hdf5
from optatlas.formats.array_files import stored_arrays
from optatlas.formats.roles import Role, choose
from optatlas.formats.stored import OPAQUE, Stored
from optatlas.formats.streams import MIB

ARRAY = Role("array", "key")


def list_arrays(path: Path) -> dict[str, tuple[int, ...]]:
    """List the arrays in a file.

    Args:
        path: Any file that :func:`read_array` takes.

    Returns:
        Each array's shape, by key. A file of one unnamed array has the key "".
    """
    with stored_arrays(path) as stored:
        return {key: array.shape for key, array in stored.items() if array is not OPAQUE}


def read_array(
    path: Path,
    key: str | None = None,
    *,
    finite: bool = True,
    allow_complex: bool = False,
    limit: int = MAX_ARRAY_BYTES,
    role: Role = ARRAY,
) -> np.ndarray:
    """Read one array, telling the file's kind by its content.

    Args:
        path: NPY, NPZ, MAT (any version), HDF5 or a table; perhaps compressed.
        key: Which array. Needed where the file has several with more than one element.
        finite: Refuse NaN and infinities, naming the first.
        allow_complex: Accept complex values.
        limit: The most bytes to load; a larger array is refused by its header.
        role: What the array is to the caller, and the key that names it.

    Returns:
        The array with its stored dtype, in C order and native byte order.
    """
    with stored_arrays(path) as stored:
        key = choose_array(path, stored, key, role)
        return loaded(path, key, stored[key], limit, finite=finite, allow_complex=allow_complex)


def place_of(path: Path, key: str) -> str:
    """How a message about an array begins."""
    return f"{path}: array '{key}'" if key else f"{path}:"


def check_kind(place: str, found: Stored, kinds: str) -> None:
    """Refuse an array whose dtype is of none of these kinds."""
    if found.sparse and found.dtype.kind == "O":
        raise InputError(f"{place} is a pickled sparse matrix; save it with scipy.sparse.save_npz")
    if found.dtype.kind not in kinds:
        held = f"{found.dtype} values" + " (text)" * (found.dtype.kind in "US")
        raise InputError(f"{place} holds {held.replace('<U0 ', '')}; save it as real numbers")


def loaded(
    path: Path, key: str, found: Stored, limit: int, *, finite: bool, allow_complex: bool = False
) -> np.ndarray:
    """One of a file's arrays, dense and checked as :func:`read_array` says."""
    check_kind(place := place_of(path, key), found, "biufc" if allow_complex else "biuf")
    if (size := math.prod(found.shape) * found.dtype.itemsize) > limit:
        raise InputError(
            f"{place} of shape {found.shape} takes {size / MIB:,.0f} MiB, "
            f"over the limit of {limit / MIB:,.0f} MiB; use a part"
        )
    if not size:
        raise InputError(f"{place} is empty, with shape {found.shape}")
    value = found.load()
    array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
    if array.dtype.kind == "c" and not allow_complex:  # MAT headers do not tell
        raise InputError(f"{place} holds {array.dtype} values; save it as real numbers")
    if finite and not (good := np.isfinite(array)).all():
        index = tuple(int(i) for i in np.unravel_index(np.argmin(good), array.shape))
        raise InputError(f"{place} has {array[index]} at index {index}; correct or remove it")
    return np.asarray(array, dtype=array.dtype.newbyteorder("="), order="C")


def choose_array(
    path: Path,
    stored: Mapping[str, Stored],
    key: str | None,
    role: Role,
    sides: int | None = None,
    spoken_for: Collection[str] = (),
) -> str:
    """The name of the array to read. Each array gets a role, and those left out a warning.

    Args:
        path: The file.
        stored: Its arrays.
        key: The array that was named, if any.
        role: What is looked for.
        sides: How many of its axes should be longer than 1; by default any.
        spoken_for: Arrays that the caller reads too.
    """
    if list(stored) == [""]:
        return ""
    if key is not None and (key := key.lstrip("/")) not in stored:
        raise InputError(f"{path}: has no array '{key}'; {suggest(key, stored)}")
    data = [name for name, array in stored.items() if array.sides]
    suited = [name for name in data if stored[name].sides == sides] or data
    arrays = [name for name, array in stored.items() if array is not OPAQUE]
    numeric = [n for n in arrays if stored[n].dtype.kind not in "US" and 0 not in stored[n].shape]
    suited = suited or numeric or arrays
    if key is None and len(suited) != 1 and not (suited and role.headers):
        shapes = listing(f"{n} {'sparse ' * stored[n].sparse}{stored[n].shape}" for n in suited)
        raise InputError(f"{path}: holds {len(suited)} arrays ({shapes}); name one with {role.key}")
    # An array that an earlier call has read keeps its role.
    parts = {n: n in suited for n in stored if n == key or not has_role(path, n)}
    chosen = choose(path, parts | dict.fromkeys(suited if key is None else (), True), role, key)
    if key is None and (left := [n for n in data if n not in suited and n not in spoken_for]):
        warn(
            path,
            f"'{chosen}' is taken as the {role.name}, and {listing(map(repr, left))} not used; "
            f"set {role.key} to say which array is",
        )
    return chosen
