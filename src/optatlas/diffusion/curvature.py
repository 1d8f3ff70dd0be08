"""The curvature index, and one step of RODS."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from optatlas.core.errors import InputError
from optatlas.diffusion.model import Model
from optatlas.diffusion.thresholds import FLOOR

_NUDGE_DRAWS = 1000  # beyond the draws that a sampler rejects
Nudge = Literal["cas", "sas", "random"]


@dataclass(frozen=True)
class Gate:
    """When and how a sampler is steered."""

    radius: float
    epsilon: Mapping[int, float]
    """The threshold of each step in the window: infinity only watches, and 0 always nudges."""
    nudge: Nudge = "cas"
    """Uphill on the score's norm, uphill on -log p, or in a random direction."""


class Steered(NamedTuple):
    """One step's results for a batch."""

    denoised: Tensor
    """D at x itself."""
    score: Tensor
    """The score to step along."""
    curvature: Tensor
    fired: Tensor
    forward: Tensor
    backward: int


def _per_sample(values: Tensor, x: Tensor) -> Tensor:
    return values.view(-1, *[1] * (x.ndim - 1))


def norms(x: Tensor) -> Tensor:
    """The length of each sample, over all its coordinates."""
    return torch.linalg.vector_norm(x.flatten(1), dim=1)


def unit(x: Tensor) -> Tensor:
    """Each sample at length 1; one of length 0 stays 0."""
    return x / _per_sample(norms(x).clamp_min(FLOOR), x)


def score(model: Model, x: Tensor, sigma: float, seeds: np.ndarray) -> Tensor:
    """s = (D - x) / σ²."""
    return (model.denoise(x, sigma, seeds) - x) / sigma**2


@contextmanager
def _full_precision() -> Iterator[None]:
    """A GPU's TF32 has three digits, which a difference of gradients would lose."""
    backends: Any = torch.backends
    kinds = backends.cudnn.conv, backends.cuda.matmul
    before = [kind.fp32_precision for kind in kinds]
    try:
        for kind in kinds:
            kind.fp32_precision = "ieee"
        yield
    finally:
        for kind, precision in zip(kinds, before, strict=True):
            kind.fp32_precision = precision


@_full_precision()
def score_and_gradient(
    model: Model, x: Tensor, sigma: float, seeds: np.ndarray
) -> tuple[Tensor, Tensor]:
    """s and g = ∇‖s‖, by one pass each way."""
    with torch.enable_grad():
        x = x.detach().requires_grad_()
        denoised = model.denoise(x, sigma, seeds)
    if not denoised.requires_grad:
        raise InputError("torch cannot differentiate the denoiser in x; remove no_grad and detach")
    s = (denoised.detach() - x.detach()) / sigma**2
    # Only the network is differentiated: ∇‖s‖ = (Jᵀ - I) s / (σ² ‖s‖), with J its Jacobian.
    way = unit(s) / sigma**2
    return s, torch.autograd.grad(denoised, x, way)[0] - way


def steer(
    model: Model, x: Tensor, sigma: float, seeds: np.ndarray, gate: Gate, step: int
) -> Steered:
    """Take H = ‖g(x + ρu) - g(x)‖ with u = g/‖g‖, and where H ≥ ε the score at x + δ."""
    s, g = score_and_gradient(model, x, sigma, seeds)
    denoised, probe = x + sigma**2 * s, x + gate.radius * unit(g)
    forward = torch.full((len(x),), 2, device=x.device)
    if gate.epsilon[step] == 0 and gate.nudge == "cas":  # H would decide nothing
        unknown = torch.zeros_like(norms(g))
        return Steered(
            denoised, score(model, probe, sigma, seeds), unknown, forward > 0, forward, 1
        )

    s_probe, g_probe = score_and_gradient(model, probe, sigma, seeds)
    curvature = norms(g_probe - g)
    fired = curvature >= gate.epsilon[step]
    if gate.nudge == "cas":
        s = torch.where(_per_sample(fired, s), s_probe, s)
    elif fired.any():
        own = seeds[fired.cpu().numpy()]
        way = -s[fired] if gate.nudge == "sas" else model.noise(own, _NUDGE_DRAWS + step)
        s[fired] = score(model, x[fired] + gate.radius * unit(way), sigma, own)
        forward += fired
    return Steered(denoised, s, curvature, fired, forward, 2)
