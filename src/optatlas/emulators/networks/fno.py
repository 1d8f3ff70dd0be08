"""The Fourier neural operator."""

import math

import torch
from torch import Tensor, nn

from optatlas.emulators.networks.layers import Conv, Shape, lifted, same_modes
from optatlas.emulators.settings import Size


def fno(shape: Shape, size: Size) -> nn.Module:
    """``depth`` (4) blocks of ``width`` (18) channels that mix the lowest ``modes`` (12)."""
    width, modes = size.width or 18, size.modes or 12
    network = lifted(shape, width, [_Block(shape, width, modes) for _ in range(size.depth or 4)])
    vars(network)["any_grid"] = True
    return network


class _Block(nn.Module):
    """GELU(spectral convolution + pointwise convolution)."""

    kept: Tensor

    def __init__(self, shape: Shape, width: int, modes: int) -> None:
        super().__init__()
        *full, last = shape.grid
        waves = [torch.fft.fftfreq(n, 1 / n).round().abs() for n in full]
        waves.append(torch.arange(last // 2 + 1.0))
        low = torch.stack(torch.meshgrid(*waves, indexing="ij")).amax(0) < modes
        self.grid = shape.grid
        self.register_buffer("kept", low.flatten().nonzero()[:, 0], persistent=False)
        self.weight = nn.Parameter(torch.randn(len(self.kept), width, width, 2) / width**2)
        self.pointwise = Conv(shape, width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        axes = tuple(range(2, x.ndim))
        spectrum = torch.fft.rfftn(x, dim=axes)
        kept = self.kept
        if x.shape[2:] != self.grid:
            kept = same_modes(self.grid, x.shape[2:]).to(x.device)[kept]
        low = spectrum.flatten(2).index_select(2, kept).permute(2, 0, 1).contiguous()
        low = torch.bmm(low, torch.view_as_complex(self.weight)).permute(1, 2, 0)
        mixed = spectrum.new_zeros(*x.shape[:2], math.prod(spectrum.shape[2:]))
        mixed = mixed.index_copy(2, kept, low).view(spectrum.shape)
        return nn.functional.gelu(torch.fft.irfftn(mixed, x.shape[2:], axes) + self.pointwise(x))
