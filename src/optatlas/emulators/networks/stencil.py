"""A linear stencil, fitted by least squares."""

import itertools
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from optatlas.core.errors import InputError
from optatlas.emulators.networks.layers import Conv, Shape, pad
from optatlas.emulators.settings import Size

# Directions with less than this share of the largest variance hold only float32 rounding.
RANK_TOLERANCE = 1e-11
CHUNK = 1 << 15


def stencil(shape: Shape, size: Size) -> nn.Module:
    """One convolution of ``width`` (3) taps along each axis.

    Args:
        shape: The channels, the grid and its boundaries.
        size: Only its ``width`` is used, which must be odd.

    Returns:
        A module from [batch, inputs, *grid] to [batch, outputs, *grid].
    """
    taps = size.width or 3
    if taps % 2 == 0:
        raise InputError(f"the stencil's width must be odd, not {taps}")
    return _Stencil(shape, shape.inputs, shape.outputs, taps)


class _Stencil(Conv):
    def fit(self, pairs: Iterable[tuple[Tensor, Tensor]]) -> None:
        """Take the least-squares solution of least norm."""
        gram = cross = torch.zeros((), dtype=torch.float64)
        for inputs, targets in pairs:
            columns = self._features(inputs), targets.transpose(0, 1).flatten(1)
            for features, wanted in zip(*(part.split(CHUNK, 1) for part in columns), strict=True):
                features = features.double()
                gram = gram + features @ features.T
                cross = cross + wanted.double() @ features.T
        solution = cross @ torch.linalg.pinv(gram, rtol=RANK_TOLERANCE, hermitian=True)
        weight = solution[:, :-1].reshape(self.conv.weight.shape)
        self.conv.load_state_dict({"weight": weight, "bias": solution[:, -1]})

    def _features(self, x: Tensor) -> Tensor:
        """[channel and tap, then a row of ones; sample and point]."""
        padded = pad(x, self.reach, self.boundary).transpose(0, 1)
        shifts = [[slice(i, i + n) for i in range(2 * self.reach + 1)] for n in x.shape[2:]]
        windows = itertools.product([slice(None)], [slice(None)], *shifts)
        taps = [padded[window].flatten(1) for window in windows]
        rows = torch.stack(taps, 1).flatten(0, 1)
        return torch.cat([rows, torch.ones_like(rows[:1])])
