"""A residual network of convolutions."""

from torch import nn

from optatlas.emulators.networks.layers import Conv, Residual, Shape, lifted
from optatlas.emulators.settings import Size


def resnet(shape: Shape, size: Size) -> nn.Module:
    """``depth`` (8) blocks relu(x + conv(relu(conv x))) of ``width`` (26) channels."""
    width = size.width or 26
    blocks: list[nn.Module] = []
    for _ in range(size.depth or 8):
        blocks += [Residual(Conv(shape, width, width), nn.ReLU(), Conv(shape, width, width))]
        blocks += [nn.ReLU()]
    return lifted(shape, width, blocks)
