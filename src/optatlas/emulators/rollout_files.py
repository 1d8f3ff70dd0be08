"""Writing rollouts in the layout of the file that they started from."""

import zipfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy.io import savemat

from optatlas.core.errors import InputError
from optatlas.core.files import atomic
from optatlas.emulators.fields import SPACE, Block, Field
from optatlas.emulators.layouts import HDF5_SUFFIXES
from optatlas.emulators.trajectories import Trajectories
from optatlas.formats.arrays import MAX_ARRAY_BYTES

ARRAY_SUFFIXES = (".npz", ".npy", ".mat")


def write_rollouts(
    path: Path, like: Trajectories, rollouts: Iterable[np.ndarray], frames: int, dt: float | None
) -> None:
    """Write one rollout [time, channel, *grid] for each trajectory of ``like``.

    The suffix of ``path`` chooses the format. Strides stay applied, to coordinates too, and a
    dropped end point is put back. ``dt`` spaces the times that the layout stores.
    """
    source, kind = like.source, path.suffix.lower()
    allowed = HDF5_SUFFIXES if source.files else (*ARRAY_SUFFIXES, *HDF5_SUFFIXES)
    if kind not in allowed:
        raise InputError(f"{path}: end its name with one of {', '.join(allowed)}")
    if len(source.files) > 1:
        raise InputError(f"{source.path}: holds {len(source.files)} files; give one at a time")
    kept = {
        axis: np.array([*points, *[points.stop] * repeated])
        for axis, points, repeated in zip(SPACE, like.points, like.repeated_ends, strict=False)
    }
    lengths = {"T": frames} | {axis: len(points) for axis, points in kept.items()}
    with atomic(path) as partial, ExitStack() as stack:
        file = stack.enter_context(h5py.File(partial, "w")) if kind in HDF5_SUFFIXES else None
        if file is not None and source.files:
            _copy_surroundings(source.files[0], file, source.blocks, kept, frames, dt)
        waiting, targets = iter(rollouts), []
        for block in source.blocks:
            targets = [_allocate(path, file, part, block, lengths) for part in block.states]
            for sample in range(block.count):
                rollout = np.pad(
                    next(waiting),
                    [(0, 0), (0, 0), *((0, int(end)) for end in like.repeated_ends)],
                    "wrap",
                )
                for target in targets:
                    own, rollout = np.split(rollout, [len(target.channels)], axis=1)
                    index = [{"S": sample, "N": 0}.get(axis, slice(None)) for axis in target.axes]
                    target.data[tuple(index)] = target.arrange(own)
        if file is None:
            _save_array(partial, targets[0])


def _allocate(
    path: Path, file: Any, part: Field, block: Block, lengths: Mapping[str, int]
) -> Field:
    shape = [lengths.get(axis, part.length(axis)) for axis in part.axes]
    shape = [block.count if axis == "S" else n for axis, n in zip(part.axes, shape, strict=True)]
    dtype, key = np.promote_types(part.data.dtype, np.float32), part.key or "u"
    if file is not None:
        data = file.create_dataset(key, shape, dtype)
        data.attrs.update(getattr(part.data, "attrs", {}))
    elif np.prod(shape, dtype=float) * dtype.itemsize > MAX_ARRAY_BYTES:
        raise InputError(
            f"{path}: the shape {tuple(shape)} is too large; write .h5, or lower steps"
        )
    else:
        data = np.empty(shape, dtype)
    return Field(key, data, part.axes)


def _save_array(path: Path, part: Field) -> None:
    with path.open("wb") as stream:
        if path.suffix.lower() == ".npy":
            np.save(stream, part.data)
        elif path.suffix.lower() == ".mat":
            savemat(stream, {part.key: part.data})
        else:  # np.savez would mistake a key such as "file" for its own argument
            with (
                zipfile.ZipFile(stream, "w") as archive,
                archive.open(f"{part.key}.npy", "w", force_zip64=True) as member,
            ):
                np.save(member, part.data)


def _copy_surroundings(
    original: Any,
    file: Any,
    blocks: Iterable[Block],
    kept: Mapping[str, np.ndarray],
    frames: int,
    dt: float | None,
) -> None:
    """Everything but the evolving fields."""
    states: set[str] = set()
    changed: dict[str, tuple[Field, Block]] = {}
    for block in blocks:
        states |= {part.key for part in block.states}
        changed |= {part.key: (part, block) for part in (*block.constants, *block.others)}
        if block.time:
            changed[block.time.key] = block.time, block

    def copy(name: str, node: Any) -> None:
        if isinstance(node, h5py.Group):
            file.require_group(name).attrs.update(node.attrs)
        elif node.name in changed:
            part, block = changed[node.name]
            values = node[()]
            for place, axis in enumerate(part.axes):
                if axis in kept and part.length(axis) > kept[axis][-1]:
                    values = values.take(kept[axis], place)
                elif axis == "T" and part is not block.time:
                    values = values.take([0] * frames, place)
            if part is block.time:  # PDEBench stores one time more than it has frames
                count = frames + max(0, part.length("T") - block.frames)
                values = values[..., :1] + (dt or 1.0) * np.arange(count)
                values = values.astype(np.promote_types(node.dtype, np.float32))
            file.create_dataset(name, data=values).attrs.update(node.attrs)
        elif node.name not in states:
            original.copy(node, file, name)

    file.attrs.update(original.attrs)
    original.visititems(copy)
