"""A mask's tokens as the network sees them."""

from typing import Any

import numpy as np
import torch
from scipy.spatial import cKDTree
from torch import Tensor

from optatlas.lithography.imaging import Imager
from optatlas.lithography.layout import Layout
from optatlas.lithography.network import Sequence
from optatlas.lithography.objective import MAX_OFFSET, PrintCost, Renderer, Weights
from optatlas.lithography.settings import Correction
from optatlas.lithography.tokens import Tokens

NEIGHBOURS, _CELL = 12, 8
_FAR = 1000  # nm; further neighbours would get weights that are slow denormal numbers
_ABREAST = 10  # nm by which two edges may miss each other and still face
_PROBE = 0.05  # nm, the step of a finite difference of gradients


class Scene:
    """The pieces of the main and assist features. Offsets here have no entry for a jog."""

    def __init__(
        self, layout: Layout, tokens: Tokens, imager: Imager, correction: Correction | None = None
    ) -> None:
        self.imager, self.correction = imager, correction or Correction()
        self._renderer = Renderer(tokens, layout, imager)
        sketch = bool(self.correction.fast) and imager.device == "cpu"
        self.cost = PrintCost(layout, imager, _CELL, self.correction.epe_tolerance, sketch)
        outline, pieces = tokens.outline, np.flatnonzero(tokens.outwards)
        self.pieces, self._edges = (
            torch.as_tensor(pieces, device=imager.device),
            len(outline.points),
        )
        middles, normals, lengths, loops, turns, ends = (
            column[pieces]
            for column in (
                tokens.middles,
                outline.normals,
                outline.lengths,
                outline.loop,
                outline.turns,
                outline.turns[outline.after],
            )
        )
        assist = loops >= (len(outline) if tokens.main_loops is None else tokens.main_loops)
        distance, near = cKDTree(middles).query(middles, min(NEIGHBOURS, len(pieces)))
        dx, dy = np.moveaxis(middles[near] - middles[:, None], -1, 0).clip(-_FAR, _FAR)
        nx, ny = normals.T[..., None]
        ahead, aside = dx * nx + dy * ny, np.abs(dx * ny - dy * nx)
        facing = (normals[near] * normals[:, None]).sum(-1)
        pairs = [distance.clip(max=_FAR) / 100, ahead / 100, aside / 100, facing]
        pairs += [loops[near] == loops[:, None], assist[near], distance == 0]
        polygons = np.zeros(len(pieces))
        for own in layout.members(middles):
            polygons[own] = np.unique(loops[own], return_inverse=True)[1]
        self.sequence = Sequence(
            imager.tensor(np.stack([lengths / 100, turns, ends, assist], 1)),
            imager.tensor(np.stack([pieces - outline.starts[loops], polygons], 1)),
            torch.as_tensor(near, device=imager.device),
            imager.tensor(np.stack(pairs, -1)),
        )
        self.lengths, rules = imager.tensor(lengths), self.correction.rules
        opposed = (facing < 0) & (aside < (lengths[near] + lengths[:, None]) / 2 + _ABREAST)
        space = np.maximum(rules.space, rules.keep_out * (assist[near] != assist[:, None]))
        self._front = imager.tensor(np.where(opposed & (ahead > 0), ahead - space, 200))
        self._back = imager.tensor(np.where(opposed & (ahead < 0), -ahead - rules.width, 200))

    def of_edges(self, offsets: Tensor) -> Tensor:
        """With a zero for each jog, as a guard and a renderer take them."""
        return offsets.new_zeros(self._edges).index_copy(0, self.pieces, offsets)

    def gradient(self, offsets: Tensor, weights: Weights) -> Tensor:
        """The gradient of the print cost. Autograd can differentiate it once more."""
        return _Gradient.apply(offsets, self, weights)

    def slope(self, offsets: Tensor, weights: Weights) -> Tensor:
        """The same as plain numbers."""
        edges = self.of_edges(offsets.detach())
        return self._renderer.gradient(edges, self.cost, weights)[self.pieces]

    def room(self, offsets: Tensor) -> tuple[Tensor, Tensor]:
        """By how many nm the space ahead of each piece, and the width behind it, keep the rules."""
        both = offsets[:, None] + offsets.take(self.sequence.neighbours)
        return (self._front - both).amin(1), (self._back + both).amin(1)

    def parted(self, offsets: Tensor) -> Tensor:
        """With neighbours that are too close each moved back by half, so that little is left for
        a guard to undo."""
        offsets = offsets.clamp(-MAX_OFFSET, MAX_OFFSET)
        ahead, behind = self.room(offsets)
        return offsets + (ahead.clamp(max=0) - behind.clamp(max=0)) / 2


class _Gradient(torch.autograd.Function):
    """Its backward pass is a product with the Hessian, so that training sees how one pass's move
    changes what the next pass reads."""

    @staticmethod
    def forward(ctx: Any, offsets: Tensor, scene: Scene, weights: Weights) -> Tensor:
        gradient = scene.slope(offsets, weights)
        ctx.save_for_backward(offsets, gradient)
        ctx.scene, ctx.weights = scene, weights
        return gradient

    @staticmethod
    def backward(ctx: Any, *pulls: Tensor) -> tuple[Tensor, None, None]:
        (offsets, gradient), (pull,) = ctx.saved_tensors, pulls
        size = pull.square().mean().sqrt() / _PROBE + 1e-20
        return (ctx.scene.slope(offsets + pull / size, ctx.weights) - gradient) * size, None, None
