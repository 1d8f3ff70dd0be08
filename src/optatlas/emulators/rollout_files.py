"""Writing rollouts in the layout of the file that they started from."""

import zipfile
from collections.abc import Iterable, Mapping, Sequence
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
    if kind == ".npy" and len(source.blocks[0].states) > 1:
        raise InputError(f"{path}: can hold only one of the fields; end its name with .npz")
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
                    target.data[target.index(sample, {})] = target.arrange(own)
        constants = () if source.files else source.blocks[0].constants
        parameters = {p.key: p.data[:, 0] if p.length("C") == 1 else p.data for p in constants}
        if file is None:
            _save_arrays(partial, {target.key: target.data for target in targets} | parameters)
        else:
            file.update(parameters)


def written_axes(part: Field) -> str:
    """The axes of a field's rollouts. A bare state gains time, after its sample axes."""
    if "T" in part.axes:
        return part.axes
    rest = part.axes.replace("N", "").lstrip("S")
    return part.axes.replace("N", "").removesuffix(rest) + "T" + rest


def _allocate(
    path: Path, file: Any, part: Field, block: Block, lengths: Mapping[str, int]
) -> Field:
    axes = written_axes(part)
    samples = [n for n, axis in zip(part.data.shape, part.axes, strict=True) if axis == "S"]
    sides = iter(samples if len(samples) > 1 else [block.count])
    shape = [next(sides) if axis == "S" else lengths.get(axis, part.length(axis)) for axis in axes]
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
    return Field(key, data, axes)


def _save_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with path.open("wb") as stream:
        if path.suffix.lower() == ".npy":
            np.save(stream, next(iter(arrays.values())))
        elif path.suffix.lower() == ".mat":
            savemat(stream, arrays)
        else:  # np.savez would mistake a key such as "file" for its own argument
            with zipfile.ZipFile(stream, "w") as archive:
                for key, values in arrays.items():
                    with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                        np.save(member, values)


def _copy_surroundings(
    original: Any,
    file: Any,
    blocks: Sequence[Block],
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

    # Parameters are held in memory, since they may have been given other values.
    parameters: dict[str, list[np.ndarray]] = {}
    for part in (part for block in blocks for part in block.constants):
        if isinstance(part.data, np.ndarray):
            parameters.setdefault(part.key.lstrip("/"), []).append(part.data)

    def copy(name: str, node: Any) -> None:
        if isinstance(node, h5py.Group):
            file.require_group(name).attrs.update(node.attrs)
        elif name in parameters:
            return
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
    for name, parts in parameters.items():
        values = np.concatenate(parts).squeeze()
        if name in original.attrs and name not in original and not np.ptp(values):
            file.attrs[name] = values.flat[0]
            continue
        attributes = file.create_dataset(name, data=np.atleast_1d(values)).attrs
        attributes.update(getattr(original.get(name), "attrs", {}))
        if "sample_varying" in attributes:
            attributes.update(sample_varying=True, time_varying=False)
