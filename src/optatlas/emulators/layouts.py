"""Opening plain arrays, PDEBench and The Well. Content tells them apart; HDF5 stays on disk."""

import math
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from optatlas.core.errors import InputError, damage_reported, listing, suggest
from optatlas.emulators import companions
from optatlas.emulators.companions import TIME_KEYS as TIME_KEYS
from optatlas.emulators.fields import SPACE, Block, Field, Source
from optatlas.emulators.settings import Reading
from optatlas.emulators.well import is_well, read_well
from optatlas.formats.account import note, note_all
from optatlas.formats.arrays import MAX_ARRAY_BYTES, is_hdf5, list_arrays, read_array
from optatlas.formats.text import first_bytes, suffix, unzipped

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")
COMPRESSIBLE = ("density", "pressure", "Vx", "Vy", "Vz")
_LIKELY_AXES = {
    1: "X (one state)",
    2: "TX or XT (one trajectory)",
    3: "STX (1-D) or TXY (one 2-D trajectory)",
    4: "STCX (1-D with channels) or STXY (2-D)",
    5: "STCXY or STXYC",
    6: "STCXYZ or STXYZC",
    7: "SSTCXYZ or SSTXYZC",
}


@contextmanager
def open_source(
    path: Path, reading: Reading, given: Mapping[str, Any] | None = None
) -> Iterator[Source]:
    """Open a file of trajectories, or a folder of The Well's files.

    ``given`` is set where only initial states are needed, so that a time axis may be missing.
    It holds values for parameters, which replace the file's.
    """
    with ExitStack() as stack:
        with damage_reported(path, "is cut off or incomplete"):
            source = _open(path, reading, stack, given is not None)
            source = _with_parameters(source, reading, given, stack)
            _account(source, reading)
        yield source


def _with_parameters(
    source: Source, reading: Reading, given: Mapping[str, Any] | None, stack: ExitStack
) -> Source:
    """Add the parameters to each block's constants."""
    path, count = source.path, sum(block.count for block in source.blocks)
    fields = {
        name: companions.parameter_field("parameters:", name, np.asarray(values), count)
        for name, values in (given or {}).items()
    }
    own = [part.label for part in source.blocks[0].constants]
    for name in (name.lstrip("/") for name in reading.parameters):
        if (label := name.rpartition("/")[2]) in (*fields, *own):
            continue
        shapes, file = ({}, None) if path.is_dir() else (list_arrays(path), _hdf5(path, stack))
        if given is not None and name not in (*shapes, *getattr(file, "attrs", ())):
            raise InputError(
                f"{path}: has no '{name}', which the model takes; "
                f"give it with --set parameters.{label}=VALUE"
            )
        values = companions.stored_parameter(path, name, shapes, file)
        fields[label] = companions.parameter_field(f"{path}: array", name, values, count)
    if not fields:
        return source
    added = dict.fromkeys(name.rpartition("/")[2] for name in reading.parameters)
    blocks, first = [], 0
    for block in source.blocks:
        cut = {n: replace(f, data=f.data[first : first + block.count]) for n, f in fields.items()}
        constants = [
            replace(cut[part.label], key=part.key) if part.label in cut else part
            for part in block.constants
        ]
        constants += [cut[label] for label in added if label not in own]
        blocks.append(replace(block, constants=constants))
        first += block.count
    return replace(source, blocks=blocks)


def _account(source: Source, reading: Reading) -> None:
    """Give each array its role, and warn of those that may hold data and have none."""
    block, path = source.blocks[0], source.path
    parts = {"trajectories": block.states, "constant": block.constants, "coordinates": block.others}
    parts["time"] = [block.time] if block.time else []
    roles = {
        part.key.lstrip("/") or "the array": role for role, own in parts.items() for part in own
    }
    whole = source.layout not in ("The Well", "PDEBench, grouped")  # those name all that they hold
    shapes = {name: shape for name, shape in (list_arrays(path) if whole else {}).items() if name}
    roles |= {name: "time step" for name in shapes if name.lower() == "dt" and source.dt}
    note_all(path, dict.fromkeys([*shapes, *roles]), roles)
    stated = dict.fromkeys(reading.arrays, "trajectories") | {reading.time or "": "time"}
    for name, role in (stated | dict.fromkeys(reading.parameters, "parameter")).items():
        if name in roles:
            note(path, name, role, guessed=False)
    unused = {name: shape for name, shape in shapes.items() if name not in roles}
    companions.warn_of_unused(path, unused, block.count, reading)


def _open(path: Path, reading: Reading, stack: ExitStack, starts: bool) -> Source:
    if path.is_dir():
        return read_well(path, [_well_file(name, stack) for name in _hdf5_files(path)])
    file = _hdf5(path, stack)
    # With axes given, a dataset of any layout is read as a plain array.
    if file is None or (reading.axes and _is_dataset(file, (*reading.arrays, "tensor")[0])):
        return _array(path, reading, file, starts)
    if is_well(file):
        return read_well(path, [file])
    if _is_dataset(file, "tensor") or (_is_dataset(file, "density") and "x-coordinate" in file):
        return _flat(path, file)
    if not reading.axes and all(_is_dataset(file, name) for name in ("velocity", "particles")):
        return _incompressible(path, file)
    numbered = sorted(filter(str.isdecimal, file), key=int)
    if numbered and _is_dataset(file, f"{numbered[0]}/data"):
        return _grouped(path, file, [file[name] for name in numbered])
    return _array(path, reading, file, starts)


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


