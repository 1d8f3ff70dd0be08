"""The equation that sparse regression finds, with no network."""

from torch import Tensor, nn

from optatlas.emulators.networks.layers import Shape
from optatlas.emulators.settings import Size


def equation(shape: Shape, size: Size) -> nn.Module:
    """Terms of up to ``degree`` (3) factors. The module itself adds nothing to their step."""
    return _Nothing(shape.outputs)


class _Nothing(nn.Module):
    corrects_equation = any_grid = True

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.outputs = outputs

    def forward(self, x: Tensor) -> Tensor:
        return x.new_zeros(len(x), self.outputs, *x.shape[2:])
