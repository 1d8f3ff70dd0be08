"""A file of trajectories as named arrays with lettered axes, whatever its layout."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from optatlas.core.errors import InputError
from optatlas.emulators.settings import Boundary

SPACE, PARTS = "XYZ", ("Re", "Im")


@dataclass(frozen=True)
class Field:
    """One array of a file.

    Attributes:
        key: Its place in the file.
        data: An array, or an HDF5 dataset that has not been read.
        axes: S sample, T time, X Y Z space, C and D components, N an axis of length one.
            An axis that is missing or of length one is broadcast. Several S count as one.
        label: Its name for people.
    """

    key: str
    data: Any
    axes: str
    label: str = "u"

    def length(self, axis: str) -> int:
        """The length of an axis; 1 if it is missing."""
        return math.prod(self._sides(axis))

    def _sides(self, axis: str) -> list[int]:
        return [int(n) for n, own in zip(self.data.shape, self.axes, strict=False) if own == axis]

    @property
    def is_complex(self) -> bool:
        """Whether each component is two channels: its real and its imaginary part."""
        return bool(self.data.dtype.kind == "c")

    @property
    def channels(self) -> list[str]:
        """A name for each channel."""
        count = self.length("C") * self.length("D")
        names = [self.label] if count == 1 else [f"{self.label}_{i}" for i in range(count)]
        return [f"{part} {n}" for n in names for part in PARTS] if self.is_complex else names

    def index(self, sample: int, cuts: Mapping[str, slice]) -> tuple[int | slice, ...]:
        """Where one trajectory lies in the array."""
        places = iter(np.unravel_index(sample % self.length("S"), self._sides("S") or [1]))
        index: list[int | slice] = []
        for axis in self.axes:
            if axis in "SN":
                index.append(int(next(places)) if axis == "S" else 0)
            else:
                index.append(cuts.get(axis, slice(None)) if self.length(axis) > 1 else slice(None))
        return tuple(index)

    def read(self, sample: int, cuts: Mapping[str, slice]) -> np.ndarray:
        """One trajectory as [time, channel, *space], cut along T and each axis of space."""
        order = "TCD" + "".join(axis for axis in SPACE if axis in cuts)
        present = [axis for axis in self.axes if axis not in "SN"]
        present += [axis for axis in order if axis not in present]
        values = np.asarray(self.data[self.index(sample, cuts)])
        values = values.reshape(values.shape + (1,) * (len(order) - values.ndim))
        values = values.transpose([present.index(axis) for axis in order])
        grid = values.shape[3:]
        if self.is_complex:
            values = np.stack([values.real, values.imag], 3)
        return values.reshape(len(values), -1, *grid)

    def arrange(self, frames: np.ndarray) -> np.ndarray:
        """The inverse of :meth:`read`: [time, channel, *space] in this field's order of axes."""
        order = "TCD" + SPACE[: frames.ndim - 2]
        if self.is_complex:
            frames = frames[:, 0::2] + 1j * frames[:, 1::2]
        values = frames.reshape(len(frames), self.length("C"), self.length("D"), *frames.shape[2:])
        values = values[tuple(slice(None) if axis in self.axes else 0 for axis in order)]
        present = [axis for axis in order if axis in self.axes]
        return values.transpose([present.index(axis) for axis in self.axes if axis not in "SN"])


@dataclass(frozen=True)
class Block:
    """Trajectories that are stored together."""

    count: int
    states: Sequence[Field]
    constants: Sequence[Field] = ()
    others: Sequence[Field] = ()
    """Coordinates and masks: never inputs, but cut like the fields when rollouts are written."""
    time: Field | None = None

    @property
    def frames(self) -> int:
        """The frames of each trajectory."""
        return self.states[0].length("T")

    @property
    def grid(self) -> tuple[int, ...]:
        """The points along each axis."""
        axes = [axis for axis in SPACE if any(axis in state.axes for state in self.states)]
        return tuple(max(state.length(axis) for state in self.states) for axis in axes)


@dataclass(frozen=True)
class Source:
    """An open file, or a folder of them."""

    path: Path
    layout: str
    blocks: Sequence[Block]
    boundary: tuple[Boundary, ...] | None = None
    dt: float | None = None
    """A time step that the file states as one number."""
    files: Sequence[Any] = field(default=())
    """The open HDF5 files of a layout, whose structure rollouts copy."""

    def __post_init__(self) -> None:
        first = self.blocks[0]
        for block in self.blocks:
            for part in (*block.states, *block.constants):
                self._check(part, block)
            if _outline(block) != _outline(first):
                raise InputError(
                    f"{self.path}: '{block.states[0].key}' has {_outline(block)}, but the first "
                    f"trajectories have {_outline(first)}; give all the same shape"
                )

    def _check(self, part: Field, block: Block) -> None:
        place, shape = f"{self.path}: array '{part.key}'", tuple(part.data.shape)
        if part.data.dtype.kind not in "biufc":
            raise InputError(
                f"{place} holds {part.data.dtype} values; save it as real or complex numbers"
            )
        if not math.prod(shape):
            raise InputError(f"{place} is empty, with shape {shape}")
        wanted = {"S": block.count, "T": block.frames, **dict(zip(SPACE, block.grid, strict=False))}
        if any(part.length(axis) not in (1, length) for axis, length in wanted.items()):
            raise InputError(
                f"{place} has the shape {shape}, which does not fit {block.count} trajectories "
                f"of {block.frames} frames on the grid {block.grid}; save the fields alike"
            )


def _outline(block: Block) -> str:
    names = [name for part in (*block.states, *block.constants) for name in part.channels]
    return f"{block.frames} frames of {', '.join(names)} on the grid {block.grid}"
