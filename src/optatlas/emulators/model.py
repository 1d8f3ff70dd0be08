"""A network with its normalisation: a time stepper in the data's own units."""

import copy
import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from optatlas.core.errors import InputError
from optatlas.emulators.equations.stepping import Stepper
from optatlas.emulators.equations.terms import Equation
from optatlas.emulators.invariants import Invariants, mean_weights
from optatlas.emulators.networks.layers import NetworkBuilder, Shape
from optatlas.emulators.settings import Domain, Size

ROLLOUT_POINTS = 1 << 16
# An equation prepares its steps for each value of the parameters, and keeps only so many.
EQUATIONS_AT_ONCE = 8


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
        equation: The equation whose step the network corrects, if there is one.
        invariants: The walls and means that every step keeps.
    """

    mean: Tensor
    scale: Tensor
    output_scale: Tensor
    positions: Tensor
    held: Tensor
    preset: Tensor
    weights: Tensor
    shares: Tensor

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
        bounded = sum(kind != "periodic" for kind in domain.boundary)
        shape = Shape(fields + bounded, self.outputs, domain.grid, domain.boundary)
        self.network, self._trained_on = build(shape, size), domain
        self.follow(None, Invariants())

    def follow(self, equation: Equation | None, invariants: Invariants) -> None:
        """Set the physics of every later step.

        Args:
            equation: The equation whose step the network corrects, or None.
            invariants: The walls and means to keep.
        """
        self.equation, self.invariants, domain = equation, invariants, self.domain
        self._stepper = None
        if equation is not None:
            self._stepper = Stepper(equation, self._trained_on, invariants.walls, domain.grid)
        # Between walls the dynamics depend on the place, which a spectral layer cannot see.
        mesh = torch.meshgrid(*(torch.linspace(-1, 1, n) for n in domain.grid), indexing="ij")
        bounded = [axis for axis, kind in enumerate(domain.boundary) if kind != "periodic"]
        shape = (self.outputs, *domain.grid) if invariants.walls or invariants.means else (0,)
        held, preset = torch.zeros(shape, dtype=torch.bool), torch.full(shape, torch.nan)
        for wall in invariants.walls:
            held[wall.place] = True
            if wall.value is not None:
                preset[wall.place] = wall.value
        weights, shares = torch.zeros(2, *shape)
        for channel, rule in invariants.means:
            weights[channel] = torch.from_numpy(mean_weights(domain, rule))
            shares[channel] = ~held[channel] / weights[channel][~held[channel]].sum()
        buffers = {"held": held, "preset": preset, "weights": weights, "shares": shares}
        for name, value in (buffers | {"positions": torch.stack(mesh)[bounded]}).items():
            kind = self.mean.dtype if value.is_floating_point() else value.dtype
            self.register_buffer(name, value.to(self.mean.device, kind), persistent=False)

    def runs_on(self, grid: Sequence[int]) -> bool:
        """Tell whether the model takes a grid: its own, or if it is spectral a finer one.

        Args:
            grid: The points along each axis.

        Returns:
            Whether :meth:`rollout` takes states on it.
        """
        own = self._trained_on.grid
        finer = len(grid) == len(own) and all(n >= m for n, m in zip(grid, own, strict=True))
        return tuple(grid) == own or (finer and getattr(self.network, "any_grid", False))

    def _on(self, grid: tuple[int, ...]) -> "Emulator":
        other = copy.deepcopy(self)
        other.domain = self.domain.replace(grid=grid, spacing=None)
        other.follow(self.equation, self.invariants)
        return other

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
        if self._stepper is not None:
            start = self._with_walls(states[:, : self.outputs], states)
            start = torch.cat([start, states[:, self.outputs :]], 1)
            return torch.from_numpy(self._stepper(start.detach().cpu().numpy())).to(states)
        return states[:, : self.outputs] if self.increment else self.mean[: self.outputs]

    def _with_walls(self, channels: Tensor, states: Tensor) -> Tensor:
        if not self.invariants.walls:
            return channels
        fixed = torch.where(self.preset.isnan(), states[:, : self.outputs], self.preset)
        return torch.where(self.held, fixed, channels)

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
        after = self._with_walls(after, states)
        if self.invariants.means:
            lost = (states[:, : self.outputs] - after) * self.weights
            after = after + lost.sum(tuple(range(2, lost.ndim)), keepdim=True) * self.shares
        return torch.cat([after, states[:, self.outputs :]], 1) if self.domain.constants else after

    @torch.no_grad()
    def rollout(self, states: ArrayLike, steps: int) -> np.ndarray:
        """Apply the model again and again.

        Args:
            states: [sample, channel, *grid], in the data's units. A spectral model also takes
                a finer grid over the same region.
            steps: How many frames to predict.

        Returns:
            [sample, steps + 1, channel, *grid], which starts with ``states``.
        """
        starts = torch.tensor(np.ascontiguousarray(states), dtype=self.mean.dtype)
        if (grid := tuple(starts.shape[2:])) != self.domain.grid and self.runs_on(grid):
            return self._on(grid).rollout(states, steps)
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
        if self._stepper is not None and self._stepper.parameters:
            batch = min(batch, EQUATIONS_AT_ONCE)
        for part in frames.split(batch):
            state = part[:, 0].to(self.mean.device)
            for step in range(1, steps + 1):
                part[:, step] = state = self(state)
        self.train(was_training)
        return frames.numpy()
