"""Draw or read the layouts, give them windows, and warn of what cannot work."""

import logging
from collections.abc import Iterator

from optatlas.lithography.generators import generate_clip, generate_field
from optatlas.lithography.layout import lay_out
from optatlas.lithography.manufacture import find_faults, smallest_pitch
from optatlas.lithography.optics import Kernels
from optatlas.lithography.settings import MaskRules
from optatlas.pipeline.step import Step
from optatlas.studies.lithography.splitting import Source, read_source
from optatlas.studies.lithography.stored import Item, kernels_of, save_items

log = logging.getLogger("optatlas.lithography")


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
        drawing, layout = read_source(file, source, kernels.window)
        items.append(item := Item(file.name, layout, drawing.cell, drawing.unit))
        warnings += [
            f"{file.name}: {warning}"
            for warning in warnings_about(item, drawing.snapped, source.rules, kernels)
        ]
    for warning in warnings:
        log.warning(warning)
    save_items(step.folder, items, warnings)


def warnings_about(item: Item, snapped: int, rules: MaskRules, kernels: Kernels) -> Iterator[str]:
    target, finest = item.layout.target, kernels.finest_pitch
    if snapped:
        yield f"{snapped:,} vertices were moved by up to 0.5 nm, onto the 1 nm grid."
    if slanted := item.layout.slanted:
        (x, y), count = slanted.edges[0, 0], len(slanted.edges)
        yield (
            f"it has {count:,} slanted edge{'s' * (count > 1)}, the first from ({x}, {y}) nm. The "
            "mask has a staircase for each, and its print is scored against the true edge."
        )
    if (pitch := smallest_pitch(target, int(finest))) < finest:
        yield (
            f"its smallest pitch, {pitch:.0f} nm, cannot print: these optics resolve none under "
            f"{finest:.0f} nm. Check the layer, or choose optics with a higher NA."
        )
    places = find_faults(target, rules).places
    if len(places):
        yield (
            f"as drawn it breaks the mask rules in {len(places):,} places, the first at "
            f"({places[0, 0]:.0f}, {places[0, 1]:.0f}) nm. "
            "The mask moves those edges where there is room."
        )
