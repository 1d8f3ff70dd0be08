"""From a layout to a mask in a few passes of the network, and its training without labels."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from optatlas.core.checkpoints import Loop
from optatlas.core.progress import track
from optatlas.lithography.assists import HASTY_STEPS, place_assists
from optatlas.lithography.generators import generate_clip
from optatlas.lithography.imaging import Imager, imager_for
from optatlas.lithography.layout import Layout, batch_clips, lay_out
from optatlas.lithography.network import Denoiser, Trained
from optatlas.lithography.objective import Weights
from optatlas.lithography.optics import Kernels
from optatlas.lithography.scene import Scene
from optatlas.lithography.settings import Correction, Network
from optatlas.lithography.shapes import Shapes
from optatlas.lithography.tokens import Tokens, tokenise

START_NOISE = 5.0
"""In nm: the most noise that a training start has, and that of every draw but the first."""
_STRIDE, _STEEPNESS = (5, 1), (45, 160)  # at the first pass and at the last
_LAST_WEIGHTS = Weights(steepness=200, band=1, epe=300)
_EARLY_SHARE = 0.1  # the weight in the loss of each pass before the last
_WARM_UP = 10
_BARE_EVERY = 8  # one training layout in so many has no assist features


def tokens_for(network: Trained, shapes: Shapes) -> Tokens:
    """Cut shapes as the network's training layouts were cut."""
    return tokenise(shapes, network.piece, aligned=network.model.settings.aligned)


def passes(model: Denoiser, scene: Scene, offsets: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """For each pass, the print cost's gradient that it read and the offsets that it left."""
    count, correction = model.settings.denoising_steps, scene.correction
    own, bias = model.prepare(scene.sequence)
    state = torch.zeros_like(own)
    move = mean = square = torch.zeros_like(offsets)
    for step in track(range(count), "denoising"):
        done = step / max(count - 1, 1)
        stride, steepness = (first + (last - first) * done for first, last in (_STRIDE, _STEEPNESS))
        band = correction.band_weight * min(0.3 + 2 * done, 1)
        scene.cost.refresh = step % 4 == 0
        gradient = scene.gradient(offsets, Weights(steepness, band, correction.epe_weight))
        pull = gradient / scene.lengths
        mean = mean.lerp(pull, 0.3 if step else 1)
        square = square.lerp(pull.detach().square(), 0.2 if step else 1)
        size = (square + 1e-6).sqrt()
        tight = [(-room / 10).clamp(-20, 0.7).exp() for room in scene.room(offsets.detach())]
        directions = [pull / size, mean / size, move / 3, (5 * pull).asinh() / 3]
        signals = torch.stack([*directions, size.log() / 2, offsets / 20, *tight], 1)
        wanted, state = model(own, bias, scene.sequence.neighbours, signals, state, step)
        before, offsets = offsets, scene.parted(offsets + stride * wanted)
        move = offsets - before
        yield gradient.detach(), offsets


def train_network(
    kernels: Kernels,
    settings: Network | None = None,
    *,
    piece: int = 60,
    seed: int = 0,
    device: str = "cpu",
) -> Trained:
    """Train on generated layouts with assist features, half of them from a noisy start.

    The only signal is how the masks of each pass print.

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
    network, imager = Trained(model, kernels.digest, piece), imager_for(kernels, device)
    optimiser = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.95), fused=True)
    examples: dict[int, tuple[Layout, Shapes]] = {}
    for update in Loop(settings.updates, "training", model=model, optimiser=optimiser, rng=rng):
        chosen = rng.integers(settings.clips, size=settings.batch).tolist()
        examples |= {n: _example(n, seed, imager) for n in set(chosen) - set(examples)}
        layout, moves = batch_clips([examples[number][0] for number in chosen])
        bars = Shapes.join([examples[n][1].moved(by) for n, by in zip(chosen, moves, strict=True)])
        scene = Scene(layout, tokens_for(network, layout.target).beside(bars), imager)
        noise = max(rng.uniform(-START_NOISE, START_NOISE), 0)
        start = imager.tensor(rng.normal(0, noise, len(scene.pieces)))
        optimiser.zero_grad()
        _linearised_cost(model, scene, start).backward()
        share = min((update + 1) / _WARM_UP, 1) * (1 - update / settings.updates)
        optimiser.param_groups[0]["lr"] = settings.learning_rate * share
        if torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0).isfinite():
            optimiser.step()
    return network


def _example(number: int, seed: int, imager: Imager) -> tuple[Layout, Shapes]:
    """A training layout and its assist features."""
    window = imager.kernels.window
    clip = lay_out(generate_clip(number, "train", seed, window), window, "clip")
    if number % _BARE_EVERY == _BARE_EVERY - 1:
        return clip, Shapes.join([])
    return clip, place_assists(clip, imager, Correction(), HASTY_STEPS)


def _linearised_cost(model: Denoiser, scene: Scene, start: Tensor) -> Tensor:
    """A scalar with the same gradient in the weights as the print cost summed over the passes."""
    gradients, path = zip(*passes(model, scene, start), strict=True)
    early = sum(offsets @ gradient for offsets, gradient in zip(path, gradients[1:], strict=False))
    return path[-1] @ scene.slope(path[-1], _LAST_WEIGHTS) + _EARLY_SHARE * early
