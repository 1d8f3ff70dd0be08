"""Opening plain arrays, PDEBench and The Well. Content tells them apart; HDF5 stays on disk."""

import math
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from optatlas.core.errors import InputError, damage_reported, listing, suggest
from optatlas.emulators.fields import SPACE, Block, Field, Source
from optatlas.emulators.settings import Reading
from optatlas.emulators.well import is_well, read_well
from optatlas.formats.account import note, note_all, warn
from optatlas.formats.arrays import MAX_ARRAY_BYTES, is_hdf5, list_arrays, read_array
from optatlas.formats.text import first_bytes, suffix, unzipped

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")
COMPRESSIBLE = ("density", "pressure", "Vx", "Vy", "Vz")
TIME_KEYS = ("t", "time", "times", "t-coordinate")
_COORDINATE = re.compile(r"[xyz]{1,2}(-coordinate)?|grid.*", re.IGNORECASE)
_LIKELY_AXES = {
    2: "TX or XT (one trajectory)",
    3: "STX (1-D) or TXY (one 2-D trajectory)",
    4: "STCX (1-D with channels) or STXY (2-D)",
    5: "STCXY or STXYC",
    6: "STCXYZ or STXYZC",
}


@contextmanager
def open_source(path: Path, reading: Reading) -> Iterator[Source]:
    """Open a file of trajectories, or a folder of The Well's files."""
    with ExitStack() as stack:
        with damage_reported(path, "is cut off or incomplete"):
            source = _open(path, reading, stack)
            _account(source, reading)
        yield source


def _account(source: Source, reading: Reading) -> None:
    """Give each array its role, and warn of those that may hold data and have none."""
    block, path = source.blocks[0], source.path
    parts = {"trajectories": block.states, "constant": block.constants, "coordinates": block.others}
    parts["time"] = [block.time] if block.time else []
    roles = {
        part.key.lstrip("/") or "the array": role for role, own in parts.items() for part in own
    }
    whole = source.layout in ("array", "PDEBench, flat")  # the others name all that they hold
    shapes = {name: shape for name, shape in (list_arrays(path) if whole else {}).items() if name}
    roles |= {name: "time step" for name in shapes if name.lower() == "dt" and source.dt}
    note_all(path, dict.fromkeys([*shapes, *roles]), roles)
    if reading.key and reading.key.lstrip("/") in roles:
        note(path, reading.key.lstrip("/"), "trajectories", guessed=False)
    unused = {
        name: shape
        for name, shape in shapes.items()
        if name not in roles and math.prod(shape) > 1 and not _COORDINATE.fullmatch(name)
    }
    if each := [n for n, shape in unused.items() if math.prod(shape) == block.count]:
        warn(
            path,
            f"{listing(each)} has a value for each trajectory, which the emulator does not see; "
            "if that changes the dynamics, save it as a channel and set key",
        )
    if (others := [name for name in unused if name not in each]) and not reading.key:
        warn(path, f"{listing(others)} left out; set key to say which array is used")


def _open(path: Path, reading: Reading, stack: ExitStack) -> Source:
    if path.is_dir():
        return read_well(path, [_well_file(name, stack) for name in _hdf5_files(path)])
    file = _hdf5(path, stack)
    # With axes given, a dataset of any layout is read as a plain array.
    if file is None or (reading.axes and _is_dataset(file, reading.key or "tensor")):
        return _array(path, reading, file)
    if is_well(file):
        return read_well(path, [file])
    if _is_dataset(file, "tensor") or (_is_dataset(file, "density") and "x-coordinate" in file):
        return _flat(path, file)
    numbered = sorted(filter(str.isdecimal, file), key=int)
    if numbered and _is_dataset(file, f"{numbered[0]}/data"):
        return _grouped(path, file, [file[name] for name in numbered])
    return _array(path, reading, file)


def _is_dataset(file: Any, key: str) -> bool:
    return isinstance(file.get(key), h5py.Dataset)


def _hdf5(path: Path, stack: ExitStack) -> Any:
    """The open file if it is HDF5. MAT 7.3, whose axes are reversed, does not count."""
    if first_bytes(path, 6) == b"MATLAB" or not is_hdf5(path):
        return None
    plain = stack.enter_context(unzipped(path, MAX_ARRAY_BYTES))
    return stack.enter_context(h5py.File(plain, "r"))


def _hdf5_files(folder: Path) -> list[Path]:
    names = sorted(name for name in folder.iterdir() if not name.name.startswith("."))
    if not (files := [name for name in names if suffix(name) in HDF5_SUFFIXES]):
        raise InputError(
            f"{folder}: holds no HDF5 file, only {listing(name.name for name in names)}; "
            "name one split of The Well, such as data/train"
        )
    return files


