"""TokMan, as reconstructed here: the network proposes offsets, and refinement finishes them."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from optatlas.lithography.corrector import Corrector, correct
from optatlas.lithography.denoising import START_NOISE, passes, tokens_for, train_network
from optatlas.lithography.guard import Guard
from optatlas.lithography.imaging import imager_for
from optatlas.lithography.network import load_network
from optatlas.lithography.objective import MAX_OFFSET
from optatlas.lithography.refine import default_steps, prepared, refine, split_mask, with_assists
from optatlas.lithography.scene import Scene
from optatlas.lithography.scoring import print_error
from optatlas.lithography.task import Mask, MaskTask
from optatlas.lithography.tokens import Tokens


def tokman(task: MaskTask) -> Mask:
    """The network's mask, refined.

    Args:
        task: The layout, the process and the settings. Without ``task.network``, one is trained
            first.

    Returns:
        The mask, in the layout's coordinates.
    """
    task = prepared(task)
    return refine(task, *propose(task, default_steps(task)))


def network_alone(task: MaskTask) -> Mask:
    """The network's mask, made legal."""
    tokens, offsets = propose(prepared(task))
    return split_mask(tokens, offsets, tokens.main_loops)


def propose(task: MaskTask, steps: int = 0) -> tuple[Tokens, Tensor]:
    """The tokens and their legal offsets: of several draws, those that print best.

    Assist features are placed with the care that ``steps`` of refinement deserve.
    """
    draws = []
    for tokens, path in paths(task, steps):
        guard = Guard(tokens, task.correction.rules, MAX_OFFSET, task.device)
        guard.confine(tokens, task.layout)
        guard.walk(path[-1])
        draws.append((tokens, guard.legal))

    def error(draw: tuple[Tokens, Tensor]) -> int:
        mask = draw[0].shapes(draw[1].cpu().numpy())
        return print_error(mask, task.layout, task.kernels)

    return min(draws, key=error) if len(draws) > 1 else draws[0]


def paths(task: MaskTask, steps: int = 0) -> Iterator[tuple[Tokens, list[Tensor]]]:
    """For each draw, the tokens and their offsets after each pass, which may break a rule."""
    kernels, correction, device = task.kernels, task.correction, task.device
    if task.network:
        network = load_network(task.network, kernels, device)
    else:
        network = train_network(kernels, piece=correction.piece, seed=task.seed, device=device)
    model, imager = network.model, imager_for(kernels, device)
    tokens = tokens_for(network, task.start)
    if not isinstance(model, Corrector):
        tokens = with_assists(task, tokens, steps)
        scene = Scene(task.layout, tokens, imager, correction)
    for draw in range(correction.draws):
        rng = np.random.default_rng(task.seed * correction.draws + draw)
        noise = rng.normal(0, START_NOISE * (draw > 0), len(tokens.outwards))
        start = imager.tensor(noise * np.abs(tokens.outwards))
        with torch.no_grad():
            if isinstance(model, Corrector):
                path = correct(model, task.layout, tokens, imager, start)
            else:
                path = [scene.of_edges(x) for _, x in passes(model, scene, start[scene.pieces])]
        yield tokens, path
