"""From a layout to a mask in a few passes of the network, and its training without labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from optatlas.core.checkpoints import Loop
from optatlas.core.progress import track
from optatlas.lithography.generators import generate_clip
from optatlas.lithography.imaging import Imager
from optatlas.lithography.layout import Layout, batch_clips, lay_out
from optatlas.lithography.network import PROBES, Denoiser, Sequences, Trained
from optatlas.lithography.objective import MAX_OFFSET, PrintCost, Renderer, Weights, padded
from optatlas.lithography.optics import Kernels
from optatlas.lithography.settings import Network
from optatlas.lithography.shapes import Shapes
from optatlas.lithography.tokens import Tokens, tokenise

_MOVE = 10  # nm for an output of 1
_CONTEXT = 192  # nm around a core whose tokens are attended to
_TRAINING_CELL, _TRAINING_WEIGHTS = 16, Weights(steepness=50, band=0.3, epe=100)
_WARM_UP = 20
_PATCHES, _PATCH_CONTEXT = 4, 64  # along each side of a core, and the nm around each
_KEPT_PAIRS = 8e6  # up to so many pairs of tokens, their biases are kept from pass to pass


class _Batch(NamedTuple):
    sequences: Sequences
    edges: Tensor
    """Which edge of the outline each token is."""
    owned: Tensor
    """Whether the token is in its window's core."""


class Scene:
    """A layout as the network sees it.

    Attention costs the square of the tokens in a sequence. So with ``fast`` each core is cut into
    patches, which are sequences of their own with a narrower context.
    """

    def __init__(self, layout: Layout, tokens: Tokens, imager: Imager, fast: bool = False) -> None:
        self.imager, self.renderer, device = imager, Renderer(tokens, layout, imager), imager.device
        outline, pieces = tokens.outline, np.flatnonzero(tokens.outwards)
        middles, normals, turns = tokens.middles, outline.normals, outline.turns
        traits = imager.tensor(np.stack([outline.lengths / 100, turns, turns[outline.after]], 1))
        order = np.arange(len(middles)) - outline.starts[outline.loop]
        parts = _PATCHES if fast and layout.halo else 1
        side, context = (
            layout.core // parts,
            min(layout.halo, _CONTEXT if parts == 1 else _PATCH_CONTEXT),
        )
        shifts = side * np.argwhere(np.ones((parts, parts)))
        origins = layout.origins.repeat(len(shifts), 0)
        corners = (layout.origins[:, None] + shifts).reshape(-1, 2)
        patches = replace(layout, origins=corners, window=side + 2 * layout.halo)
        seen = [pieces[own] for own in patches.members(middles[pieces], context)]
        self._probes = torch.tensor(PROBES, device=device)[:, None]
        self.batches = []
        for windows in self.renderer.batches:
            batch = slice(windows.start * len(shifts), windows.stop * len(shifts))
            own = seen[batch]
            local = padded(
                [middles[e] - at for e, at in zip(own, origins[batch], strict=True)], device
            )
            polygons = padded(
                [np.unique(outline.loop[e], return_inverse=True)[1] for e in own], device, -1
            )
            edges = padded(own, device)
            sequences = Sequences(
                local,
                padded([normals[e] for e in own], device),
                traits[edges],
                polygons,
                padded([order[e] for e in own], device),
            )
            low = torch.as_tensor((corners - origins)[batch, None] + layout.halo, device=device)
            in_core = ((local >= low) & (local < low + side)).all(-1)
            self.batches.append(_Batch(sequences, edges, in_core & (polygons >= 0)))

    def denoise(
        self, model: Denoiser, offsets: Tensor, step: int, biases: Sequence[Tensor] = ()
    ) -> Tensor:
        """One pass. Gradients reach the model, and not the offsets that came in."""
        offsets = offsets.detach()
        moves = torch.zeros_like(offsets)
        for number in track(range(len(self.batches)), f"denoising, pass {step + 1}"):
            tokens, edges, owned = self.batches[number]
            probes = tokens.middles[:, :, None] + self._probes * tokens.normals[:, :, None]
            images = self.renderer.images(offsets, number)[:, 0]
            light = self.imager.at(images, probes.view(len(images), -1, 2))
            light = light.view(probes.shape[:3]) - self.imager.kernels.threshold
            bias = biases[number] if biases else model.attention_bias(tokens)
            moves[edges[owned]] = model(tokens, bias, offsets[edges], light, step)[owned]
        return (offsets + _MOVE * moves).clamp(-MAX_OFFSET, MAX_OFFSET)


