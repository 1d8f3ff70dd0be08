"""Opening GDSII and OASIS libraries, and flattening one cell within a limit."""

import os
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import gdstk

from optatlas.core.errors import InputError, listing, suggest
from optatlas.formats.text import MIB, unzipped
from optatlas.lithography.paths import path_polygons

Layer = tuple[int, int]
MAX_BYTES = 2048 * MIB
MAX_POLYGONS = 2_000_000
MAX_DEPTH = 200
_NANOMETRE = 1e-9
_GDS_MAGIC, _OASIS_MAGIC = b"\x00\x06\x00\x02", b"%SEMI-OASIS\r\n"
_OASIS_END_BYTES, _OASIS_END = 256, b"\x02"


def open_library(path: Path) -> gdstk.Library:
    """Read a library with its coordinates in nm. The format is told from the content."""
    damaged = InputError(f"{path}: is cut off or damaged; copy or export it again")
    with unzipped(path, MAX_BYTES) as plain:
        size = plain.stat().st_size
        if size > MAX_BYTES:
            raise InputError(f"{path}: is over {MAX_BYTES // MIB:,} MiB, the limit; export a part")
        with plain.open("rb") as stream:
            head = stream.read(len(_OASIS_MAGIC))
            stream.seek(max(size - _OASIS_END_BYTES, 0))
            whole = stream.read(1) == _OASIS_END
        if not head.startswith((_GDS_MAGIC, _OASIS_MAGIC)):
            raise InputError(
                f"{path}: is not GDSII, OASIS or GLP; export the layout as one of them"
            )
        oasis = head == _OASIS_MAGIC
        if oasis and not (whole and gdstk.oas_validate(plain)[0] is not False):
            raise damaged  # gdstk can crash on a cut-off OASIS file
        try:
            with _silenced():
                if not oasis:
                    return gdstk.read_gds(plain, unit=_NANOMETRE)
                # The points of a path that lie within the tolerance of each other are dropped.
                tolerance = gdstk.oas_precision(plain) / _NANOMETRE / 4
                return gdstk.read_oas(plain, unit=_NANOMETRE, tolerance=tolerance)
        except (OSError, RuntimeError, MemoryError, ValueError) as error:
            raise damaged from error


@contextmanager
def _silenced() -> Iterator[None]:
    """gdstk prints its complaints from C, beside the exception that it raises."""
    sys.stderr.flush()
    kept = os.dup(2)
    with tempfile.TemporaryFile() as sink, warnings.catch_warnings(action="ignore"):
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(kept, 2)
            os.close(kept)


def choose_cell(path: Path, library: gdstk.Library, name: str | None) -> gdstk.Cell:
    """The named cell, or the only top cell."""
    cells = {cell.name: cell for cell in library.cells if isinstance(cell, gdstk.Cell)}
    if name is not None:
        if name not in cells:
            raise InputError(f"{path}: has no cell '{name}'; {suggest(name, sorted(cells))}")
        return cells[name]
    # KLayout stores the parameters of its cells in a top cell whose name starts with $$$.
    drawn = {name: cell for name, cell in cells.items() if not name.startswith("$$$")}
    used = {ref.cell_name for cell in drawn.values() for ref in cell.references}
    tops = sorted(set(drawn) - used)
    if len(tops) > 1:
        raise InputError(f"{path}: has {len(tops)} top cells; set cell to one of {listing(tops)}")
    if not drawn:
        raise InputError(f"{path}: has no cells; export it again")
    return drawn[tops[0] if tops else _bottom_up(path, list(drawn.values()))[-1].name]


def _bottom_up(path: Path, tops: list[gdstk.Cell]) -> list[gdstk.Cell]:
    """The cells under ``tops``, each after those that it places."""
    cells, placed = {cell.name: cell for cell in tops}, {}
    pending = list(tops)
    while pending:
        cell = pending.pop()
        placed[cell.name] = {ref.cell_name for ref in cell.references}
        for ref in cell.references:
            if not isinstance(ref.cell, gdstk.Cell):
                raise InputError(
                    f"{path}: cell '{cell.name}' places '{ref.cell_name}', which the file lacks; "
                    "export it with all its cells"
                )
            if ref.cell_name not in cells:
                cells[ref.cell_name] = ref.cell
                pending.append(ref.cell)
    try:
        return [cells[name] for name in TopologicalSorter(placed).static_order()]
    except CycleError as error:
        cycle = listing(error.args[1][1:])
        raise InputError(
            f"{path}: has a cyclic reference among the cells {cycle}; remove it"
        ) from error


def count_polygons(path: Path, top: gdstk.Cell) -> dict[str, Counter[Layer]]:
    """For each cell under ``top``, the polygons on each layer once it is flat."""
    counts: dict[str, Counter[Layer]] = {}
    depths: dict[str, int] = {}
    for cell in _bottom_up(path, [top]):
        own = counts[cell.name] = Counter()
        for polygon in cell.polygons:
            own[polygon.layer, polygon.datatype] += polygon.repetition.size or 1
        for wire in cell.paths:
            for layer in zip(wire.layers, wire.datatypes, strict=True):
                own[layer] += wire.repetition.size or 1
        for ref in cell.references:
            for layer, count in counts[ref.cell_name].items():
                own[layer] += count * (ref.repetition.size or 1)
        depths[cell.name] = 1 + max((depths[ref.cell_name] for ref in cell.references), default=0)
        if depths[cell.name] > MAX_DEPTH:
            raise InputError(f"{path}: nests cells over {MAX_DEPTH} deep, the limit; flatten it")
    return counts


def flatten(
    path: Path, library: gdstk.Library, top: gdstk.Cell, layer: Layer
) -> list[gdstk.Polygon]:
    """The polygons and paths of one layer, through every reference."""
    counts = count_polygons(path, top)
    if (count := counts[top.name][layer]) > MAX_POLYGONS:
        raise InputError(
            f"{path}: layer {layer[0]}/{layer[1]} flattens to {count:,} polygons, over the limit "
            f"of {MAX_POLYGONS:,}; set cell to a smaller one"
        )
    # A huge array of cells that lack this layer would still be walked, so hide it meanwhile.
    idle = [
        (cell, [ref for ref in cell.references if not counts[ref.cell_name][layer]])
        for cell in library.cells
        if isinstance(cell, gdstk.Cell) and cell.name in counts
    ]
    for cell, references in idle:
        cell.remove(*references)
        wires = [w for w in cell.paths if (w.layers[0], w.datatypes[0]) == layer]
        for wire in wires:
            assert isinstance(wire, gdstk.FlexPath)
            cell.add(*path_polygons(wire, library.precision / _NANOMETRE))
        cell.remove(*wires)
    with _silenced():
        polygons = top.get_polygons(layer=layer[0], datatype=layer[1])
    for cell, references in idle:
        cell.add(*references)
    return polygons
