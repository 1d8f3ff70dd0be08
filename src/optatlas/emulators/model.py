"""A network with its normalisation: a time stepper in the data's own units."""

import math

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from optatlas.core.errors import InputError
from optatlas.emulators.networks.layers import NetworkBuilder, Shape
from optatlas.emulators.settings import Domain, Size

ROLLOUT_POINTS = 1 << 16


class Emulator(nn.Module):
    """Maps states [batch, channel, *grid] to those one frame later. Constants pass through.

    Args:
        build: The architecture.
        domain: The grid, its boundaries and the channels.
        size: The network's size.
        increment: Whether the network gives the change of the state.

    Attributes:
        mean, scale: Subtracted from each channel and constant, and dividing it.
        output_scale: The size of the network's target in each channel.
        increment: Whether the network gives the change of the state, or the next state.
    """

    mean: Tensor
    scale: Tensor
    output_scale: Tensor
    positions: Tensor

    def __init__(
        self, build: NetworkBuilder, domain: Domain, size: Size, *, increment: bool = False
    ) -> None:
        super().__init__()
        self.domain, self.size, self.increment = domain, size, increment
        self.outputs = len(domain.channels)
        fields, ones = self.outputs + len(domain.constants), [1] * len(domain.grid)
        self.register_buffer("mean", torch.zeros(fields, *ones))
        self.register_buffer("scale", torch.ones(fields, *ones))
        self.register_buffer("output_scale", torch.ones(self.outputs, *ones))
        # Between walls the dynamics depend on the place, which a spectral layer cannot see.
        mesh = torch.meshgrid(*(torch.linspace(-1, 1, n) for n in domain.grid), indexing="ij")
        bounded = [axis for axis, kind in enumerate(domain.boundary) if kind != "periodic"]
        self.register_buffer("positions", torch.stack(mesh)[bounded], persistent=False)
        shape = Shape(fields + len(bounded), self.outputs, domain.grid, domain.boundary)
        self.network = build(shape, size)

    def encode(self, states: Tensor) -> Tensor:
        """The network's input."""
        inputs = (states - self.mean) / self.scale
        if len(self.positions):
            inputs = torch.cat(
                [inputs, self.positions.expand(len(states), *self.positions.shape)], 1
            )
        return inputs

    def origin(self, states: Tensor) -> Tensor:
        """The next state's channels if the network gave zero."""
        return states[:, : self.outputs] if self.increment else self.mean[: self.outputs]

    def forward(self, states: Tensor) -> Tensor:
        """Take one step.

        Args:
            states: [batch, channel, *grid], in the data's units.

        Returns:
            The states one frame later, in the same shape.
        """
        output = self.network(self.encode(states))
        if output.shape != (wanted := (len(states), self.outputs, *self.domain.grid)):
            raise InputError(f"the network must give the shape {wanted}, not {tuple(output.shape)}")
        after = torch.addcmul(self.origin(states), output, self.output_scale)
        return torch.cat([after, states[:, self.outputs :]], 1) if self.domain.constants else after

    @torch.no_grad()
    def rollout(self, states: ArrayLike, steps: int) -> np.ndarray:
        """Apply the model again and again.

        Args:
            states: [sample, channel, *grid], in the data's units.
            steps: How many frames to predict.

        Returns:
            [sample, steps + 1, channel, *grid], which starts with ``states``.
        """
        starts = torch.tensor(np.ascontiguousarray(states), dtype=self.mean.dtype)
        if starts.shape[1:] != (wanted := (len(self.mean), *self.domain.grid)):
            raise InputError(
                f"states have the shape {tuple(starts.shape)}; this model takes [sample, "
                f"{', '.join(map(str, wanted))}]"
            )
        was_training = self.training
        self.eval()
        frames = starts.new_empty(len(starts), steps + 1, *wanted)
        frames[:, 0] = starts
        batch = max(1, ROLLOUT_POINTS // math.prod(self.domain.grid))
        for part in frames.split(batch):
            state = part[:, 0].to(self.mean.device)
            for step in range(1, steps + 1):
                part[:, step] = state = self(state)
        self.train(was_training)
        return frames.numpy()