def tokens_for(network: Trained, shapes: Shapes) -> Tokens:
    """Cut shapes as the network's training layouts were cut."""
    return tokenise(shapes, network.piece, aligned=network.model.settings.aligned)


@torch.no_grad()
def denoise(
    network: Trained, scene: Scene, tokens: Tokens, noise: float = 0.0, seed: int = 0
) -> list[Tensor]:
    """The offsets after each pass, from a start with ``noise`` nm of Gaussian noise.

    They may break the mask rules; a guard's walk makes them legal.
    """
    draws = np.random.default_rng(seed).normal(0, noise, len(tokens.outwards))
    path = [scene.imager.tensor(draws * np.abs(tokens.outwards))]
    model, sequences = network.model, [batch.sequences for batch in scene.batches]
    pairs = sum(part.polygon.numel() * part.polygon.shape[1] for part in sequences)
    biases = [model.attention_bias(part) for part in sequences] if pairs < _KEPT_PAIRS else []
    for step in range(model.settings.denoising_steps):
        path.append(scene.denoise(model, path[-1], step, biases))
    return path[1:]


def train_network(
    kernels: Kernels,
    settings: Network | None = None,
    *,
    piece: int = 60,
    seed: int = 0,
    device: str = "cpu",
) -> Trained:
    """Train on generated layouts. The only signal is how the masks of each pass print.

    Args:
        kernels: The process to train for.
        settings: The network's size and its training.
        piece: The length of the edge pieces that are its tokens, in nm.
        seed: The seed of every random choice.
        device: Where to compute, such as ``cpu`` or ``cuda``.

    Returns:
        The network, with the piece length and a hash of the process that it is for.
    """
    settings, rng = settings or Network(), np.random.default_rng(seed)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = Denoiser(settings).to(device)
    network, imager = Trained(model, kernels.digest, piece), Imager(kernels, device)
    optimiser = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.95), fused=True)
    clips: dict[int, Layout] = {}
    for update in Loop(settings.updates, "training", model=model, optimiser=optimiser, rng=rng):
        chosen = rng.integers(settings.clips, size=settings.batch).tolist()
        for number in set(chosen) - set(clips):
            clips[number] = lay_out(
                generate_clip(number, "train", seed, kernels.window), kernels.window, "clip"
            )
        layout, _ = batch_clips([clips[number] for number in chosen])
        optimiser.zero_grad()
        _linearised_cost(network, layout, imager).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        share = min((update + 1) / _WARM_UP, 1) * (1 - update / settings.updates)
        optimiser.param_groups[0]["lr"] = settings.learning_rate * share
        optimiser.step()
    return network


def _linearised_cost(network: Trained, layout: Layout, imager: Imager) -> Tensor:
    """A scalar with the same gradient in the weights as the print cost summed over the passes."""
    model, tokens = network.model, tokens_for(network, layout.target)
    scene, cost = Scene(layout, tokens, imager), PrintCost(layout, imager, _TRAINING_CELL)
    biases = [model.attention_bias(batch.sequences) for batch in scene.batches]
    offsets, terms = imager.tensor(np.zeros(len(tokens.outwards))), []
    for step in range(model.settings.denoising_steps):
        offsets = scene.denoise(model, offsets, step, biases)
        terms.append(offsets @ scene.renderer.gradient(offsets.detach(), cost, _TRAINING_WEIGHTS))
    return torch.stack(terms).sum()
