"""The cost of a mask's prints, and its gradient in the offsets, over batches of windows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from optatlas.lithography.imaging import Imager, imager_for
from optatlas.lithography.layout import Layout, along_normals
from optatlas.lithography.shapes import Corners
from optatlas.lithography.tokens import Tokens, window_vertices

MAX_OFFSET = 60
REFRESH = 7
"""The steps for which a sketch keeps the light of the faint kernels."""
_PROBE = 13 / 15  # of the EPE tolerance, which leaves a margin
_SKETCH_PAIRS = 3
_PROBE_STEEPNESS = 200
_SHARPNESS = 30  # the print error is quadratic within 1 / this of the target's coverage
_SATURATED = 25  # a larger logit would only make slow denormal numbers


class Weights(NamedTuple):
    """The terms of the cost, as numbers or as tensors that a CUDA graph can re-read."""

    steepness: float | Tensor
    """β of the soft print, sigmoid(β (intensity - threshold))."""
    band: float | Tensor
    epe: float | Tensor = 0.0


def window_batches(layout: Layout, device: str) -> list[slice]:
    """Runs of windows: few enough for a CPU's cache, or many enough to fill a GPU."""
    size = 8 if device == "cpu" else 256
    return [slice(first, first + size) for first in range(0, len(layout.origins), size)]


def padded(rows: Sequence[np.ndarray], device: str, fill: int = 0) -> Tensor:
    """Stack integer arrays of different lengths."""
    stack = np.full((len(rows), max(1, *map(len, rows)), *rows[0].shape[1:]), fill, np.int64)
    for place, row in zip(stack, rows, strict=True):
        place[: len(row)] = row
    return torch.as_tensor(stack, device=device)


class PrintCost:
    """Print error + band weight * process band + EPE weight * violations, on the cores, in nm².

    The print error is the distance between the soft print and the target's coverage of each
    cell. Unlike their overlap, it is least at the true edge even where that crosses a cell.

    With ``sketch``, a step uses only the strongest kernels. The light of the others changes
    slowly, so it is kept in ``faint`` and worked out again only while ``refresh`` is set.
    """

    def __init__(
        self, layout: Layout, imager: Imager, cell: int, tolerance: int = 15, sketch: bool = False
    ) -> None:
        self.imager, self.cell, device = imager, cell, imager.device
        self.batches = window_batches(layout, device)
        self._sketch = imager_for(imager.kernels, device, _SKETCH_PAIRS) if sketch else None
        shape = len(layout.origins) * sketch, 2, imager.samples, imager.samples
        self.faint, self.refresh = torch.zeros(shape, device=device), True
        cells, corner = layout.core // cell, np.full(2, layout.halo)
        self._read = imager.reader(layout.halo + (np.arange(cells) + 0.5) * cell - 0.5)
        self._gains = imager.tensor(np.array(imager.kernels.gains))[:, None, None]
        crops = layout.crops(layout.wanted)
        covers = [np.rint(255 * c.coverage(corner, cell, cells, cells)).astype("u1") for c in crops]
        self._targets = torch.as_tensor(np.stack(covers), device=device)

        sites, normals = layout.sites()
        probes, sides = [], []
        for origin, own in zip(layout.origins, layout.members(sites), strict=True):
            pair = along_normals(sites[own] - origin, normals[own], round(_PROBE * tolerance))
            probes.append(pair.reshape(-1, 2))
            sides.append(np.repeat([-1, 1], len(own)))
        self._probes = [padded(probes[batch], device) for batch in self.batches]
        self._sides = [padded(sides[batch], device).float() for batch in self.batches]

    def gradient(self, number: int, moments: Tensor, weights: Weights) -> Tensor:
        """The gradient of one batch's cost in its moments."""
        imager, read = self._sketch or self.imager, self._read
        fields, threshold = imager.fields(moments), imager.kernels.threshold
        images = imager.images(fields)
        if self._sketch:
            faint = self.faint[self.batches[number]]
            if self.refresh:
                torch.sub(imager.images(self.imager.fields(moments)), images, out=faint)
            images += faint
        corners = torch.cat([images[:, :1], images], 1)
        logits = read @ ((corners * self._gains - threshold) * weights.steepness) @ read.T
        prints = logits.clamp_(min=-_SATURATED).sigmoid_()
        target = self._targets[self.batches[number]]
        pull = torch.addcmul(prints, prints, prints, value=-1)
        pull[:, 0] *= torch.sub(prints[:, 0], target, alpha=1 / 255).mul_(_SHARPNESS).clamp_(-1, 1)
        pull[:, 1:] *= (prints[:, 1] - prints[:, 2]).sign_()[:, None]
        pull = read.T @ (pull @ read) * (self._gains * (weights.steepness * self.cell**2))
        focus = pull[:, 0] + weights.band * pull[:, 1]

        if isinstance(weights.epe, Tensor) or weights.epe:
            x, y = imager.readers_at(self._probes[number])
            sides = self._sides[number] * _PROBE_STEEPNESS
            excess = (((y @ images[:, 0]) * x).sum(-1) - threshold) * sides
            push = excess.clamp_(min=-_SATURATED).sigmoid_() * sides * weights.epe
            focus += (y * push[..., None]).mT @ x
        return imager.pull_back(fields, torch.stack([focus, -weights.band * pull[:, 2]], 1))


