"""A file's trajectories as [sample, time, channel, *grid] in float32, read on demand."""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import numpy as np

from optatlas.core.errors import InputError, listing
from optatlas.core.progress import track
from optatlas.emulators.fields import SPACE, Source
from optatlas.emulators.invariants import STILL
from optatlas.emulators.layouts import open_source
from optatlas.emulators.settings import Boundary, Domain, Reading
from optatlas.formats.account import warn

READ_VALUES = 1 << 22
MAX_FRAME_VALUES = 1 << 26
MIN_POINTS = 4
# A periodic axis bends across its seam at most this many times as much as it does elsewhere.
SEAM = 3.0


@contextmanager
def open_trajectories(path: Path | str, reading: Reading | None = None) -> Iterator["Trajectories"]:
    """Open an NPZ, NPY, MAT or HDF5 file, or a folder of The Well.

    Args:
        path: The file or folder.
        reading: Which arrays to take, their axes and their strides; by default these are inferred.

    Yields:
        Trajectories [sample, time, channel, *grid], which are read as they are indexed, with their
        ``domain``. ``load()`` reads them all.
    """
    with open_source(Path(path), reading or Reading()) as source:
        yield Trajectories(source, reading or Reading())


class Trajectories:
    """``data[sample, first:stop]`` reads frames, with the constants after the channels.

    Attributes:
        domain: The grid, boundaries, channels and time step, after the strides.
        points: The file's points that are kept along each axis.
        repeated_ends: Whether each axis ends with a copy of its first point, which is dropped.
            It is found from the data unless given.
        notes: What was inferred, for people.
    """

    def __init__(
        self, source: Source, reading: Reading, repeated_ends: Sequence[bool] | None = None
    ) -> None:
        self.source, self.path = source, source.path
        self.notes: list[str] = []
        if source.files and (reading.key or reading.axes):
            self.notes.append("The file's layout names its fields, so key and axes were not used.")
        first = source.blocks[0]
        channels = tuple(name for part in first.states for name in part.channels)
        constants = tuple(name for part in first.constants for name in part.channels)
        self._fields = len(channels) + len(constants)
        if min(first.grid) < MIN_POINTS or self._fields * math.prod(first.grid) > MAX_FRAME_VALUES:
            raise InputError(
                f"{self.path}: has {self._fields} channels on the grid {first.grid}; an axis needs "
                f"{MIN_POINTS} points and a frame holds at most {MAX_FRAME_VALUES:,} values, "
                "so check axes"
            )
        self._samples = [(block, i) for block in source.blocks for i in range(block.count)]
        self._frames, self.points = range(first.frames), [range(n) for n in first.grid]
        boundary, self.repeated_ends = self._boundaries(reading, repeated_ends)
        stride = reading.space_stride
        for axis, kind in enumerate(boundary):
            points = first.grid[axis] - self.repeated_ends[axis]
            if stride > 1 and ((kind == "periodic" and points % stride) or points < 2 * stride):
                raise InputError(
                    f"{self.path}: space_stride {stride} does not divide the {points} points of "
                    f"axis {SPACE[axis]} evenly; choose one that does"
                )
            self.points[axis] = range(0, points, stride)
        self._frames = self._frames[:: reading.time_stride]
        dt = reading.dt or _time_step(source)
        self.domain = Domain(
            grid=tuple(map(len, self.points)),
            boundary=boundary,
            channels=channels,
            constants=constants,
            dt=dt * reading.time_stride if dt else None,
            spacing=tuple(dx * stride for dx in _spacing(source, reading)) or None,
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """(samples, frames, channels and constants, *grid)."""
        return (len(self._samples), len(self._frames), self._fields, *map(len, self.points))

    def __getitem__(self, index: tuple[int, slice]) -> np.ndarray:
        (block, sample), frames = self._samples[index[0]], self._frames[index[1]]
        cuts = {
            axis: slice(kept.start, kept.stop, kept.step)
            for axis, kept in zip("T" + SPACE, [frames, *self.points], strict=False)
        }
        values, filled = np.empty((len(frames), *self.shape[2:]), np.float32), 0
        for part in (*block.states, *block.constants):
            try:
                read = part.read(sample, cuts)
            except OSError as error:
                raise InputError(
                    f"{self.path}: '{part.key}' is damaged; copy the file again"
                ) from error
            with np.errstate(over="ignore"):  # it becomes infinity, which check_finite names
                values[:, filled : filled + read.shape[1]] = read
            filled += read.shape[1]
        return values

    def part(self, samples: Sequence[int], frames: slice = slice(None)) -> Self:
        """A view of some trajectories and frames."""
        view = copy.copy(self)
        view._samples, view._frames = [self._samples[i] for i in samples], self._frames[frames]
        return view

    def load(self) -> np.ndarray:
        """Read everything."""
        return np.stack([self[sample, :] for sample in range(len(self._samples))])

    def non_finite(self, samples: Sequence[int]) -> dict[int, int]:
        """The samples that hold a NaN or an infinity, each with its first such frame."""
        found, chunk = {}, max(1, READ_VALUES // math.prod(self.shape[2:]))
        for sample in track(samples, "checking trajectories"):
            for start in range(0, len(self._frames), chunk):
                frames = self[sample, start : start + chunk]
                if not (good := np.isfinite(frames).reshape(len(frames), -1).all(1)).all():
                    found[sample] = self._frames[start + int(good.argmin())]
                    break
        return found

    def check_finite(self, samples: Sequence[int], fix: str) -> None:
        """Refuse NaN and infinities, naming the trajectories."""
        if bad := self.non_finite(samples):
            places = listing(f"{sample} (frame {frame})" for sample, frame in bad.items())
            raise InputError(
                f"{self.path}: NaN or infinity in trajectory {places}, counting from 0; {fix}"
            )

    def _boundaries(
        self, reading: Reading, ends: Sequence[bool] | None
    ) -> tuple[tuple[Boundary, ...], tuple[bool, ...]]:
        axes = len(self.points)
        stated = reading.boundary or self.source.boundary or ()
        stated = stated * axes if len(stated) == 1 else stated
        if len(stated) not in (0, axes) or (ends is not None and len(ends) != axes):
            raise InputError(
                f"{self.path}: has the grid {self.shape[3:]}, but boundary lists {len(stated)} "
                "axes; check axes and boundary"
            )
        if stated and ends is not None:
            return stated, tuple(ends)
        probe = self._probe()
        boundary: list[Boundary] = []
        dropped = []
        for axis in range(axes):
            periodic, repeated = _seam(np.moveaxis(probe, 2 + axis, 0))
            # Zero walls can pass for a smooth seam, but a periodic field moves there.
            periodic = periodic and (bool(stated) or not self._pinned(axis))
            boundary.append(stated[axis] if stated else "periodic" if periodic else "open")
            dropped.append(repeated and boundary[-1] == "periodic")
            if dropped[-1]:
                self.notes.append(
                    f"The last point of axis {SPACE[axis]} repeats the first, and was dropped."
                )
        if not stated:
            found = ", ".join(f"{axis} {kind}" for axis, kind in zip(SPACE, boundary, strict=False))
            self.notes.append(
                f"Boundaries were inferred from the data ({found}); the key boundary sets them."
            )
        return tuple(boundary), tuple(dropped)

    def _pinned(self, axis: int) -> bool:
        """Whether a channel of several runs moves beside the ends of this axis, not on them."""
        count, frames = self.shape[:2]
        if count < 2 or frames < 3:
            return False
        moved = np.zeros((self._fields, len(self.points[axis])), np.float32)
        for sample in range(0, count, math.ceil(count / 4)):
            with np.errstate(all="ignore"):
                change = np.abs(self[sample, -1:] - self[sample, 1:2])[0].swapaxes(1, 1 + axis)
            moved = np.fmax(moved, change.reshape(*moved.shape, -1).max(2))
        ends, beside = moved[:, [0, -1]].max(1), moved[:, [1, -2]].max(1)
        # Far from a pulse all points are still, and that is no wall.
        return bool(((ends < STILL * beside) & (beside > 1e-3 * moved.max(1))).any())

    def _probe(self) -> np.ndarray:
        """Some finite states from across the file, each channel scaled to unit variance."""
        count = min(64, max(2, READ_VALUES // math.prod(self.shape[2:])))
        rng = np.random.default_rng(0)
        picks = rng.integers(self.shape[:2], size=(count, 2)).tolist()
        states = np.concatenate([self[sample, frame : frame + 1] for sample, frame in picks])
        states = states[:, : sum(len(part.channels) for part in self.source.blocks[0].states)]
        states = np.nan_to_num(states, nan=0.0, posinf=0.0, neginf=0.0).astype(float)
        spread = states.std(axis=(0, *range(2, states.ndim)), keepdims=True)
        return states / np.where(spread > 0, spread, 1.0)


def _seam(values: np.ndarray) -> tuple[bool, bool]:
    """Whether the first axis is periodic, and whether its last point repeats its first."""

    def size(array: np.ndarray) -> float:
        return math.sqrt(np.square(array).mean())

    neighbours = min(size(values[1] - values[0]), size(values[-1] - values[-2]))
    repeated = size(values[-1] - values[0]) < 1e-3 * neighbours
    ring = values[:-1] if repeated else values
    bends = np.roll(ring, 1, 0) - 2 * ring + np.roll(ring, -1, 0)
    elsewhere = max(size(bends[1:-1]), size(bends[[1, -2]]))
    return size(bends[[0, -1]]) <= SEAM * elsewhere, repeated


def _spacing(source: Source, reading: Reading) -> list[float]:
    """The distance between the file's points along each axis; nothing unless all are known."""
    block = source.blocks[0]
    if len(reading.dx) not in (0, 1, len(block.grid)):
        raise InputError(
            f"{source.path}: has the grid {block.grid}, but dx lists {len(reading.dx)} axes; "
            "give one value, or one for each"
        )
    if reading.dx:
        return np.resize(reading.dx, len(block.grid)).tolist()
    found: dict[str, float] = {}
    for part in block.others:
        axis = part.axes.lstrip("S")
        if len(axis) == 1 and part.length(axis) > 1 and part.data.dtype.kind in "iuf":
            stored = np.asarray(part.data[part.index(0, {})])
            steps = np.diff(stored.astype(float))
            rounding = 4 * float(np.spacing(np.abs(stored).max()))
            if axis in found or not 0 < abs(steps.mean()) < math.inf:
                continue
            if np.ptp(steps) > 0.02 * abs(steps.mean()) + rounding:
                warn(
                    source.path,
                    f"the points in '{part.key}' are not evenly spaced, but are treated as if "
                    "they were; resample the fields, or set dx to accept that",
                )
            elif steps.mean() > 0:
                found[axis] = float(f"{steps.mean():.7g}")
    return [found[axis] for axis in sorted(found)] if len(found) == len(block.grid) else []


def _time_step(source: Source) -> float | None:
    block = source.blocks[0]
    if block.time is None or block.time.length("T") < 2:
        return source.dt if source.dt and source.dt > 0 else None
    stored = block.time.read(0, {"T": slice(max(block.frames, 2))}).ravel()
    if block.time.length("S") > 1:
        cut = {"T": slice(len(stored))}
        spans = [np.ptp(block.time.read(i, cut)) for i in range(block.time.length("S"))]
        if np.ptp(spans) > 0.02 * spans[0]:
            raise InputError(
                f"{source.path}: the trajectories in '{block.time.key}' have different time "
                "steps; resample the frames, or set dt to treat them as alike"
            )
    times = stored.astype(float)
    dt = (times[-1] - times[0]) / (len(times) - 1)
    rounding = 4 * float(np.spacing(np.abs(stored).max()))
    if not dt > 0 or np.abs(np.diff(times) - dt).max() > 0.02 * dt + rounding:
        raise InputError(
            f"{source.path}: the times in '{block.time.key}' do not rise evenly; "
            "resample the frames, or set dt to treat them as even"
        )
    return float(f"{dt:.7g}")
