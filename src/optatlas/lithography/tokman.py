"""TokMan, as reconstructed here: the network proposes offsets, and refinement finishes them."""

from collections.abc import Iterator

from torch import Tensor

from optatlas.lithography.denoising import Scene, denoise, tokens_for, train_network
from optatlas.lithography.guard import Guard
from optatlas.lithography.imaging import Imager
from optatlas.lithography.network import load_network
from optatlas.lithography.objective import MAX_OFFSET
from optatlas.lithography.refine import refine
from optatlas.lithography.scoring import print_error
from optatlas.lithography.task import Mask, MaskTask
from optatlas.lithography.tokens import Tokens

START_NOISE = 5.0  # nm


def tokman(task: MaskTask) -> Mask:
    """The network's mask, with assist features and refinement.

    Args:
        task: The layout, the process and the settings. Without ``task.network``, one is trained
            first.

    Returns:
        The mask, in the layout's coordinates.
    """
    return refine(task, *propose(task))


def network_alone(task: MaskTask) -> Mask:
    """The network's mask, made legal."""
    tokens, offsets = propose(task)
    return Mask(tokens.shapes(offsets.cpu().numpy()))


def propose(task: MaskTask) -> tuple[Tokens, Tensor]:
    """The tokens and their legal offsets: of several draws, those that print best."""
    draws = list(_draws(task))

    def error(draw: tuple[Tokens, Tensor]) -> int:
        mask = draw[0].shapes(draw[1].cpu().numpy())
        return print_error(mask, task.layout, task.kernels)

    return min(draws, key=error) if len(draws) > 1 else draws[0]


def _draws(task: MaskTask) -> Iterator[tuple[Tokens, Tensor]]:
    kernels, correction, device = task.kernels, task.correction, task.device
    if task.network:
        network = load_network(task.network, kernels, device)
    else:
        network = train_network(kernels, piece=correction.piece, seed=task.seed, device=device)
    tokens = tokens_for(network, task.start)
    scene = Scene(task.layout, tokens, Imager(kernels, device), bool(task.settled.fast))
    for draw in range(correction.draws):
        noise, seed = START_NOISE * (draw > 0), task.seed * correction.draws + draw
        guard = Guard(tokens, correction.rules, MAX_OFFSET, device)
        guard.walk(denoise(network, scene, tokens, noise, seed)[-1])
        yield tokens, guard.legal