def _well_file(path: Path, stack: ExitStack) -> Any:
    if (file := _hdf5(path, stack)) is None or not is_well(file):
        raise InputError(f"{path}: is not in The Well's layout, so give it alone, not its folder")
    return file


def _array(path: Path, reading: Reading, file: Any) -> Source:
    shapes = list_arrays(path)
    key = _choose(path, shapes, reading.key)
    shape, place = shapes[key], f"{path}: array '{key}'" if key else f"{path}: the array"
    if len(shape) not in _LIKELY_AXES:
        raise InputError(f"{place} has the shape {shape}; trajectories have two to six axes")
    likely = _LIKELY_AXES[len(shape)]
    if not reading.axes:
        raise InputError(f"{place} of shape {shape} is ambiguous; set axes, such as {likely}")
    if len(axes := reading.axes.upper()) != len(shape):
        raise InputError(f"{place} of shape {shape} does not fit axes {axes}; try {likely}")
    if "T" not in axes:
        raise InputError(
            f"{place} has no time axis in {axes}, and an emulator steps in time; "
            "mark that axis as T in axes"
        )
    data = read_array(path, key, finite=False) if file is None else file[key]
    state = Field(key, data, axes, key.rpartition("/")[2] or "u")
    frames, time, dt = state.length("T"), None, None
    for name, stored in shapes.items():
        size = int(np.prod(stored))
        if name.lower() in TIME_KEYS and size in stored and size in (frames, frames + 1):
            time = Field(name, read_array(path, name).ravel(), "T")
        elif name.lower() == "dt" and size == 1:
            dt = float(read_array(path, name).item())
    return Source(path, "array", [Block(state.length("S"), [state], time=time)], dt=dt)


def _choose(path: Path, shapes: dict[str, tuple[int, ...]], key: str | None) -> str:
    """The named array, or the only one that is neither a number nor a vector."""
    if list(shapes) == [""]:
        return ""
    if key is not None:
        if (key := key.lstrip("/")) not in shapes:
            raise InputError(f"{path}: has no array '{key}'; {suggest(key, shapes)}")
        return key
    large = [name for name, shape in shapes.items() if sum(n > 1 for n in shape) > 1]
    if len(large) != 1:
        found = listing(f"{name} {shapes[name]}" for name in large or shapes)
        raise InputError(f"{path}: holds the arrays {found}; name the trajectories with key")
    return large[0]


def _vector(group: Any, name: str, axis: str) -> Field | None:
    found = group.get(name)
    is_vector = isinstance(found, h5py.Dataset) and found.ndim == 1
    return Field(found.name, found, axis) if is_vector else None


def _flat(path: Path, file: Any) -> Source:
    """PDEBench with one dataset a field."""
    names = ["tensor"] if "tensor" in file else [name for name in COMPRESSIBLE if name in file]
    shape = file[names[0]].shape
    if "nu" in file and len(shape) == 4 and shape[1] == 1:
        raise InputError(
            f"{path}: is PDEBench's Darcy flow, which has no time axis; give a time-dependent set"
        )
    coordinates = [_vector(file, f"{axis.lower()}-coordinate", axis) for axis in SPACE]
    others = [found for found in coordinates if found and found.data.size > 1]
    axes = "ST" + SPACE[: len(others) or max(1, len(shape) - 2)]
    if others and len(shape) == len(axes) + 1 and shape[0] == 1:
        axes = "N" + axes  # the generator's device axis
    for name in names:
        if file[name].ndim != len(axes) or (not others and len(shape) > 3):
            raise InputError(
                f"{path}: array '{name}' of shape {file[name].shape} does not match its "
                f"coordinates, so it is ambiguous; set key to {name}, and axes"
            )
    states = [Field(file[name].name, file[name], axes, name) for name in names]
    time = _vector(file, "t-coordinate", "T")
    block = Block(states[0].length("S"), states, others=others, time=time)
    return Source(path, "PDEBench, flat", [block], files=[file])


def _grouped(path: Path, file: Any, groups: list[Any]) -> Source:
    """PDEBench with one group a trajectory."""
    blocks = []
    for group in groups:
        data = group["data"]
        if not 3 <= data.ndim <= 5:
            raise InputError(
                f"{path}: '{data.name}' has the shape {data.shape}; "
                "save it as [time, x(, y), channel]"
            )
        space = SPACE[: data.ndim - 2]
        coordinates = [_vector(group, f"grid/{axis.lower()}", axis) for axis in space]
        state = Field(data.name, data, f"T{space}C")
        others = [found for found in coordinates if found]
        blocks.append(Block(1, [state], others=others, time=_vector(group, "grid/t", "T")))
    return Source(path, "PDEBench, grouped", blocks, files=[file])
