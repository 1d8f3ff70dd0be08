"""The HDF5 layout of The Well."""

import logging
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from optatlas.core.errors import InputError
from optatlas.emulators.fields import SPACE, Block, Field, Source
from optatlas.emulators.settings import Boundary

log = logging.getLogger(__name__)

COMPONENTS = {"t0_fields": "", "t1_fields": "C", "t2_fields": "CD"}
_BOUNDARIES: dict[str, Boundary] = {kind: kind for kind in typing.get_args(Boundary)}


def is_well(file: Any) -> bool:
    """Whether an open HDF5 file has this layout."""
    return "dimensions" in file and any(group in file for group in COMPONENTS)


def read_well(path: Path, files: list[Any]) -> Source:
    """Join open files. Fields that are constant in time, and scalars, become constants."""
    blocks = [_block(file) for file in files]
    if varying := [part.label for part in blocks[0].constants if part.length("T") > 1]:
        log.warning("%s: rollouts hold %s at the first frame's value", path, ", ".join(varying))
    return Source(path, "The Well", blocks, _boundary(files[0]), files=files)


def _names(value: Any) -> list[str]:
    """An attribute that is a list of names, one bare name, or empty."""
    items = np.atleast_1d(value).tolist() if getattr(value, "shape", ()) is not None else []
    return [item.decode() if isinstance(item, bytes) else str(item) for item in items]


def _axes_by_name(file: Any) -> dict[str, str]:
    names = _names(file["dimensions"].attrs["spatial_dims"])
    if not 1 <= len(names) <= len(SPACE):
        raise InputError(f"{file.filename}: has {len(names)} spatial_dims; one to three are read")
    return dict(zip(names, SPACE, strict=False))


def _members(file: Any, group: str) -> Iterator[tuple[str, Any]]:
    if group in file:
        for name in _names(file[group].attrs.get("field_names", list(file[group]))):
            yield name, file[group][name]


def _field(name: str, data: Any, space: str, components: str = "") -> Field:
    """An axis that does not vary is either left out or stored with length one."""
    sample = "S" if data.attrs.get("sample_varying", True) else ""
    time = "T" if data.attrs.get("time_varying", True) else ""
    varying = np.resize(data.attrs.get("dim_varying", True), len(space))
    real = "".join(axis for axis, varies in zip(space, varying, strict=True) if varies)
    for tail in (components, components[:1]):  # a tensor's D² components may be one axis
        for axes in (sample + time + space, sample + time + real, "ST" + space):
            if len(axes + tail) == data.ndim:
                return Field(data.name, data, axes + tail, name)
    if data.shape == (1,):
        return Field(data.name, data, "N", name)
    raise InputError(
        f"{data.file.filename}: '{data.name}' has the shape {data.shape}, but its attributes say "
        f"that its axes are {sample + time + space + components}; correct one of them"
    )


def _block(file: Any) -> Block:
    axes = _axes_by_name(file)
    space = "".join(axes.values())
    states: list[Field] = []
    constants: list[Field] = []
    for group, components in COMPONENTS.items():
        for name, data in _members(file, group):
            evolves = data.attrs.get("time_varying", True)
            (states if evolves else constants).append(_field(name, data, space, components))
    if not states:
        raise InputError(f"{file.filename}: no field has a time axis; give a time-dependent set")
    constants += [_field(name, data, "") for name, data in _members(file, "scalars")]

    def along(data: Any, letters: str) -> Field:
        return Field(data.name, data, "S" * (data.ndim - len(letters)) + letters)

    dimensions = file["dimensions"]
    others = [along(dimensions[name], axis) for name, axis in axes.items() if name in dimensions]
    for condition in file.get("boundary_conditions", {}).values():
        letters = "".join(axes[name] for name in _names(condition.attrs["associated_dims"]))
        others += [along(data, letters) for data in condition.values() if data.ndim == len(letters)]
    time = along(dimensions["time"], "T") if "time" in dimensions else None
    count = max(part.length("S") for part in (*states, *constants))
    return Block(count, states, constants, others, time)


def _boundary(file: Any) -> tuple[Boundary, ...] | None:
    """An axis with different conditions at its two ends is padded as open."""
    found: dict[str, Boundary] = {}
    for condition in file.get("boundary_conditions", {}).values():
        stated = _names(condition.attrs["bc_type"])[0].strip().lower()
        kind = _BOUNDARIES.get(stated.partition("_")[0], "open")
        for name in _names(condition.attrs["associated_dims"]):
            found[name] = kind if found.get(name, kind) == kind else "open"
    return tuple(found.get(name, "open") for name in _axes_by_name(file)) if found else None
