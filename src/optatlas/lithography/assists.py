"""Assist features: bars placed where a grey pixel mask would let light through."""

import numpy as np
import torch
from scipy import ndimage

from optatlas.core.progress import track
from optatlas.lithography.descent import Adam
from optatlas.lithography.imaging import Imager
from optatlas.lithography.layout import Layout
from optatlas.lithography.objective import REFRESH, PrintCost, Weights
from optatlas.lithography.settings import Correction
from optatlas.lithography.shapes import Shapes

CELL = 16
_LENGTHS = (2, 3, 4, 5, 6, 8, 10, 12, 16, 20)  # in cells
_WORTH_LIGHT, _WORTH_DECAY = 0.35, 1000  # a cell is worth its light above this, fading over nm
_LEAST_WORTH, _MAX_BARS = 0.6, 100  # in a window
HASTY_STEPS = 14
"""So few steps place good bars if they are short, start greyer and weigh the band at once."""
_BORDER = 4  # cells left free at the edge of a clip, whose window wraps around


def place_assists(
    layout: Layout, imager: Imager, correction: Correction, steps: int, sketch: bool = False
) -> Shapes:
    """Rule-clean bars around the target. Each lies inside one core, so windows cannot clash."""
    rules, cells = correction.rules, layout.window // CELL
    width, space = (max(2, -(-rule // CELL)) for rule in (rules.width, rules.space))
    space = max(space, -(-rules.corner // CELL))
    # A keep-out is measured from the main features, which need room to grow.
    clearance = max(space, rules.keep_out / CELL + 1)
    border = layout.halo // CELL + -(-space // 2) if layout.halo else _BORDER
    cost = PrintCost(layout, imager, CELL, sketch=sketch or steps <= HASTY_STEPS)
    crops, boxes = layout.crops(layout.target), []
    for number in track(range(len(cost.batches)), "placing assist features"):
        origins = layout.origins[cost.batches[number]]
        covers = np.stack(
            [next(crops).coverage(np.zeros(2, int), CELL, cells, cells) for _ in origins]
        )
        greys = _grey_masks(covers, cost, number, correction, steps)
        for origin, cover, grey in zip(origins, covers, greys, strict=True):
            distance = ndimage.distance_transform_edt(cover == 0)
            worth = (grey - _WORTH_LIGHT) * np.exp(-distance * CELL / _WORTH_DECAY)
            worth[distance <= clearance + 1.5] = -1e4  # 1.5 cells: from centres to corners
            bars = _best_bars(worth[border:-border, border:-border], width, space, rules.area)
            boxes.append((bars + border) * CELL + np.tile(origin, 2))
    return Shapes.from_boxes(np.concatenate(boxes))


def _grey_masks(
    covers: np.ndarray, cost: PrintCost, number: int, correction: Correction, steps: int
) -> np.ndarray:
    """Pixel ILT on a coarse grid, for one batch of windows."""
    imager = cost.imager
    waves = imager.basis(imager.tensor(np.arange(covers.shape[1] + 1) * CELL))
    spread = waves[:-1] - waves[1:]
    hasty = steps <= HASTY_STEPS
    dark, stride, band = (0.43, 0.55, 0.9) if hasty else (0.6, 1, 0)
    logits = imager.tensor(4 * (covers - dark))
    adam = Adam(logits, (0.7, 0.8)) if hasty else Adam(logits)
    for step, done in enumerate(np.linspace(0, 1, steps).tolist()):
        cost.refresh = step % REFRESH == 0
        grey = logits.sigmoid()
        weights = Weights(30 + 50 * done, correction.band_weight * (band + (1 - band) * done))
        pull = spread @ cost.gradient(number, spread.T @ grey @ spread, weights) @ spread.T
        logits.sub_(adam.direction(pull * grey * (1 - grey)), alpha=stride).clamp_(-12, 12)
    return torch.sigmoid(logits).cpu().numpy()


def _best_bars(worth: np.ndarray, width: int, space: int, area: int = 0) -> np.ndarray:
    """Greedily take the bars of most worth: (bars, 4) left, bottom, right and top, in cells."""
    sums = np.pad(worth.cumsum(0).cumsum(1), (1, 0))
    sizes = {(w, n) for w in (width, width + 1) for n in _LENGTHS if n >= w}
    sizes = {(w, n) for w, n in sizes if w * n * CELL**2 >= area}
    shapes = np.array(sorted(sizes | {size[::-1] for size in sizes}), int).reshape(-1, 2)
    rows, columns = worth.shape
    values = np.zeros((rows, len(shapes), columns), np.float32)  # by lower left corner and shape
    for number, (tall, wide) in enumerate(shapes.tolist()):
        strips = sums[tall:] - sums[:-tall]
        values[: len(strips), number, : max(columns + 1 - wide, 0)] = (
            strips[:, wide:] - strips[:, :-wide]
        )
    # A bar is in the way of those whose corner lies before it by less than their size and a space.
    reach = int(shapes.max(initial=0)) + space
    clear = np.arange(-reach, reach + space)[:, None] <= -(shapes.T[:, None] + space)
    spared = (clear[0][:, :, None] | clear[1].T).astype(np.float32)
    best, bars = values.max((1, 2), initial=0), []
    while len(bars) < _MAX_BARS and best[y := int(best.argmax())] > _LEAST_WORTH:
        number, x = divmod(int(values[y].argmax()), columns)
        top, right = (shapes[number] + (y, x)).tolist()
        bars.append([x, y, right, top])
        low, left = max(y - reach, 0), max(x - reach, 0)
        near = values[low : top + space, :, left : right + space]
        near *= spared[low - y + reach :, :, left - x + reach :][: len(near), :, : near.shape[2]]
        best[low : top + space] = values[low : top + space].max((1, 2))
    return np.array(bars, np.int64).reshape(-1, 4)
