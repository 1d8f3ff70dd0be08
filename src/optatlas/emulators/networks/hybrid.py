"""The equation that sparse regression finds, and a network for what it leaves over."""

from torch import nn

from optatlas.emulators.networks.fno import fno
from optatlas.emulators.networks.layers import Shape
from optatlas.emulators.networks.resnet import resnet
from optatlas.emulators.settings import Size


def hybrid(shape: Shape, size: Size) -> nn.Module:
    """An FNO, or between walls a ResNet, of ``width`` (24) and ``depth`` (3), at first zero."""
    periodic = set(shape.boundary) == {"periodic"}
    size = size.replace(width=size.width or 24, depth=size.depth or 3)
    network = (fno if periodic else resnet)(shape, size)
    for parameter in list(network.children())[-1].parameters():
        nn.init.zeros_(parameter)
    vars(network)["corrects_equation"] = True
    return network
