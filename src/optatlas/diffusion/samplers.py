"""Euler's and Heun's samplers of the probability flow, with or without steering."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
import torch

from optatlas.core.checkpoints import Loop
from optatlas.core.errors import InputError
from optatlas.core.progress import track
from optatlas.core.watching import watching
from optatlas.diffusion.curvature import Gate, norms, score, steer
from optatlas.diffusion.model import Model, Stepper
from optatlas.diffusion.samples import Samples
from optatlas.diffusion.settings import PURE_NOISE, Seeds, as_seeds, steps_in


@watching()
@torch.no_grad()
def sample(
    model: Model,
    seeds: Seeds,
    levels: np.ndarray,
    *,
    heun: bool = False,
    gate: Gate | None = None,
    variances: Sequence[tuple[float, float]] = (),
    path: bool = False,
    draw: int = 0,
) -> Samples:
    """Draw one sample for each seed.

    Args:
        model: The denoiser.
        seeds: Each sample depends on its own seed alone.
        levels: Falling noise levels, usually ending at 0.
        heun: Average the slope at both ends of each step, but for one that ends at 0.
        gate: Take the curvature index inside its window, and nudge where it fires.
        variances: Windows over which to take the variance of D.
        path: Keep the state before each step.
        draw: Above 0, other noise for the same seeds.
    """
    seeds = as_seeds(seeds)
    count, steps = len(seeds), len(levels) - 1
    real = torch.empty(0, dtype=model.dtype).numpy().dtype
    out = Samples(
        np.zeros((count, *model.shape), real),
        curvature=np.zeros((count, steps), real),
        fired=np.zeros((count, steps), bool),
        forward=np.zeros(count, np.int64),
        backward=np.zeros(count, np.int64),
        variance=np.zeros((count, len(variances)), real) if variances else None,
        path=np.zeros((count, steps, *model.shape), real) if path else None,
    )
    watched = [steps_in(levels, window) for window in variances]
    batches = -(-count // model.batch)
    for batch in Loop(batches, "batch", **out.arrays()):
        rows = slice(batch * model.batch, (batch + 1) * model.batch)
        part = Samples(**{name: array[rows] for name, array in out.arrays().items()})
        walk = track(list(pairwise(levels.tolist())), f"batch {batch + 1}/{batches}, step")
        start, stepper = model.begin(seeds[rows], levels, draw)
        _integrate(model, seeds[rows], walk, None if heun else stepper, gate, watched, part, start)
    return out


def _integrate(
    model: Model,
    seeds: np.ndarray,
    walk: Iterable[tuple[float, float]],
    stepper: Stepper | None,
    gate: Gate | None,
    watched: list[list[int]],
    out: Samples,
    x: torch.Tensor,
) -> None:
    """Take one batch from ``x`` through pairs of levels, into ``out``, whose arrays are views.
    With no ``stepper`` the steps are Heun's."""
    forward, backward = out["forward"], out["backward"]
    needed, seen = set().union(*watched), {}
    for i, (sigma, after) in enumerate(walk):
        if out.path is not None:
            out.path[:, i] = x.cpu().numpy()
        if gate and i in gate.epsilon:
            step = steer(model, x, sigma, seeds, gate, i)
            denoised, slope = step.denoised, -sigma * step.score
            out["curvature"][:, i] = step.curvature.cpu().numpy()
            out["fired"][:, i] = step.fired.cpu().numpy()
            forward += step.forward.cpu().numpy()
            backward += step.backward
        else:
            denoised = model.denoise(x, sigma, seeds)
            slope = (x - denoised) / sigma
            forward += 1
        if i in needed:
            seen[i] = denoised
        if stepper:
            x = stepper(i, x, x - sigma * slope if gate and i in gate.epsilon else denoised, slope)
            continue
        if after > 0 and sigma < PURE_NOISE / 2:  # a step from pure noise has no length to halve
            slope = (slope - after * score(model, x + (after - sigma) * slope, after, seeds)) / 2
            forward += 1
        x = x + (after - sigma) * slope
    out.x[:] = x.cpu().numpy()
    for column, steps in enumerate(watched):
        if steps:
            spread = torch.stack([seen[i] for i in steps]).var(0, correction=0)
            out["variance"][:, column] = spread.flatten(1).sum(1).cpu().numpy()
    broken = ~np.isfinite(np.c_[out.x.reshape(len(x), -1), out["curvature"]]).all(1)
    if broken.any():
        raise InputError(
            f"the model or its gradient gave NaN or infinity for seed {seeds[broken][0]}; check "
            "its weights, or narrow sigma_min and sigma_max to the levels that it was trained on"
        )


@torch.no_grad()
def residual(model: Model, x: np.ndarray, sigma: float, seeds: Seeds) -> np.ndarray:
    """‖D(x, σ) - x‖ of finished samples: how far the model itself would still move them."""
    seeds, lengths = np.asarray(seeds), np.zeros(len(x))
    for start in range(0, len(x), model.batch):
        rows = slice(start, start + model.batch)
        part = model.tensor(x[rows])
        moved = model.denoise(part, model.nearest(sigma), seeds[rows]) - part
        lengths[rows] = norms(moved).cpu().numpy()
    return lengths
