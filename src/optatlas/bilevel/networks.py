"""The torch side of :func:`optatlas.bilevel.models.forward`."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch


def make_weights(
    sizes: Sequence[int],
    last_gain: float,
    rng: np.random.Generator,
    device: str,
    members: tuple[int, ...] = (),
) -> list[torch.Tensor]:
    """Random weights for layers of these sizes, the same on every device."""
    arrays = []
    for inputs, outputs in itertools.pairwise(sizes):
        arrays.append(rng.standard_normal((*members, inputs, outputs)) / inputs**0.5)
        arrays.append(np.zeros((*members, 1, outputs)))
    arrays[-2] *= last_gain
    arrays.insert(-1, np.zeros((*members, sizes[0], sizes[-1])))
    return [tensor(array, device).requires_grad_() for array in arrays]


def tensor(array: np.ndarray, device: str) -> torch.Tensor:
    """An array in single precision on the device."""
    return torch.as_tensor(array, dtype=torch.float32, device=device)


def arrays(weights: Sequence[torch.Tensor]) -> list[np.ndarray]:
    """Copies for numpy."""
    return [weight.detach().cpu().numpy().copy() for weight in weights]
