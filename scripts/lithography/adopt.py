"""Take in the user's mask, to be scored like any other."""

from pathlib import Path

from optatlas.core.errors import InputError
from optatlas.lithography.mask_files import ASSISTS, MAIN, read_mask, write_layers
from optatlas.pipeline.step import Step
from optatlas.studies.lithography.stored import load_items, mask_name


def main(step: Step) -> None:
    (item,), given = load_items(step.input("generate")), step.setting("given", dict)
    file, layout = Path(given["mask"]), item.layout
    mask = read_mask(file, layout, given["layer"], given["cell"])
    shapes = mask.shapes
    if not any(len(part.signs) for part in layout.crops(shapes)):
        raise InputError(f"{file}: has nothing near the layout; give both in the same coordinates")
    low, high = shapes.bounds
    if (
        not layout.halo
        and ((low < layout.origins[0]) | (high > layout.origins[0] + layout.window)).any()
    ):
        raise InputError(f"{file}: reaches beyond the clip's window; set tiling to windows")
    for seed in step.seeds():
        write_layers(
            step / mask_name(seed, 0),
            {MAIN: mask.main, ASSISTS: mask.assists},
            item.cell,
            item.unit,
        )
