"""Writing masks as GDSII or OASIS, and reading them back."""

import datetime
from collections.abc import Mapping, Sequence
from pathlib import Path

import gdstk
import numpy as np

from optatlas.core.errors import InputError
from optatlas.core.files import atomic
from optatlas.formats.text import suffix
from optatlas.lithography.kernel_files import read_picture
from optatlas.lithography.layout import Layout
from optatlas.lithography.layout_files import is_glp, read_layout
from optatlas.lithography.libraries import open_library
from optatlas.lithography.shapes import Corners, Shapes
from optatlas.lithography.task import Mask

MAIN, ASSISTS, TARGET, PRINT, MARKERS = 1, 2, 3, 4, 5
MAX_VERTICES = 4000
_MARKER = 20  # half the side of a marker, in nm
_EPOCH = datetime.datetime(2000, 1, 1)  # so that the same mask gives the same bytes


def write_layers(
    path: Path | str, layers: Mapping[int, Shapes], cell: str = "TOP", unit: float = 1.0
) -> None:
    """Write shapes on datatype 0 of each layer: OASIS for an ``.oas`` path, and else GDSII.

    ``unit`` is the database unit in nm. One that cannot express 1 nm is replaced by 1 nm.
    """
    path, unit = Path(path), _usable(unit)
    library = gdstk.Library("MASK", unit=1e-6, precision=unit * 1e-9)
    top = library.new_cell(cell)
    for layer, shapes in layers.items():
        if len(shapes) and np.abs(shapes.points).max() / unit >= 2**31:
            raise InputError(f"{path.name}: the layout lies too far from its origin for GDSII")
        for polygon in simple_polygons(shapes):
            polygon.layer = layer
            top.add(polygon.scale(1e-3))
    with atomic(path) as partial:
        if suffix(path) == ".oas":
            library.write_oas(partial, validation="crc32")
        else:
            library.write_gds(partial, max_points=MAX_VERTICES, timestamp=_EPOCH)


def write_blocks(
    path: Path, placed: Sequence[tuple[Path, int, int]], cell: str = "TOP", unit: float = 1.0
) -> None:
    """Write a GDSII cell that places, at each x and y in nm, the cell of a file that has this
    unit. Each file is copied once, and none is held in memory."""
    top, unit = gdstk.Cell(cell), _usable(unit)
    if max(abs(at) for _, *place in placed for at in place) / unit >= 2**31:
        raise InputError(f"{path.name}: the layout lies too far from its origin for GDSII")
    with atomic(path) as partial:
        writer = gdstk.GdsWriter(partial, "MASK", 1e-6, unit * 1e-9, timestamp=_EPOCH)
        names: dict[Path, gdstk.Cell] = {}
        for file, x, y in placed:
            if file not in names:
                ((name, block),) = gdstk.read_rawcells(file).items()
                names[file] = gdstk.Cell(name)  # a reference needs only the name
                writer.write(block)
            top.add(gdstk.Reference(names[file], (x * 1e-3, y * 1e-3)))
        writer.write(top).close()


def _usable(unit: float) -> float:
    steps = 1 / unit
    return unit if abs(steps - round(steps)) < 1e-6 * steps else 1.0


def simple_polygons(shapes: Shapes) -> list[gdstk.Polygon]:
    """Polygons in nm with no holes and at most 4,000 vertices. Others are cut into such."""
    areas, loops = shapes.areas, shapes.loops()
    if not loops:
        return []
    low, high = (f.reduceat(shapes.points, shapes.starts[:-1]) for f in (np.minimum, np.maximum))
    holes: dict[int, list[int]] = {}
    for hole in np.flatnonzero(areas < 0).tolist():
        around = np.flatnonzero((areas > 0) & (low < low[hole]).all(1) & (high > high[hole]).all(1))
        beside = loops[hole][0] + (0.5, 0.5) * np.sign(loops[hole][[1, -1]] - loops[hole][0]).sum(0)
        inside = [i for i in around.tolist() if gdstk.Polygon(loops[i].tolist()).contain(beside)]
        holes.setdefault(min(inside, key=areas.__getitem__), []).append(hole)
    polygons = []
    for outline in np.flatnonzero(areas > 0).tolist():
        if outline not in holes and len(loops[outline]) < MAX_VERTICES:
            polygons.append(gdstk.Polygon(loops[outline].tolist()))
            continue
        whole = Shapes.join([_loop(loops[i]) for i in (outline, *holes.get(outline, ()))])
        if outline in holes:  # a cut through a hole opens it
            axis, cut = 0, int(np.median([low[hole, 0] for hole in holes[outline]]))
        else:
            axis = int((high - low)[outline].argmax())
            cut = (low[outline, axis] + high[outline, axis]) // 2
        along = np.arange(2) == axis
        for box in (
            (low[outline], np.where(along, cut, high[outline])),
            (np.where(along, cut, low[outline]), high[outline]),
        ):
            polygons += simple_polygons(Shapes.from_corners(whole.corners.clipped(*box)))
    return polygons


