"""A residual network whose dilated convolutions see far."""

from torch import nn

from optatlas.emulators.networks.layers import Conv, Residual, Shape, lifted
from optatlas.emulators.settings import Size

DILATIONS = (1, 2, 4, 2, 1)


def dilated_resnet(shape: Shape, size: Size) -> nn.Module:
    """``depth`` (2) residual blocks of five (norm, conv, ReLU) with ``width`` (32) channels."""
    width = size.width or 32

    def block() -> nn.Module:
        layers: list[nn.Module] = []
        for dilation in DILATIONS:
            layers += [nn.GroupNorm(1, width), Conv(shape, width, width, dilation=dilation)]
            layers += [nn.ReLU()]
        return Residual(*layers)

    return lifted(shape, width, [block() for _ in range(size.depth or 2)])
