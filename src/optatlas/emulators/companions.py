"""The small arrays beside the fields: times, coordinates and parameters."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from optatlas.core.errors import InputError, listing, suggest
from optatlas.emulators.fields import SPACE, Block, Field
from optatlas.emulators.settings import Reading
from optatlas.formats.account import warn
from optatlas.formats.arrays import read_array

Shapes = Mapping[str, tuple[int, ...]]
TIME_KEYS = ("t", "time", "times", "t-coordinate")
_TIME = re.compile(
    r"t+[-_]?(s|span|star|vec|eval|grid|val(ue)?s?|out|arr(ay)?|list|coord.*)?|.*time.*"
)
_COORDINATE = re.compile(
    r"([xyz])\1?[-_]?(s|star|vec|grid|val(ue)?s?|coord.*)?|grid[-_]?([xyz])?.*"
)
MAX_PARAMETERS = 32


def _last(name: str) -> str:
    return name.rpartition("/")[2].lower()


def is_time(name: str) -> bool:
    """Whether an array is named like the times."""
    return bool(_TIME.fullmatch(_last(name)))


def is_coordinate(name: str) -> bool:
    """Whether an array is named like a grid's coordinates."""
    return any(_COORDINATE.fullmatch(part) for part in (name.lower(), _last(name)))


def _numbers(path: Path, name: str) -> np.ndarray | None:
    """None for text and the like, which a guess passes over."""
    try:
        return read_array(path, name)
    except InputError:
        return None


def find_time(path: Path, shapes: Shapes, block: Block, reading: Reading) -> Field | None:
    """The array that ``time`` names, or else the vector that fits the frames best."""

    def fits(shape: tuple[int, ...]) -> bool:
        size = math.prod(shape)
        each = shape == (block.count, block.frames)
        return each or (size in shape and size in (block.frames, block.frames + 1))

    def field(name: str, values: np.ndarray) -> Field:
        each = values.shape == (block.count, block.frames)
        return Field(name, values if each else values.ravel(), "ST" if each else "T")

    if reading.time is not None:
        if (name := reading.time.lstrip("/")) not in shapes:
            raise InputError(f"{path}: has no array '{name}' for time; {suggest(name, shapes)}")
        if not fits(shapes[name]):
            raise InputError(
                f"{path}: array '{name}' of shape {shapes[name]} does not hold a time for each of "
                f"{block.frames} frames; check time and axes"
            )
        return field(name, read_array(path, name))
    fitting = [name for name, shape in shapes.items() if fits(shape) and not is_coordinate(name)]
    if usual := [name for name in fitting if name.lower() in TIME_KEYS]:
        return field(usual[0], read_array(path, usual[0]))
    rising = {}
    for name in fitting if block.frames > 1 else ():
        if (values := _numbers(path, name)) is not None:
            steps = np.diff((found := field(name, values)).data.astype(float))
            alone = values.size == block.frames and block.frames not in (block.count, *block.grid)
            even = np.ptp(steps) <= 0.02 * steps.mean()
            if (steps > 0).all() and (is_time(name) or (alone and even)):
                rising[name] = found
    if not (names := [name for name in rising if is_time(name)] or list(rising)):
        return None
    if (len(names) > 1 or not is_time(names[0])) and not reading.dt:
        warn(path, f"'{names[0]}' is taken as the frames' times; set time or dt to settle that")
    return rising[names[0]]


def find_coordinates(path: Path, shapes: Shapes, grid: Sequence[int]) -> list[Field]:
    """For each axis, the vector that bears its name and has its length."""
    found = []
    for axis, points in zip(SPACE, grid, strict=False):
        for name, shape in shapes.items():
            match = _COORDINATE.fullmatch(_last(name))
            named = match and (match[1] or match[5] or "x").upper() == axis
            is_vector = points in shape and math.prod(shape) == points
            if named and is_vector and (values := _numbers(path, name)) is not None:
                found.append(Field(name, values.ravel(), axis))
                break
    return found


def stored_parameter(path: Path, name: str, shapes: Shapes, file: Any) -> np.ndarray:
    """An array of the file, or an attribute of an HDF5 file, as PDEBench's Nu is."""
    attributes = {} if file is None else file.attrs
    if name in shapes:
        return read_array(path, name)
    if name in attributes:
        return np.asarray(attributes[name])
    raise InputError(
        f"{path}: has no array '{name}' for parameters; {suggest(name, [*shapes, *attributes])}"
    )


def parameter_field(place: str, name: str, values: np.ndarray, count: int) -> Field:
    """One value, or a value or a row of them for each of ``count`` trajectories."""
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise InputError(f"{place} '{name}' should hold finite real numbers; correct it")
    if values.size == 1:
        values = np.broadcast_to(values.ravel(), count)
    if values.ndim == 2 and values.shape[0] != count == values.shape[1]:
        values = values.T
    leading = np.cumprod(values.shape).tolist()
    if count not in (1, *leading) or not 0 < values.size <= MAX_PARAMETERS * count:
        raise InputError(
            f"{place} '{name}' has the shape {values.shape}; it needs one value, or one for each "
            f"of the {count} trajectories"
        )
    return Field(name, values.reshape(count, -1), "SC", name.rpartition("/")[2])


def warn_of_unused(path: Path, unused: Shapes, count: int, reading: Reading) -> None:
    """Name the arrays that may hold data and have no role, with the key that gives them one."""
    names = [n for n, shape in unused.items() if math.prod(shape) > 1 and not is_coordinate(n)]
    if each := [name for name in names if math.prod(unused[name]) == count]:
        warn(
            path,
            f"{listing(each)} has a value for each trajectory, which the emulator does not see; if "
            f"that matters, set parameters=[{', '.join((*reading.parameters, *each))}]",
        )
    if (others := [name for name in names if name not in each]) and not reading.key:
        warn(path, f"{listing(others)} left out; set key to say which arrays are used")