def _loop(points: np.ndarray) -> Shapes:
    return Shapes(points, np.array([0, len(points)]))


def write_mask(
    path: Path | str,
    mask: Mask,
    target: Shapes,
    *,
    printed: Shapes | None = None,
    markers: Sequence[tuple[float, float]] = (),
    cell: str = "TOP",
    unit: float = 1.0,
) -> None:
    """Write layers 1/0 main mask, 2/0 assist features, 3/0 target, 4/0 print and 5/0 markers.

    Args:
        path: The file to write: OASIS if it ends in ``.oas``, and otherwise GDSII.
        mask: The main and assist features.
        target: The shapes that should print.
        printed: The shapes that do.
        markers: The x and y in nm of places to mark with a small box.
        cell: The name of the one cell.
        unit: The database unit, in nm.
    """
    centres = np.rint(np.reshape(markers, (-1, 2)))
    boxes = Shapes.from_boxes(np.hstack([centres - _MARKER, centres + _MARKER]))
    layers = {MAIN: mask.main, ASSISTS: mask.assists, TARGET: target, MARKERS: boxes}
    write_layers(path, layers | ({PRINT: printed} if printed else {}), cell, unit)


def load_mask(path: Path | str) -> Mask:
    """Read back layers 1/0 and 2/0 of a file that this module wrote. Either may be empty."""
    (cell,) = open_library(Path(path)).top_level()
    assert isinstance(cell, gdstk.Cell)
    layers = (cell.get_polygons(layer=layer, datatype=0) for layer in (MAIN, ASSISTS))
    return Mask(*(Shapes.from_polygons(np.rint(p.points) for p in layer) for layer in layers))


def read_mask(
    path: Path | str, layout: Layout, layer: str | None = None, cell: str | None = None
) -> Mask:
    """Someone's mask for ``layout``.

    Polygons are in the layout's coordinates: on ``layer``, on the only layer, or on 1/0 and 2/0.
    A PNG is bright where the mask is clear, and spans a clip's window with y upwards.

    Args:
        path: A layout file or a PNG.
        layout: What the mask is for.
        layer: The mask's layer, such as ``68/20``.
        cell: Its cell, where the file has several at the top.

    Returns:
        The mask. Assist features are kept apart only where they come from layer 2/0.
    """
    path = Path(path)
    if suffix(path) != ".png":
        usual = f"{MAIN}/0", f"{ASSISTS}/0"
        drawing = read_layout(path, layer, cell, usual=usual)
        if drawing.layer == "+".join(usual) and not drawing.slanted:
            mask = Mask(*(read_layout(path, name, cell).shapes for name in usual))
            if (
                np.abs(
                    mask.main.areas.sum() + mask.assists.areas.sum() - drawing.shapes.areas.sum()
                )
                < 1
            ):
                return mask
        if drawing.slanted:
            return Mask(drawing.slanted.exact)
        return Mask(
            drawing.shapes.inclusive() if is_glp(path) and layout.inclusive else drawing.shapes
        )
    clear = read_picture(path) >= 0.5
    if layout.halo:
        raise InputError(f"{path}: a picture can only be the mask of one clip; give polygons")
    if len(clear) != clear.shape[1] or layout.window % len(clear):
        raise InputError(
            f"{path}: is {clear.shape[1]} by {len(clear)} pixels; it must be a square that spans "
            f"the {layout.window} nm window, at 1, 2, 4 or more nm a pixel"
        )
    cell_size = layout.window // len(clear)
    return Mask(Shapes.from_corners(Corners.of_pixels(clear, layout.origins[0], cell_size)))
