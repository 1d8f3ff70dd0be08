"""The corrections that came before inverse lithography. Both keep the mask rules."""

import numpy as np
import torch

from optatlas.core.checkpoints import Loop
from optatlas.lithography.guard import Guard
from optatlas.lithography.objective import MAX_OFFSET
from optatlas.lithography.scoring import edge_distances, print_error, profile_pixels
from optatlas.lithography.simulator import Simulator
from optatlas.lithography.task import Mask, MaskTask
from optatlas.lithography.tokens import Tokens, tokenise

ROUNDS, FEEDBACKS = 20, (0.5, 0.25, 0.1)


def best_bias(task: MaskTask) -> Mask:
    """Move every edge by the one distance that gives the least L2."""
    tokens = Tokens(task.start)
    guard = Guard(tokens, task.correction.rules, MAX_OFFSET)

    def biased(bias: int) -> Mask:
        guard.offsets.zero_()
        guard.walk(torch.full_like(guard.offsets, bias))
        return Mask(tokens.shapes(guard.legal.numpy()))

    def error(bias: int) -> int:
        if bias not in errors:
            errors[bias] = print_error(biased(bias).main, task.layout, task.kernels)
        return errors[bias]

    errors: dict[int, int] = {}
    best = min(range(-16, 41, 8), key=error)
    for step in (4, 2, 1):
        best = min((best, best - step, best + step), key=error)
    return biased(best)


def model_opc(task: MaskTask) -> Mask:
    """Move each piece against its edge placement error, 20 times, at the best of three gains."""
    masks = [_fed_back(task, gain) for gain in FEEDBACKS]
    return min(masks, key=lambda mask: print_error(mask.main, task.layout, task.kernels))


def _fed_back(task: MaskTask, gain: float) -> Mask:
    layout, simulator = task.layout, Simulator(task.kernels)
    tokens = tokenise(task.start, task.correction.piece)
    guard = Guard(tokens, task.correction.rules, MAX_OFFSET)
    pieces, middles, normals = (
        np.flatnonzero(tokens.outwards),
        tokens.middles,
        tokens.outline.normals,
    )
    members = [pieces[own] for own in layout.members(middles[pieces])]
    for _ in Loop(ROUNDS, "model-based OPC", offsets=guard.offsets):
        errors = np.zeros(len(middles), np.float32)
        masks = layout.crops(tokens.shapes(guard.legal.numpy()))
        for origin, mask, own in zip(layout.origins, masks, members, strict=True):
            pixels = profile_pixels(middles[own] - origin, normals[own])
            light = simulator.at(simulator.image(mask)[0], pixels)
            errors[own] = edge_distances(light - task.kernels.threshold)
        guard.move(guard.offsets - gain * torch.from_numpy(errors))
    return Mask(tokens.shapes(guard.legal.numpy()))
