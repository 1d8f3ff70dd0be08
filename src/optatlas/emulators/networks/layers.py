"""What the networks share: their signature, and convolutions that respect each boundary."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor, nn

from optatlas.emulators.settings import Boundary, Size


@dataclass(frozen=True)
class Shape:
    """A network maps [batch, inputs, *grid] to [batch, outputs, *grid]."""

    inputs: int
    """The channels that go in."""
    outputs: int
    """The channels that come out."""
    grid: tuple[int, ...]
    """The points along each axis."""
    boundary: tuple[Boundary, ...]
    """The kind of boundary of each axis."""


class NetworkBuilder(Protocol):
    """A method of this study.

    The module is trained by gradient descent, unless it has a method ``fit(pairs)``. That is
    called once instead, with an iterable of (inputs, targets) batches. A module with a true
    attribute ``corrects_equation`` learns what the data's equation leaves over, and one with
    ``any_grid`` may be given finer grids.
    """

    def __call__(self, shape: Shape, size: Size) -> nn.Module:
        """Build an untrained network.

        Args:
            shape: The channels, the grid and its boundaries.
            size: The size that was asked for. What it leaves open is the builder's choice.

        Returns:
            A module from [batch, inputs, *grid] to [batch, outputs, *grid].
        """
        ...


def pad(x: Tensor, reach: int, boundary: tuple[Boundary, ...]) -> Tensor:
    """Add ``reach`` points at both ends of each axis: wrapped, zero (wall) or repeated (open)."""
    for axis, kind in enumerate(boundary, 2):
        points = x.shape[axis]
        if kind == "wall":
            x = nn.functional.pad(x, [0, 0] * (x.ndim - axis - 1) + [reach, reach])
        elif kind == "periodic" and reach <= points:
            # Faster than F.pad's circular mode, forward and backward.
            x = torch.cat([x.narrow(axis, -reach, reach), x, x.narrow(axis, 0, reach)], axis)
        else:
            index = torch.arange(-reach, points + reach, device=x.device)
            x = x.index_select(
                axis, index.clamp(0, points - 1) if kind == "open" else index % points
            )
    return x


def same_modes(grid: tuple[int, ...], finer: tuple[int, ...]) -> Tensor:
    """Where each mode of a real FFT on ``grid`` lies in the flattened FFT on ``finer``."""
    places = torch.zeros((), dtype=torch.long)
    for points, more in zip(grid[:-1], finer, strict=False):
        places = (
            places[..., None] * more + torch.fft.fftfreq(points, 1 / points).round().long() % more
        )
    return (places[..., None] * (finer[-1] // 2 + 1) + torch.arange(grid[-1] // 2 + 1)).flatten()


class Conv(nn.Module):
    """A convolution in one to three dimensions that keeps the grid, or thins it by ``stride``."""

    def __init__(
        self,
        shape: Shape,
        inputs: int,
        outputs: int,
        kernel: int = 3,
        *,
        dilation: int = 1,
        stride: int = 1,
    ) -> None:
        super().__init__()
        kind = (nn.Conv1d, nn.Conv2d, nn.Conv3d)[len(shape.grid) - 1]
        self.conv = kind(inputs, outputs, kernel, stride=stride, dilation=dilation)
        self.reach, self.boundary = dilation * (kernel // 2), shape.boundary

    def forward(self, x: Tensor) -> Tensor:
        """Pad, then convolve."""
        return self.conv(pad(x, self.reach, self.boundary) if self.reach else x)


def lifted(shape: Shape, width: int, blocks: list[nn.Module]) -> nn.Module:
    """Blocks between a pointwise lift to ``width`` channels and a pointwise projection."""
    return nn.Sequential(
        Conv(shape, shape.inputs, width, 1), *blocks, Conv(shape, width, shape.outputs, 1)
    )


class Residual(nn.Sequential):
    """``x + layers(x)``."""

    def forward(self, input: Tensor) -> Tensor:
        """Add the layers' output to their input."""
        return input + super().forward(input)
