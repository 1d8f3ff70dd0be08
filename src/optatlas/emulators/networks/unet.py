"""A UNet for grids of any size."""

import torch
from torch import Tensor, nn

from optatlas.emulators.networks.layers import Conv, Shape
from optatlas.emulators.settings import Size


def unet(shape: Shape, size: Size) -> nn.Module:
    """``width`` (12) channels on the full grid, doubled on each of ``depth`` (2) coarser ones."""
    width = size.width or 12
    return nn.Sequential(
        _stage(shape, shape.inputs, width),
        _Level(shape, width, size.depth or 2),
        Conv(shape, width, shape.outputs, 1),
    )


def _stage(shape: Shape, inputs: int, width: int) -> nn.Module:
    layers: list[nn.Module] = []
    for channels in (inputs, width):
        layers += [Conv(shape, channels, width), nn.GroupNorm(1, width), nn.ReLU()]
    return nn.Sequential(*layers)


class _Level(nn.Module):
    """Down to half the resolution, through the levels below, and up again beside the skip."""

    def __init__(self, shape: Shape, width: int, levels: int) -> None:
        super().__init__()
        self.down = nn.Sequential(
            Conv(shape, width, width, stride=2),
            _stage(shape, width, 2 * width),
            _Level(shape, 2 * width, levels - 1) if levels > 1 else nn.Identity(),
        )
        self.up = Conv(shape, 2 * width, width)
        self.merge = _stage(shape, 2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        coarse = self.down(x)
        # A transposed convolution, written as zeros between the points and a convolution:
        # so it keeps the boundary's padding, and fits odd grids.
        spread = coarse.new_zeros(*coarse.shape[:2], *x.shape[2:])
        spread[(..., *[slice(None, None, 2)] * (x.ndim - 2))] = coarse
        return self.merge(torch.cat([x, self.up(spread)], 1))
