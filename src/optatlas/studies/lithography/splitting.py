"""Whether and how a case's layout is split. The plan and the jobs must agree on it."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError
from optatlas.core.files import read_json, write_json
from optatlas.core.settings import Settings
from optatlas.lithography.blocks import Cell, Cross, Grid, Placed, Split
from optatlas.lithography.layout import Layout, Raster, Tiling, lay_out
from optatlas.lithography.layout_files import Drawing, is_glp, read_layout
from optatlas.lithography.legalise import Layers
from optatlas.lithography.pieces import Piece
from optatlas.lithography.settings import MaskRules
from optatlas.lithography.shapes import Corners
from optatlas.lithography.slants import STAIR
from optatlas.pipeline.hashes import digest
from optatlas.pipeline.step import Finished, Step


class Source(Settings):
    """Where a problem's layouts come from."""

    raster: Raster
    rules: MaskRules
    clips: int = 0
    field: int | None = None
    files: tuple[Path, ...] = ()
    layer: str | None = None
    cell: str | None = None
    tiling: Tiling = "auto"


def read_source(file: Path, source: Source, window: int) -> tuple[Drawing, Layout]:
    drawing = read_layout(file, source.layer, source.cell, stair=max(STAIR, source.rules.jog))
    (low, high), tiling = drawing.shapes.bounds, source.tiling
    if tiling == "auto" and is_glp(file) and (high - low).max() < window:
        tiling = "clip"  # the contest's convention
    try:
        return drawing, lay_out(drawing.shapes, window, tiling, source.raster, drawing.slanted)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error


def cross_name(cross: Cross) -> str:
    return digest(cross)


def pieces_folder(step: Step) -> Path:
    """It lies outside the folder of the job that fills it, so that a job which reads one piece
    depends on that piece's content, which names it, and not on the whole layout."""
    run = next(folder for folder in step.folder.parents if folder.parent.name == "lithography")
    return run / "pieces"


def piece_of(step: Step) -> Piece:
    return Piece.load(pieces_folder(step), step.setting("piece", str))


def save_split(step: Step, split: Split) -> None:
    for piece in split.pieces.values():
        piece.save(pieces_folder(step))
    crosses = [[*cell, cross_name(cross)] for cell, cross in split.crosses.items()]
    write_json(step / "split.json", {"cuts": [c.tolist() for c in split.grid.cuts], "at": crosses})


def load_split(job: Finished) -> tuple[Grid, list[Cell], list[Placed]]:
    """The grid, and the cell and place of each cross."""
    stored = read_json(job / "split.json")
    x, y = (np.array(cuts, np.int64) for cuts in stored["cuts"])
    grid, cells = Grid((x, y)), [(i, j) for i, j, _ in stored["at"]]
    places = zip(stored["at"], grid.corners(cells).tolist(), strict=True)
    return grid, cells, [Placed(row[2], *place) for row, place in places]


def save_layers(path: Path, layers: Iterable[Corners], cpu_seconds: float = 0) -> None:
    np.savez(path, *(array for layer in layers for array in layer), cpu_seconds=cpu_seconds)


def load_layers(job: Finished) -> Layers:
    with np.load(job / "mask.npz") as stored:
        arrays = [stored[f"arr_{number}"] for number in range(4)]
    return Corners(*arrays[:2]), Corners(*arrays[2:])


def cpu_seconds(job: Finished) -> float:
    with np.load(job / "mask.npz") as stored:
        return float(stored["cpu_seconds"])
