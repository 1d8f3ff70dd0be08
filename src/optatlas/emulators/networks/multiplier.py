"""A linear map for each Fourier mode, fitted by least squares."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from optatlas.emulators.networks.layers import Shape, same_modes
from optatlas.emulators.settings import Size

# Modes with less than this share of the largest variance hold only float32 rounding.
RANK_TOLERANCE = 1e-11


def multiplier(shape: Shape, size: Size) -> nn.Module:
    """Exact for a linear periodic equation with constant coefficients. It has no size."""
    return _Multiplier(shape)


class _Multiplier(nn.Module):
    any_grid = True

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        *full, last = shape.grid
        self.grid, self.axes = shape.grid, tuple(range(2, 2 + len(shape.grid)))
        self.weight = nn.Parameter(
            torch.zeros(*full, last // 2 + 1, shape.outputs, shape.inputs + 1, 2)
        )

    def _spectrum(self, x: Tensor) -> Tensor:
        """With a constant channel, which gives the mean an offset."""
        return torch.fft.rfftn(torch.cat([x, torch.ones_like(x[:, :1])], 1), dim=self.axes)

    def forward(self, x: Tensor) -> Tensor:
        weight, spectrum = torch.view_as_complex(self.weight), self._spectrum(x)
        if x.shape[2:] != self.grid:
            known, modes = weight.flatten(0, -3), same_modes(self.grid, x.shape[2:]).to(x.device)
            weight = known.new_zeros(spectrum[0, 0].numel(), *known.shape[1:])
            weight = weight.index_copy(0, modes, known).unflatten(0, spectrum.shape[2:])
        mixed = torch.einsum("...oi,bi...->bo...", weight, spectrum)
        return torch.fft.irfftn(mixed, x.shape[2:], self.axes)

    def fit(self, pairs: Iterable[tuple[Tensor, Tensor]]) -> None:
        """Take the least-squares solution; a mode that the data lacks maps to zero."""
        gram = cross = torch.zeros((), dtype=torch.complex128)
        for inputs, targets in pairs:
            before = self._spectrum(inputs.double())
            after = torch.fft.rfftn(targets.double(), dim=self.axes)
            gram = gram + torch.einsum("bi...,bj...->...ij", before, before.conj())
            cross = cross + torch.einsum("bo...,bj...->...oj", after, before.conj())
        floor = RANK_TOLERANCE * float(gram.abs().max())
        solution = cross @ torch.linalg.pinv(gram, atol=floor, rtol=0.0, hermitian=True)
        self.load_state_dict({"weight": torch.view_as_real(solution)})