def _array(path: Path, reading: Reading, file: Any, starts: bool) -> Source:
    shapes = list_arrays(path)
    keys = _choose(path, shapes, reading, starts)
    states = [_state(path, key, shapes[key], reading, file, starts) for key in keys]
    for state in states[1:]:
        if any(state.length(axis) != states[0].length(axis) for axis in "ST" + SPACE):
            raise InputError(
                f"{path}: array '{state.key}' has the shape {shapes[state.key]}, and '{keys[0]}' "
                f"{shapes[keys[0]]}; the arrays in key need the same trajectories, frames and grid"
            )
    block = Block(states[0].length("S"), states)
    rest = {
        name: shape for name, shape in shapes.items() if name not in (*keys, *reading.parameters)
    }
    time = companions.find_time(path, rest, block, reading)
    block = replace(block, others=companions.find_coordinates(path, rest, block.grid), time=time)
    steps = [name for name, shape in rest.items() if name.lower() == "dt" and math.prod(shape) == 1]
    dt = float(read_array(path, steps[0]).item()) if steps else None
    return Source(path, "array", [block], dt=dt)


def _state(
    path: Path, key: str, shape: tuple[int, ...], reading: Reading, file: Any, starts: bool
) -> Field:
    place = f"{path}: array '{key}'" if key else f"{path}: the array"
    if len(shape) not in _LIKELY_AXES or (len(shape) == 1 and not starts):
        raise InputError(f"{place} has the shape {shape}; trajectories have two to seven axes")
    likely = _LIKELY_AXES[len(shape)]
    if not reading.axes:
        raise InputError(f"{place} of shape {shape} is ambiguous; set axes, such as {likely}")
    axes = reading.axes.upper()
    if len(reading.arrays) > 1 and len(axes) == len(shape) + 1:
        axes = axes.replace("C", "")  # a scalar field beside a vector field
    one_state = axes.replace("S", "").replace("T", "")
    if starts and len(one_state) == len(shape):
        axes = one_state
    elif starts and (axes, len(shape)) == ("X", 2) and 1 in shape:  # MATLAB has no plain vectors
        axes = "NX" if shape[0] == 1 else "XN"
    if len(axes) != len(shape):
        hint = ", or leave T out for initial states" * starts
        raise InputError(f"{place} of shape {shape} does not fit axes {axes}; try {likely}{hint}")
    if "T" not in axes and not starts:
        raise InputError(
            f"{place} has no time axis in {axes}, and an emulator steps in time; "
            "mark that axis as T in axes"
        )
    data = read_array(path, key, finite=False, allow_complex=True) if file is None else file[key]
    return Field(key, data, axes, key.rpartition("/")[2] or "u")


def _choose(path: Path, shapes: companions.Shapes, reading: Reading, starts: bool) -> list[str]:
    """The named arrays, or the only one that can hold fields."""
    if list(shapes) == [""]:
        return [""]
    if keys := list(reading.arrays):
        if len(keys) == 1 and keys[0] not in shapes:  # typed without brackets
            keys = list(dict.fromkeys(name.strip() for name in keys[0].split(",")))
        if missing := [key for key in keys if key not in shapes]:
            raise InputError(f"{path}: has no array '{missing[0]}'; {suggest(missing[0], shapes)}")
        return keys
    sides = {n: sum(k > 1 for k in s) for n, s in shapes.items() if n not in reading.parameters}
    large = [name for name in sides if sides[name] > 1]
    large = large or [name for name in sides if sides[name] and starts]
    plain = [n for n in large if not companions.is_time(n) and not companions.is_coordinate(n)]
    # T may be a temperature, so only an array with fewer axes is passed over for its name.
    if len(plain) == 1 and all(sides[n] < max(2, sides[plain[0]]) for n in large if n not in plain):
        large = plain
    if len(large) != 1:
        found = listing(f"{name} {shapes[name]}" for name in large or shapes)
        raise InputError(
            f"{path}: holds the arrays {found}; name the trajectories with key, "
            "as in key=u or key=[u, v]"
        )
    return large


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
    if others and len(shape) == len(axes) + 1 and shape[-1] == others[-1].data.size:
        axes = "S" + axes  # the generator's device axis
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


def _incompressible(path: Path, file: Any) -> Source:
    """PDEBench's incompressible flow: components last, a steady force, and each sample's times."""
    space = SPACE[: max(1, file["velocity"].ndim - 3)]
    axes = {"velocity": f"ST{space}C", "particles": f"ST{space}C", "force": f"S{space}C"}
    axes["t"] = "T" if _vector(file, "t", "T") else "ST"
    found = {}
    for name in (name for name in axes if _is_dataset(file, name)):
        if file[name].ndim != len(axes[name]):
            raise InputError(
                f"{path}: array '{name}' of shape {file[name].shape} does not have the axes "
                f"{axes[name]} of PDEBench's incompressible flow; set key and axes"
            )
        found[name] = Field(file[name].name, file[name], axes[name], name)
    states, force = [found["velocity"], found["particles"]], found.get("force")
    block = Block(states[0].length("S"), states, [force] if force else [], time=found.get("t"))
    return Source(path, "PDEBench, incompressible", [block], files=[file])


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
