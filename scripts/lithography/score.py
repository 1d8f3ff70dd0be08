"""Score a share of a split mask's distinct blocks, and write each as a cell."""

import numpy as np

from optatlas.core.files import read_json, write_json
from optatlas.lithography.mask_files import write_mask
from optatlas.lithography.pieces import Piece
from optatlas.lithography.scoring import score_mask
from optatlas.lithography.settings import MaskRules
from optatlas.lithography.shapes import Corners, Shapes
from optatlas.lithography.task import Mask
from optatlas.pipeline.step import Step
from optatlas.studies.lithography.assessment import assess
from optatlas.studies.lithography.stored import kernels_of


def main(step: Step) -> None:
    merged, kernels = step.input("merge"), kernels_of(step)
    about = read_json(merged / "placed.json")
    keys = list(dict.fromkeys(key for key, _, _ in about["placed"]))
    written, tolerance = step.setting("written", bool), step.setting("tolerance", int)
    for key in keys[int(step.problem) :: step.setting("shares", int)]:
        piece = Piece.load(merged / "finished", key)
        mask = Mask(Shapes.from_corners(piece.main), Shapes.from_corners(piece.assists))
        # These windows are not the optimiser's, so a seam would show.
        layout = piece.layout(kernels.window, kernels.window // 4, np.zeros(2, np.int64))
        score = score_mask(
            mask.shapes, layout, kernels, contours=written, tolerance=tolerance, within=piece.box
        )
        figures, details = assess(mask, score, step.setting("rules", MaskRules), piece.box)
        write_json(step / f"blocks/{key}.json", {"figures": figures, "details": details})
        if written:
            main, assists, target = (
                inside(part, piece) for part in (piece.main, piece.assists, piece.target)
            )
            write_mask(
                step / f"blocks/{key}.gds",
                Mask(main, assists),
                target,
                printed=score.printed,
                markers=[(spot.x, spot.y) for spot in details["hotspots"]],
                cell=f"BLOCK_{key}",
                unit=about["unit"],
            )


def inside(corners: Corners, piece: Piece) -> Shapes:
    return Shapes.from_corners(corners.clipped(*piece.box))
