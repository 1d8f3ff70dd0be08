"""Pixel ILT baselines, with OpenILT's settings on the fast simulator.

Their masks keep no rules. On a large layout each window is solved alone and gives its core.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from optatlas.core.progress import track
from optatlas.lithography.descent import Adam
from optatlas.lithography.imaging import Imager
from optatlas.lithography.layout import Layout
from optatlas.lithography.shapes import Corners, Shapes
from optatlas.lithography.task import Mask, MaskTask

_PRINT_STEEPNESS, _MASK_STEEPNESS = 50, 4
_PRINT_CELL = 4  # soft prints are smooth at this scale


class _Grid:
    """One window at one pixel size, of which a central square is free to change."""

    def __init__(self, imager: Imager, target: Corners, cell: int, free: int) -> None:
        window, self._imager = imager.kernels.window, imager
        margin, corner = (window - free) // 2, np.zeros(2, int)
        self.start = imager.tensor(
            target.coverage(corner + margin, cell, free // cell, free // cell)
        )
        waves = imager.basis(imager.tensor(np.arange(margin, margin + free + 1, cell)))
        self._spread = waves[:-1] - waves[1:]
        cell = max(cell, _PRINT_CELL)
        self.target = imager.tensor(target.coverage(corner, cell, window // cell, window // cell))
        self._read = imager.reader((np.arange(window // cell) + 0.5) * cell - 0.5)

    def prints(self, mask: Tensor) -> list[Tensor]:
        """The soft prints at the nominal, high-dose and low-dose corners."""
        imager, kernels = self._imager, self._imager.kernels
        focus, defocus = imager.images(imager.fields((self._spread.T @ mask @ self._spread)[None]))[
            0
        ]
        return [
            (
                self._read @ (_PRINT_STEEPNESS * (gain * image - kernels.threshold)) @ self._read.T
            ).sigmoid()
            for gain, image in zip(kernels.gains, (focus, focus, defocus), strict=True)
        ]


def simple_ilt(task: MaskTask) -> Mask:
    """20 gradient steps on 1 nm pixels, against the squared error of all three corners."""
    return _stitched(task, _simple, 1 / 2)


def multilevel_ilt(task: MaskTask) -> Mask:
    """Adam on smoothed pixels: 20 steps at 8 nm, then 100 at 4 nm."""
    return _stitched(task, _multilevel, 5 / 8)


def multilevel_snapped(task: MaskTask) -> Mask:
    """The multi-level mask on a grid as coarse as the mask rules, which makes it rule-clean."""
    shapes, rules = multilevel_ilt(task).main, task.correction.rules
    if not len(shapes):
        return Mask(shapes)
    (low, high), cell = shapes.bounds, max(rules.width, rules.space)
    clear = shapes.corners.coverage(low, cell, *((high - low) // cell + 1)) >= 0.5
    while True:  # cells that touch only at a corner break both rules, so join them
        a, b, c, d = clear[:-1, :-1], clear[:-1, 1:], clear[1:, :-1], clear[1:, 1:]
        touching = (a == d) & (b == c) & (a != b)
        if not touching.any():
            return Mask(Shapes.from_corners(Corners.of_pixels(clear, low, cell)))
        a |= touching
        b |= touching


def _simple(imager: Imager, target: Corners, free: int) -> Tensor:
    grid = _Grid(imager, target, 1, free)
    logits = (2 * grid.start - 1).requires_grad_()
    for _ in range(20):
        prints = grid.prints(torch.sigmoid(_MASK_STEEPNESS * logits))
        loss = _PRINT_CELL**2 * (torch.stack(prints) - grid.target).square().sum()
        logits.data -= 0.5 * torch.autograd.grad(loss, logits)[0]
    return logits >= 0


def _multilevel(imager: Imager, target: Corners, free: int) -> Tensor:
    logits = None
    for cell, steps in ((8, 20), (4, 100)):
        grid = _Grid(imager, target, cell, free)
        logits = (
            grid.start
            if logits is None
            else logits.detach().repeat_interleave(2, 0).repeat_interleave(2, 1)
        )
        adam, logits = Adam(logits, (0.9, 0.999)), logits.requires_grad_()
        band = torch.ones(len(logits), len(logits), device=logits.device).triu(-3).tril(3) / 7
        for _ in range(steps):
            _, most, least = grid.prints(
                torch.sigmoid(_MASK_STEEPNESS * (band @ logits @ band - 0.5))
            )
            loss = (most - grid.target).square().sum() + (most - least).square().sum()
            logits.data -= 0.2 * adam.direction(torch.autograd.grad(loss, logits)[0])
    assert logits is not None
    return band @ logits @ band >= 0.5


def _stitched(
    task: MaskTask, solve: Callable[[Imager, Corners, int], Tensor], share: float
) -> Mask:
    layout, imager, parts = task.layout, Imager(task.kernels, task.device), []
    crops = layout.crops(layout.target)
    for origin in track(layout.origins, "pixel ILT"):
        target = next(crops)
        free = _free_side(layout, target, share)
        clear = solve(imager, target, free).cpu().numpy()
        corner = origin + (layout.window - free) // 2
        pixels, core = Corners.of_pixels(clear, corner, free // len(clear)), origin + layout.halo
        parts.append(pixels.clipped(core, core + layout.core))
    return Mask(Shapes.from_corners(Corners.total(parts)))


def _free_side(layout: Layout, target: Corners, share: float) -> int:
    """OpenILT frees only the middle of a clip. The whole window is free where that is too small."""
    free = int(share * layout.window)
    fits = (np.abs(2 * target.points - layout.window) <= free).all()
    return free if fits and not layout.halo else layout.window
