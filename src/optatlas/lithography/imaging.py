"""The simulator that optimisers use: batched torch in single precision, with its adjoint.

A mask enters as real moments, sums over its corners of ``sign * basis(y) basis(x)ᵀ``. The forward
maps are ordinary torch, so autograd works on them; the written adjoints are faster.
"""

from functools import lru_cache

import numpy as np
import scipy.fft
import torch
from torch import Tensor

from optatlas.lithography.optics import Kernels
from optatlas.lithography.simulator import edge_waves, interpolation

_OVERSAMPLING = 2.6  # samples per order; 4 has no aliasing, but the highest orders are faint


class Imager:
    """Maps moments (windows, 2R + 1, 2R + 1) to images (windows, 2, samples, samples).

    With ``pairs`` it keeps only that many pairs of the strongest kernels, and is a sketch.
    """

    def __init__(self, kernels: Kernels, device: str = "cpu", pairs: int | None = None) -> None:
        self.kernels, self.device = kernels, device
        radius, window = kernels.radius, kernels.window
        self.samples = scipy.fft.next_fast_len(int(_OVERSAMPLING * radius) + 1, real=True)
        orders = np.arange(1, radius + 1)
        self._rates = self.tensor(2 * np.pi * np.r_[0, orders, orders] / window)
        self._phases = self.tensor(np.repeat([0, np.pi / 2, 0], [1, radius, radius]))
        # The slope of each wave is a multiple of its partner, so it needs no further sines.
        turn = np.zeros((2 * radius + 1, 2 * radius + 1))
        turn[orders, radius + orders] = 2 * np.pi * orders / window
        turn = turn - turn.T
        turn[0, 0] = 1 / window
        self._turn = self.tensor(turn)

        steps = edge_waves(np.zeros(1), radius, window)[0]
        to_orders = np.zeros((self.samples, 2 * radius + 1), complex)
        to_orders[radius, 0] = -1
        for sign in (1, -1):
            rows = radius + sign * orders
            to_orders[rows, orders] = steps[rows]
            to_orders[rows, radius + orders] = -1j * sign * steps[rows]
        self._to_orders = self.tensor(to_orders)
        self._from_orders = self.tensor(to_orders.conj())

        pairs = pairs or (max(len(kernels.focus), len(kernels.defocus), 2) + 1) // 2
        stacks = np.stack([_paired(stack, pairs) for stack in (kernels.focus, kernels.defocus)])
        spare = self.samples - 2 * radius - 1
        stacks = np.pad(stacks, [(0, 0), (0, 0), (0, spare), (0, spare)])
        self._stacks, self._conjugates = self.tensor(stacks), self.tensor(2 * stacks.conj())
        self._read = self.reader(np.arange(window))

    def tensor(self, array: np.ndarray) -> Tensor:
        """An array on the device, in single precision."""
        kind = torch.complex64 if np.iscomplexobj(array) else torch.float32
        return torch.as_tensor(np.ascontiguousarray(array), dtype=kind, device=self.device)

    def reader(self, pixels: np.ndarray) -> Tensor:
        """(len(pixels), samples): the matrix that reads an image at those positions."""
        kernels = self.kernels
        return self.tensor(interpolation(pixels, self.samples, kernels.radius, kernels.window))

    def readers_at(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """Those matrices for the x and the y of integer pixels (windows, points, 2)."""
        rows = torch.embedding(self._read, points % self.kernels.window)
        return rows[..., 0, :], rows[..., 1, :]

    def at(self, images: Tensor, points: Tensor) -> Tensor:
        """One image a window, read at integer pixels (windows, points, 2)."""
        x, y = self.readers_at(points)
        return ((y @ images) * x).sum(-1)

    def basis(self, x: Tensor) -> Tensor:
        """(..., 2R + 1): x / window, then the cosines and sines of its harmonics."""
        waves = torch.addcmul(self._phases, x[..., None], self._rates).sin_()
        waves[..., 0] = x / self.kernels.window
        return waves

    def basis_slope(self, x: Tensor) -> Tensor:
        """The derivative of :meth:`basis`."""
        waves = self.basis(x)
        waves[..., 0] = 1
        return waves @ self._turn

    def slopes(self, x: Tensor, y: Tensor, pull: Tensor) -> Tensor:
        """From the bases of x and y, the derivative in x of ``basis(y) @ pull @ basis(x)``.

        It overwrites ``x``.
        """
        x[..., 0] = 1
        return x.mul_(y @ (pull @ self._turn.T)).sum(-1)

    def fields(self, moments: Tensor) -> Tensor:
        """(windows, 2, kernels, samples, samples) complex amplitudes, in focus and defocused."""
        orders = self._to_orders @ moments.to(torch.complex64) @ self._to_orders.T
        return torch.fft.ifft2(self._stacks * orders[:, None, None], norm="forward")

    @staticmethod
    def images(fields: Tensor) -> Tensor:
        """The intensities of those fields."""
        power = torch.view_as_real(fields).square().sum(2)
        return power[..., 0] + power[..., 1]

    def pull_back(self, fields: Tensor, gradient: Tensor) -> Tensor:
        """From a gradient in the images to the gradient in the moments. Overwrites ``fields``."""
        spectra = torch.fft.fft2(fields.mul_(gradient[:, :, None].to(fields.dtype)))
        orders = torch.view_as_real(spectra.mul_(self._conjugates)).flatten(1, 2).sum(1)
        return (self._from_orders.T @ torch.view_as_complex(orders) @ self._from_orders).real


@lru_cache(maxsize=4)
def imager_for(kernels: Kernels, device: str, pairs: int | None = None) -> Imager:
    """An imager that layouts of one process share."""
    return Imager(kernels, device, pairs)


def _paired(stack: np.ndarray, pairs: int) -> np.ndarray:
    """The strongest kernels that are real in space, packed two to a complex one.

    A mask is real, so a kernel's real and imaginary parts image independently, and two real
    kernels can share one transform. In focus that halves the work and loses nothing.
    """
    mirrored = stack[:, ::-1, ::-1].conj()
    real = np.concatenate([stack + mirrored, (stack - mirrored) / 1j]) / 2
    rows = real.reshape(len(real), -1)
    mixes = np.linalg.eigh((rows @ rows.conj().T).real)[1][:, ::-1][:, : 2 * pairs]
    strongest = np.zeros((2 * pairs, *stack.shape[1:]), complex)
    strongest[: mixes.shape[1]] = np.tensordot(mixes.T, real, 1)
    return strongest[0::2] + 1j * strongest[1::2]
