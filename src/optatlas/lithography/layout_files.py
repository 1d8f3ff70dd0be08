"""Reading one layer of a GDSII, OASIS or GLP file as merged shapes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError, listing
from optatlas.formats.account import NOT_USED, note
from optatlas.formats.isolation import isolated
from optatlas.formats.text import first_bytes, suffix
from optatlas.lithography.glp import read_glp
from optatlas.lithography.libraries import (
    Layer,
    choose_cell,
    count_polygons,
    flatten,
    open_library,
)
from optatlas.lithography.shapes import Shapes
from optatlas.lithography.slants import STAIR, Slanted, staircase

MAX_COORDINATE = 10**9
_FLATTENING_SECONDS = 120  # a small file can place millions of polygons
_NOISE = 1e-4  # nm of rounding error, from units and rotations


@dataclass(frozen=True)
class Drawing:
    """A layer of a file."""

    shapes: Shapes
    cell: str
    layer: str
    unit: float = 1.0
    """The file's database unit, in nm."""
    snapped: int = 0
    """Vertices that were moved onto the 1 nm grid."""
    slanted: Slanted | None = None
    """The true edges, where ``shapes`` has staircases in their place."""


def is_glp(path: Path) -> bool:
    """Whether a file is GLP, by its suffix or its first word."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name a GDSII, OASIS or GLP file")
    head = first_bytes(path, 64)
    return suffix(path) == ".glp" or b"BEGIN" in head.replace(b"\0", b"").upper()[:16]


def read_layout(
    path: Path | str,
    layer: str | None = None,
    cell: str | None = None,
    *,
    usual: Sequence[str] = (),
    stair: int = STAIR,
) -> Drawing:
    """Flatten a layer, convert it to nm and merge it.

    Args:
        path: GDSII, OASIS or GLP, perhaps gzipped.
        layer: As ``68/20``, or a GLP level. Several, joined by ``+``, are merged. It may be
            left out where the cell has only one.
        cell: It may be left out where there is one top cell.
        usual: The layers to take, of those present, where there are several and none is named.
        stair: The least height of the steps that replace a slanted edge, in nm.

    Returns:
        The ``shapes``, with the ``cell`` and ``layer`` that were read, the file's ``unit`` in nm,
        the count of vertices that were ``snapped`` to whole nm, and any ``slanted`` edges.
    """
    polygons, cell, layer, unit = read_polygons(Path(path), layer, cell, usual)
    points = np.concatenate(polygons)
    # Halves all go the same way, so that widths survive and shared edges stay shared.
    whole = np.floor(points + 0.5 + 2 * _NOISE)
    snapped = int((np.abs(whole - points) > _NOISE).any(1).sum())
    try:
        shapes, slanted = staircase(np.split(whole, np.cumsum([*map(len, polygons)])[:-1]), stair)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if not len(shapes):
        raise InputError(f"{path}: the shapes on layer {layer} have no area at 1 nm")
    return Drawing(shapes, cell, layer, unit, snapped, slanted)


def read_polygons(
    path: Path, layer: str | None, cell: str | None, usual: Sequence[str] = ()
) -> tuple[list[np.ndarray], str, str, float]:
    """The polygons in nm, not yet merged, with their cell, layer and database unit."""
    if is_glp(path):
        levels = read_glp(path)
        present = list(levels)
        names = _choose_layers(path, layer and layer.upper(), present, usual)
        polygons, cell, unit = [polygon for name in names for polygon in levels[name]], "TOP", 1.0
    else:
        read = partial(_flat_layers, path, layer, cell, usual)
        points, ends, cell, names, present, unit = isolated(path, read, seconds=_FLATTENING_SECONDS)
        polygons = np.split(points, ends[:-1])
    if not (polygons := [polygon for polygon in polygons if len(polygon) > 2]):
        raise InputError(f"{path}: the shapes on layer {'+'.join(names)} have no area")
    if not (np.abs(np.concatenate(polygons)) <= MAX_COORDINATE).all():
        raise InputError(f"{path}: has coordinates beyond 1 m, the limit; check its unit")
    for name in present:
        role = "shapes" if name in names else NOT_USED
        note(path, f"layer {name}", role, guessed=not layer or name not in names)
    return polygons, cell, "+".join(names), unit


def _flat_layers(
    path: Path, layer: str | None, cell: str | None, usual: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, str, list[str], list[str], float]:
    """All vertices and where each polygon ends; the cell, its chosen layers and all; the unit."""
    library = open_library(path)
    top = choose_cell(path, library, cell)
    present = {f"{a}/{b}": (a, b) for a, b in sorted(count_polygons(path, top)[top.name])}
    names = _choose_layers(path, layer and _spelt(layer, present), list(present), usual)
    flat = [p.points for name in names for p in flatten(path, library, top, present[name])]
    points, ends = (
        np.concatenate([np.empty((0, 2)), *flat]),
        np.cumsum([*map(len, flat)], dtype=int),
    )
    return points, ends, top.name, names, list(present), float(f"{library.precision / 1e-9:.9g}")


def _spelt(layers: str, present: dict[str, Layer]) -> str:
    """``68:20`` as ``68/20``, and ``68`` as its only datatype or else datatype 0."""
    names = []
    for text in layers.split("+"):
        numbers = re.fullmatch(r"\s*(\d+)\s*(?:[/:,.\s]\s*(\d+)\s*)?", text)
        if not numbers:
            names.append(text)
            continue
        types = [datatype for number, datatype in present.values() if number == int(numbers[1])]
        names.append(f"{int(numbers[1])}/{int(numbers[2] or (types[0] if len(types) == 1 else 0))}")
    return "+".join(names)


def _choose_layers(
    path: Path, asked: str | None, present: list[str], usual: Sequence[str]
) -> list[str]:
    if not present:
        raise InputError(f"{path}: has no shapes")
    if not asked:
        if chosen := present if len(present) == 1 else [name for name in usual if name in present]:
            return chosen
        raise InputError(
            f"{path}: has {len(present)} layers; set layer to one of {', '.join(present[:60])}"
        )
    names = [name.strip() for name in asked.split("+")]
    if absent := [name for name in names if name not in present]:
        raise InputError(
            f"{path}: has no shapes on layer {listing(absent)}; it has {', '.join(present[:60])}"
        )
    return names
