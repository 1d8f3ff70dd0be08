"""Draw or read the layouts, give them windows, and warn of what cannot work."""

import logging
from collections.abc import Iterator
from pathlib import Path

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings
from optatlas.lithography.generators import generate_clip, generate_field
from optatlas.lithography.layout import Raster, Tiling, lay_out
from optatlas.lithography.layout_files import is_glp, read_layout
from optatlas.lithography.manufacture import rule_violations, smallest_pitch
from optatlas.lithography.optics import Kernels
from optatlas.lithography.settings import MaskRules
from optatlas.pipeline.step import Step
from optatlas.studies.lithography.stored import Item, kernels_of, save_items

log = logging.getLogger("optatlas.lithography")


class Source(Settings):
    raster: Raster
    rules: MaskRules
    clips: int = 0
    field: int | None = None
    files: tuple[Path, ...] = ()
    layer: str | None = None
    cell: str | None = None
    tiling: Tiling = "auto"


def main(step: Step) -> None:
    source, kernels = step.setting("source", Source), kernels_of(step)
    drawn = {f"clip {n + 1}": generate_clip(n, window=kernels.window) for n in range(source.clips)}
    drawn |= {"field": generate_field(source.field)} if source.field else {}
    items = [
        Item(name, lay_out(shapes, kernels.window, raster=source.raster))
        for name, shapes in drawn.items()
    ]
    warnings = []
    for file in source.files:
        item, snapped = read(file, source, kernels.window)
        items.append(item)
        warnings += [
            f"{file.name}: {warning}"
            for warning in warnings_about(item, snapped, source.rules, kernels)
        ]
    for warning in warnings:
        log.warning(warning)
    save_items(step.folder, items, warnings)


def read(file: Path, source: Source, window: int) -> tuple[Item, int]:
    drawing, tiling = read_layout(file, source.layer, source.cell), source.tiling
    low, high = drawing.shapes.bounds
    if tiling == "auto" and is_glp(file) and (high - low).max() < window:
        tiling = "clip"  # the contest's convention
    try:
        layout = lay_out(drawing.shapes, window, tiling, source.raster)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    return Item(file.name, layout, drawing.cell, drawing.unit), drawing.snapped


def warnings_about(item: Item, snapped: int, rules: MaskRules, kernels: Kernels) -> Iterator[str]:
    target, finest = item.layout.target, kernels.finest_pitch
    if snapped:
        yield f"{snapped:,} vertices were moved by up to 0.5 nm, onto the 1 nm grid."
    if (pitch := smallest_pitch(target, int(finest))) < finest:
        yield (
            f"its smallest pitch, {pitch:.0f} nm, cannot print: these optics resolve none under "
            f"{finest:.0f} nm. Check the layer, or choose optics with a higher NA."
        )
    places = rule_violations(target, rules)[0]
    if len(places):
        yield (
            f"as drawn it breaks the mask rules in {len(places):,} places, the first at "
            f"({places[0, 0]:.0f}, {places[0, 1]:.0f}) nm. Those edges are left as they are."
        )
