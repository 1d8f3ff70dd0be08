"""Score how each mask prints and what it costs to write: from its file, or from its blocks."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from optatlas.core.files import read_json, write_json
from optatlas.lithography.blocks import Placed
from optatlas.lithography.layout import Layout
from optatlas.lithography.mask_files import load_mask
from optatlas.lithography.scoring import process_window, score_mask
from optatlas.lithography.settings import MaskRules
from optatlas.lithography.shapes import Corners
from optatlas.pipeline.step import Step
from optatlas.studies.lithography.assessment import Details, Figures, assess, summed
from optatlas.studies.lithography.splitting import load_layers
from optatlas.studies.lithography.stored import focus_series, kernels_of, load_items, mask_name

DOSES = np.linspace(0.86, 1.14, 29)
SAMPLED_WINDOWS = 32
UNITS = {"l2": "nm²", "pvb": "nm²", "l2_shifted": "nm²", "pvb_shifted": "nm²"}
UNITS |= {"epe_mean": "nm", "epe_max": "nm", "shortest_edge": "nm", "smallest_area": "nm²"}


def main(step: Step) -> None:
    items = load_items(step.input("generate"))
    for seed in step.seeds():
        rows = []
        for number, item in enumerate(items):
            if step.inputs("merge"):
                mask, figures, details = from_blocks(step)
            else:
                mask, figures, details = from_file(step, mask_name(seed, number), item.layout)
            rows.append(figures)
            if number == 0:
                details["window"] = window(step, mask, item.layout)
                write_json(step / f"scores/details-{seed}.json", details)
        for metric in dict.fromkeys(name for row in rows for name in row):
            values = [row[metric] for row in rows if metric in row]
            step.measure(metric, float(np.mean(values)), UNITS.get(metric, ""))
        write_json(step / f"scores/layouts-{seed}.json", {"rows": rows})


def from_file(step: Step, name: str, layout: Layout) -> tuple[Corners, Figures, Details]:
    (masks,) = step.inputs("solve") + step.inputs("adopt")
    mask, kernels = load_mask(masks / name), kernels_of(step)
    shapes = mask.shapes
    scored = partial(score_mask, shapes, kernels=kernels, tolerance=step.setting("tolerance", int))
    score = scored(layout.covering(shapes))
    figures, details = assess(mask, score, step.setting("rules", MaskRules))
    if layout.halo:  # the optimiser never saw these windows, so a seam would show here
        other = scored(layout.covering(shapes, shifted=True), defects=False)
        figures |= {"l2_shifted": other.l2, "pvb_shifted": other.pvb, "epe_shifted": other.epe}
    return shapes.corners, figures, details


def from_blocks(step: Step) -> tuple[Corners, Figures, Details]:
    merged = step.input("merge")
    scores = {
        f.stem: read_json(f)
        for job in step.inputs("score")
        for f in job.folder.glob("blocks/*.json")
    }
    placed = [Placed(*place) for place in read_json(merged / "placed.json")["placed"]]
    figures, details = summed(
        (p, scores[p.key]["figures"], scores[p.key]["details"]) for p in placed
    )
    # Blocks are scored in one set of windows, which the optimiser never saw.
    figures |= {f"{name}_shifted": figures[name] for name in ("l2", "pvb", "epe")}
    return Corners.total(load_layers(merged)), figures, details


def window(step: Step, mask: Corners, layout: Layout) -> dict[str, Any]:
    """The dose-focus window, on evenly spread windows where there are many."""
    series, stride = focus_series(step), -(-len(layout.origins) // SAMPLED_WINDOWS)
    sample = replace(layout, origins=layout.origins[stride // 2 :: stride])
    shares = process_window(
        mask, sample, list(series.values()), DOSES, step.setting("tolerance", int)
    )
    return {"planes": list(series), "doses": DOSES.round(3), "shares": shares}