class Renderer:
    """The moments of each window's mask as a function of the offsets.

    They are a sum over the horizontal edges, each of which has a left x, a right x and a y.
    """

    def __init__(self, tokens: Tokens, layout: Layout, imager: Imager) -> None:
        self.imager, device = imager, imager.device
        self.batches = window_batches(layout, device)
        self._outwards = imager.tensor(tokens.outwards)
        vertices = window_vertices(tokens, layout.origins, layout.window, MAX_OFFSET + 1)
        edges = [_horizontal_edges(part) for part in vertices]
        lines = torch.as_tensor(tokens.lines, device=device)
        origins = torch.as_tensor(layout.origins[:, [0, 0, 1]], device=device)
        self._lines, self._rest = [], []
        for batch in self.batches:
            triples = padded(edges[batch], device)  # padding has no length, and so adds nothing
            self._lines.append(triples.movedim(-1, 0).contiguous())
            self._rest.append(
                (lines[triples] - origins[batch, None]).movedim(-1, 0).float().contiguous()
            )

    def _places(self, number: int, offsets: Tensor) -> Tensor:
        """(3, windows, edges) coordinates, before they are clamped to the window."""
        lines = self._lines[number]
        return torch.addcmul(self._rest[number], offsets.take(lines), self._outwards.take(lines))

    def images(self, offsets: Tensor, number: int = 0) -> Tensor:
        """(windows, 2, samples, samples) intensities of one batch. Autograd works on this."""
        imager = self.imager
        start, end, y = imager.basis(self._places(number, offsets).clamp(0, imager.kernels.window))
        return imager.images(imager.fields(y.mT @ (start - end)))

    def gradient(self, offsets: Tensor, cost: PrintCost, weights: Weights) -> Tensor:
        """The gradient of the cost of all windows in the offsets."""
        imager, total = self.imager, torch.zeros_like(offsets)
        for number, lines in enumerate(self._lines):
            free = self._places(number, offsets)
            places = free.clamp(0, imager.kernels.window)
            waves = imager.basis(places)
            spans, y = waves[0] - waves[1], waves[2]
            pull = cost.gradient(number, y.mT @ spans, weights).contiguous()
            start, end = imager.slopes(waves[:2], y, pull)
            along = torch.stack([start, -end, imager.slopes(y, spans, pull.mT)])
            along *= (free == places) & (lines[0] != lines[1])
            total.index_add_(0, lines.flatten(), along.flatten())
        return total * self._outwards


def _horizontal_edges(vertices: Corners) -> np.ndarray:
    """(edges, 3): the x lines of a positive and of a negative corner, and the y line of both."""
    points, signs = vertices  # sorted by y, and the signs of each row sum to zero
    rising, falling = (points.repeat(np.maximum(s, 0), 0) for s in (signs, -signs))
    return np.stack([rising[:, 0], falling[:, 0], rising[:, 1]], 1)
