"""The figures of a mask, from all of it or summed over its blocks."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from optatlas.lithography.blocks import Placed
from optatlas.lithography.defects import KINDS
from optatlas.lithography.manufacture import count_shots, find_faults
from optatlas.lithography.scoring import CORNERS, Hotspot, Score
from optatlas.lithography.settings import MaskRules
from optatlas.lithography.shapes import Shapes
from optatlas.lithography.task import Mask

Figures = dict[str, float]
Details = dict[str, Any]
_RULES = ("width", "space", "corner", "keep-out", "area", "jog")
_SEVERITY = (*KINDS, *(f"mask {rule}" for rule in _RULES), "epe")
_EXTREMES = {"epe_max": max, "shortest_edge": min, "smallest_area": min}


def assess(
    mask: Mask, score: Score, rules: MaskRules, box: np.ndarray | None = None
) -> tuple[Figures, Details]:
    """The figures, tiles and hotspots of a mask, or of its part in ``box``."""
    shapes = mask.shapes
    apart = Shapes.join([mask.main, mask.assists]) if rules.keep_out else shapes
    faults = find_faults(apart, rules, len(mask.main) if rules.keep_out else None)
    broken = [
        Hotspot(f"mask {kind}", "", x, y, round(size, 1))
        for kind, (x, y), size in zip(*(column.tolist() for column in faults[:3]), strict=True)
        if box is None or (box[0, 0] <= x < box[1, 0] and box[0, 1] <= y < box[1, 1])
    ]
    distances = np.abs(score.distances)
    figures: Figures = {"l2": score.l2, "pvb": score.pvb, "epe": score.epe}
    figures |= {"epe_mean": distances.sum() / max(len(distances), 1)}
    figures |= {"epe_max": distances.max(initial=0)}
    own, written = np.ones(len(shapes.points), bool), shapes
    if box is not None:
        own = ((shapes.points >= box[0]) & (shapes.points < box[1])).all(1)
        written = Shapes.from_corners(shapes.corners.clipped(*box))
    figures |= {"shots": count_shots(written), "rule_violations": len(broken)}
    figures |= {f"defects_{corner}": sum(score.defects(corner).values()) for corner in CORNERS}
    if own.any():
        figures["shortest_edge"] = shapes.lengths[own].min()
        figures["smallest_area"] = np.abs(shapes.areas[shapes.loop[own]]).min()
    details = {"tiles": score.tiles, "hotspots": score.hotspots + broken}
    return figures, details | {"sites": len(distances), "furthest": score.furthest}


def summed(blocks: Iterable[tuple[Placed, Figures, Details]]) -> tuple[Figures, Details]:
    """The same for a whole layout, from those of its blocks."""
    columns: dict[str, list[float]] = {}
    tiles, hotspots, sites, furthest = [], [], [], []
    for (_, x, y), figures, details in blocks:
        for name, value in figures.items():
            columns.setdefault(name, []).append(value)
        sites.append(details["sites"])
        furthest.append(np.add(details["furthest"], (0, x, y)).tolist())
        tiles += [(left + x, low + y, *rest) for left, low, *rest in details["tiles"]]
        hotspots += [(*spot[:2], spot[2] + x, spot[3] + y, spot[4]) for spot in details["hotspots"]]
    total = {name: _EXTREMES.get(name, sum)(values) for name, values in columns.items()}
    total["epe_mean"] = float(np.average(columns["epe_mean"], weights=sites))
    return total, {"tiles": tiles, "hotspots": hotspots, "furthest": max(furthest)}


def by_severity(rows: Iterable[list]) -> list[Hotspot]:
    """Stored hotspots, the worst first."""
    return sorted(
        (Hotspot(*row) for row in rows),
        key=lambda spot: (_SEVERITY.index(spot.kind), spot.corner != "nominal", -abs(spot.size)),
    )
