"""The network that the first release stored. It opens and runs, but is no longer trained.

It reads the image along each token's normal, and sees no assist features.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from optatlas.lithography.attention import Block, sinusoids, zeroed
from optatlas.lithography.imaging import Imager
from optatlas.lithography.layout import Layout
from optatlas.lithography.objective import MAX_OFFSET, Renderer, padded
from optatlas.lithography.settings import Network
from optatlas.lithography.tokens import Tokens

PROBES = (-150, -100, -60, -30, -10, 0, 10, 30, 60, 100, 150, 220)
"""Where a token reads the image, in nm along its normal."""
_MOVE = 10  # nm for an output of 1
_CONTEXT = 192  # nm around a core whose tokens are attended to


class Sequences(NamedTuple):
    """The tokens of a batch of windows, padded to (windows, tokens, ...)."""

    middles: Tensor
    """Integer x and y in the window."""
    normals: Tensor
    traits: Tensor
    """Length / 100 nm, and the turn at each end: 1 convex, -1 concave, 0 a cut."""
    polygon: Tensor
    """-1 for padding."""
    order: Tensor
    """The place along its polygon."""


class Corrector(nn.Module):
    """Predicts one move for each token, in units of 10 nm."""

    def __init__(self, settings: Network) -> None:
        super().__init__()
        self.settings, width = settings, settings.width
        self.embed = nn.Sequential(
            nn.Linear(len(PROBES) + 4, width), nn.SiLU(), nn.Linear(width, width)
        )
        self.clock = nn.Sequential(nn.Linear(width, width), nn.SiLU())
        self.relate = nn.Sequential(nn.Linear(5, 8), nn.ReLU(), nn.Linear(8, settings.heads))
        self.position = nn.Linear(2 * width, width) if settings.embeddings else None
        self.blocks = nn.ModuleList(Block(width, settings.heads) for _ in range(settings.blocks))
        self.head = zeroed(nn.Linear(width, 1))

    def attention_bias(self, tokens: Sequences) -> Tensor:
        """(windows, heads, tokens, tokens), from each pair's geometry in the query's frame."""
        x, y = (tokens.middles / 100).unbind(-1)
        dx, dy = x[:, None] - x[..., None], y[:, None] - y[..., None]
        normals = tokens.normals.float()
        nx, ny = normals[..., None].unbind(2)
        distance = torch.hypot(dx, dy)
        together = (tokens.polygon[:, None] == tokens.polygon[..., None]).float()
        pairs = [
            dx * nx + dy * ny,
            (dx * ny - dy * nx).abs(),
            distance,
            normals @ normals.mT,
            together,
        ]
        bias = self.relate(torch.stack(pairs, -1)).permute(0, 3, 1, 2) - distance[:, None]
        # Far tokens are shut out, since their tiny weights would be slow denormal numbers.
        ignored = (tokens.polygon < 0)[:, None, None] | (bias < -30)
        return bias.masked_fill(ignored, -1e4).contiguous()

    def forward(
        self, tokens: Sequences, bias: Tensor, offsets: Tensor, light: Tensor, step: int
    ) -> Tensor:
        """The moves at one denoising step. ``light`` is intensity minus threshold at the probes."""
        width = self.settings.width
        state = self.embed(torch.cat([tokens.traits, offsets[..., None] / 20, 10 * light], -1))
        if self.position is not None:
            places = [sinusoids(tokens.order, width), sinusoids(tokens.polygon, width)]
            state = state + self.position(torch.cat(places, -1))
        time = self.clock(sinusoids(offsets.new_tensor(step), width))
        for block in self.blocks:
            state = block(state, time, bias)
        return self.head(functional.layer_norm(state, (width,)))[..., 0]


def correct(
    model: Corrector, layout: Layout, tokens: Tokens, imager: Imager, offsets: Tensor
) -> list[Tensor]:
    """The offsets after each pass."""
    renderer, path = Renderer(tokens, layout, imager), [offsets]
    batches = list(_batches(layout, tokens, imager, renderer.batches))
    along = torch.tensor(PROBES, device=imager.device)[:, None]
    for step in range(model.settings.denoising_steps):
        offsets, moves = path[-1], torch.zeros_like(offsets)
        for number, (seen, edges, owned) in enumerate(batches):
            probes = seen.middles[:, :, None] + along * seen.normals[:, :, None]
            images = renderer.images(offsets, number)[:, 0]
            light = imager.at(images, probes.view(len(images), -1, 2))
            light = light.view(probes.shape[:3]) - imager.kernels.threshold
            bias = model.attention_bias(seen)
            moves[edges[owned]] = model(seen, bias, offsets[edges], light, step)[owned]
        path.append((offsets + _MOVE * moves).clamp(-MAX_OFFSET, MAX_OFFSET))
    return path[1:]


def _batches(
    layout: Layout, tokens: Tokens, imager: Imager, batches: list[slice]
) -> Iterator[tuple[Sequences, Tensor, Tensor]]:
    """Each batch's tokens, which edges they are, and whether they lie in their window's core."""
    outline, pieces, device = tokens.outline, np.flatnonzero(tokens.outwards), imager.device
    middles, normals, turns = tokens.middles, outline.normals, outline.turns
    traits = imager.tensor(np.stack([outline.lengths / 100, turns, turns[outline.after]], 1))
    order = np.arange(len(middles)) - outline.starts[outline.loop]
    seen = [pieces[own] for own in layout.members(middles[pieces], min(layout.halo, _CONTEXT))]
    for batch in batches:
        own, origins = seen[batch], layout.origins[batch]
        local = padded([middles[e] - at for e, at in zip(own, origins, strict=True)], device)
        loops = [np.unique(outline.loop[e], return_inverse=True)[1] for e in own]
        polygons, edges = padded(loops, device, -1), padded(own, device)
        facing, places = (padded([rows[e] for e in own], device) for rows in (normals, order))
        in_core = ((local >= layout.halo) & (local < layout.halo + layout.core)).all(-1)
        sequences = Sequences(local, facing, traits[edges], polygons, places)
        yield sequences, edges, in_core & (polygons >= 0)
