"""A denoiser, with what a sampler must know about it."""

import math
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from optatlas.core.errors import InputError
from optatlas.diffusion.settings import SEED_SPAN, Schedule, Seeds

_DRAW_STRIDE = 0x9E3779B1  # far from every small multiple of the gaps between seed ranges
_BATCH_ELEMENTS, _MAX_BATCH = 2**15, 2048

Stepper = Callable[[int, Tensor, Tensor, Tensor], Tensor]
"""From a step's number, x, D and the slope (x - D) / σ, to the next x."""


def noise_seed(seed: int, draw: int = 0) -> int:
    """The seed of a sample's generator: its own, unless it is drawn again."""
    return (int(seed) + draw * _DRAW_STRIDE) % SEED_SPAN


class Denoiser(Protocol):
    """D(x, σ): the expected clean samples [n, *shape], given x = clean + σ · noise."""

    def __call__(self, x: Tensor, sigma: Tensor) -> Tensor:
        """Denoise a batch. Samples must not affect each other.

        Args:
            x: [n, *shape] noisy samples.
            sigma: The noise's standard deviation, as a scalar tensor.

        Returns:
            [n, *shape] expected clean samples.
        """


class Model:
    """A denoiser of samples of one shape.

    Args:
        denoiser: D(x, σ), which torch can differentiate in x.
        shape: Of one sample.
        centre: Where the starting noise is centred.
        units: A scale and an offset that take finished samples to the data's units.
        device: Where the denoiser computes.
        dtype: Its precision.

    Attributes:
        batch: How many samples are drawn at once.
        schedule: The one that it has unless another is given.
    """

    schedule = Schedule()

    def __init__(
        self,
        denoiser: Denoiser,
        shape: Sequence[int],
        *,
        centre: Tensor | float = 0.0,
        units: tuple[np.ndarray | float, np.ndarray | float] = (1.0, 0.0),
        device: str = "cpu",
        dtype: torch.dtype = torch.float32,
    ) -> None:
        if not callable(denoiser):
            raise InputError(f"denoiser: should be a function D(x, sigma), not {denoiser!r:.40}")
        sizes = shape if isinstance(shape, Sequence | np.ndarray) else ()
        if not len(sizes) or not all(isinstance(n, Integral) and n > 0 for n in sizes):
            raise InputError(f"shape: should be sizes such as (2,) or (3, 32, 32), not {shape!r}")
        self.denoiser, self.shape, self.units = denoiser, tuple(shape), units
        self.device, self.dtype = device, dtype
        self.centre, self.dimension = self.tensor(centre), math.prod(shape)
        elements = _BATCH_ELEMENTS * (1 if device == "cpu" else 8)
        self.batch = min(2 ** int(math.log2(max(elements // self.dimension, 1))), _MAX_BATCH)

    def tensor(self, values: Tensor | np.ndarray | float) -> Tensor:
        """Values on the model's device, in its precision."""
        return torch.as_tensor(values, dtype=self.dtype, device=self.device)

    def denoise(self, x: Tensor, sigma: float, seeds: np.ndarray) -> Tensor:
        """D(x, σ). A conditional model takes each sample's class from its seed."""
        found = self.denoiser(x, self.tensor(sigma))
        if not isinstance(found, Tensor) or found.shape != x.shape:
            given = list(found.shape) if isinstance(found, Tensor) else f"a {type(found).__name__}"
            raise InputError(f"the denoiser should return a tensor of {list(x.shape)}, not {given}")
        return found.to(x.dtype)

    def levels(self, schedule: Schedule) -> np.ndarray:
        """The schedule's noise levels, as far as the model knows them."""
        return schedule.levels()

    def nearest(self, sigma: float) -> float:
        """The nearest noise level that the model knows."""
        return sigma

    def noise(self, seeds: Seeds, draw: int = 0) -> Tensor:
        """Standard noise, each sample's from its own seed, so that batches change nothing."""
        generator, noise = torch.Generator(), torch.empty(len(seeds), *self.shape)
        for row, seed in zip(noise, seeds, strict=True):
            generator.manual_seed(noise_seed(seed, draw))
            row.normal_(generator=generator)
        return self.tensor(noise)

    def start(self, seeds: Seeds, sigma: float, draw: int = 0) -> Tensor:
        """Where sampling begins."""
        return self.centre + sigma * self.noise(seeds, draw)

    def begin(self, seeds: Seeds, levels: np.ndarray, draw: int = 0) -> tuple[Tensor, Stepper]:
        """A batch's start, and its way from each level to the next, which here is Euler's."""
        gaps = np.diff(levels).tolist()
        return self.start(seeds, float(levels[0]), draw), lambda i, x, _, slope: x + gaps[i] * slope

    def restore(self, x: np.ndarray) -> np.ndarray:
        """Take finished samples to the data's units.

        Args:
            x: [n, *shape], in the model's units.

        Returns:
            The same shape, in the data's.
        """
        return x * self.units[0] + self.units[1]
