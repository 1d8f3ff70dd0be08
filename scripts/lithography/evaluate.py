"""Read each mask back from its file, and score how it prints and what it costs to write."""

from dataclasses import replace
from typing import Any

import numpy as np

from optatlas.core.files import write_json
from optatlas.lithography.layout import Layout
from optatlas.lithography.manufacture import count_shots, rule_violations
from optatlas.lithography.mask_files import load_mask
from optatlas.lithography.optics import Kernels
from optatlas.lithography.scoring import CORNERS, Hotspot, process_window, score_mask
from optatlas.lithography.settings import MaskRules
from optatlas.lithography.shapes import Shapes
from optatlas.pipeline.step import Step
from optatlas.studies.lithography.stored import focus_series, kernels_of, load_items, mask_name

DOSES = np.linspace(0.86, 1.14, 29)
SAMPLED_WINDOWS = 32
UNITS = {"l2": "nm²", "pvb": "nm²", "l2_shifted": "nm²", "pvb_shifted": "nm²"}
UNITS |= {"epe_mean": "nm", "epe_max": "nm", "shortest_edge": "nm", "smallest_area": "nm²"}


def main(step: Step) -> None:
    items, kernels = load_items(step.input("generate")), kernels_of(step)
    (masks,), rules = step.inputs("solve") + step.inputs("adopt"), step.setting("rules", MaskRules)
    for seed in step.seeds():
        rows = []
        for number, item in enumerate(items):
            mask = load_mask(masks / mask_name(seed, number)).shapes
            figures, details = assess(mask, item.layout, kernels, rules)
            rows.append(figures)
            if number == 0:
                details["window"] = window(step, mask, item.layout)
                write_json(step / f"scores/details-{seed}.json", details)
        for metric in dict.fromkeys(name for row in rows for name in row):
            values = [row[metric] for row in rows if metric in row]
            step.measure(metric, float(np.mean(values)), UNITS.get(metric, ""))
        write_json(step / f"scores/layouts-{seed}.json", {"rows": rows})


def assess(
    mask: Shapes, layout: Layout, kernels: Kernels, rules: MaskRules
) -> tuple[dict[str, float], dict[str, Any]]:
    """The figures of one mask, and its tiles and hotspots."""
    score = score_mask(mask, layout.covering(mask), kernels)
    distances = np.abs(score.distances)
    figures: dict[str, float] = {"l2": score.l2, "pvb": score.pvb, "epe": score.epe}
    if layout.halo:  # the optimiser never saw these windows, so a seam would show here
        other = score_mask(mask, layout.covering(mask, shifted=True), kernels, defects=False)
        figures |= {"l2_shifted": other.l2, "pvb_shifted": other.pvb, "epe_shifted": other.epe}
    broken = [
        Hotspot("mask space" if space else "mask width", "", x, y, round(float(distance), 1))
        for (x, y), distance, space in zip(*rule_violations(mask, rules), strict=True)
    ]
    figures |= {"epe_mean": distances.mean(), "epe_max": distances.max()}
    figures |= {"shots": count_shots(mask), "rule_violations": len(broken)}
    figures |= {f"defects_{corner}": sum(score.defects(corner).values()) for corner in CORNERS}
    if len(mask):
        figures |= {"shortest_edge": mask.lengths.min(), "smallest_area": np.abs(mask.areas).min()}
    return figures, {"tiles": score.tiles, "hotspots": score.hotspots + broken}


def window(step: Step, mask: Shapes, layout: Layout) -> dict[str, Any]:
    """The dose-focus window, on evenly spread windows where there are many."""
    series, stride = focus_series(step), -(-len(layout.origins) // SAMPLED_WINDOWS)
    sample = replace(layout, origins=layout.origins[stride // 2 :: stride])
    shares = process_window(mask, sample, list(series.values()), DOSES)
    return {"planes": list(series), "doses": DOSES.round(3), "shares": shares}
