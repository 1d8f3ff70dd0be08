"""Healing the seams where masks that were corrected apart are joined."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from optatlas.lithography.guard import Guard
from optatlas.lithography.imaging import Imager
from optatlas.lithography.layout import inner_halo
from optatlas.lithography.legalise import Layers, legalise
from optatlas.lithography.optics import Kernels
from optatlas.lithography.pieces import Piece
from optatlas.lithography.refine import FAST_POLISHING, POLISHING, descend, split_mask
from optatlas.lithography.settings import Correction
from optatlas.lithography.shapes import Shapes
from optatlas.lithography.task import MaskTask
from optatlas.lithography.tokens import Tokens

_REACH = 20
_SEEN = 160  # an edge moves only if the cores reach this far beyond it, in nm


def heal(
    piece: Piece,
    joined: Layers,
    axes: Sequence[int],
    kernels: Kernels,
    correction: Correction,
    device: str = "cpu",
) -> Layers:
    """The ``joined`` mask in a piece's box, made legal and polished along the seams.

    ``axes`` has 0 for a seam at x = 0, and 1 for one at y = 0. Nothing changes near the sides of
    the box, so the next piece still fits. ``correction`` must state ``steps`` and ``fast``.
    """
    rules, halo = correction.rules, inner_halo(kernels.window, fast=bool(correction.fast))
    inside, half = piece.grown(-rules.reach), kernels.window // 2 - halo
    view = piece.grown(kernels.window // 2)
    piece = replace(piece, main=joined[0].clipped(*view), assists=joined[1].clipped(*view))
    layers = legalise((piece.main, piece.assists), rules, within=(inside[0], inside[1]), joins=True)
    layout = piece.layout(kernels.window, halo, np.full(2, -half), _SEEN)
    on_seam = (layout.origins[:, axes] == -kernels.window // 2).any(1)
    layout = replace(layout, origins=layout.origins[on_seam])
    if not len(layout.origins) or not len(layers[0].signs):
        return layers[0].clipped(*piece.box), layers[1].clipped(*piece.box)
    task, imager = MaskTask(layout, kernels, correction, device=device), Imager(kernels, device)
    main, assists = map(Shapes.from_corners, layers)
    stages = FAST_POLISHING if correction.fast else POLISHING
    inside = piece.grown(-rules.reach - _REACH)
    for stage in stages:
        tokens = Tokens(main).beside(assists)
        outline = tokens.outline
        ends = np.stack([outline.points, outline.points[outline.after]])
        outside = ((ends < inside[0]) | (ends > inside[1])).any((0, 2))
        # Two pieces could each shrink a small shape that they share as far as the rule allows.
        shared = np.isin(outline.loop, outline.loop[outside])
        outside |= shared & (np.abs(outline.areas) < 4 * rules.area)[outline.loop]
        guard = Guard(tokens, rules, _REACH, device)
        guard.hold(outside | (np.abs(ends[..., axes]) > half - _SEEN).any(0).all(1))
        descend(task, imager, tokens, guard, stage, correction.steps or 1)
        mask = split_mask(tokens, guard.legal, len(main))
        main, assists = mask.main, mask.assists
    return main.corners.clipped(*piece.box), assists.corners.clipped(*piece.box)
