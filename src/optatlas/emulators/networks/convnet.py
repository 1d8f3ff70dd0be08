"""A plain stack of convolutions."""

from torch import nn

from optatlas.emulators.networks.layers import Conv, Shape
from optatlas.emulators.settings import Size


def convnet(shape: Shape, size: Size) -> nn.Module:
    """``depth`` (10) hidden ReLU layers of ``width`` (34) channels, then a linear convolution."""
    width, depth = size.width or 34, size.depth or 10
    layers: list[nn.Module] = []
    for inputs in [shape.inputs, *[width] * (depth - 1)]:
        layers += [Conv(shape, inputs, width), nn.ReLU()]
    return nn.Sequential(*layers, Conv(shape, width, shape.outputs))
