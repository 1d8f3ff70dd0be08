"""Pseudo-spectral solvers of û_t = Lû + N(û) by exponential time differencing (ETDRK)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, addcmul

from optatlas.core.errors import InputError

CONTOUR_POINTS = 16


class Grid:
    """A periodic square in float64, without its end points.

    Args:
        points: The points along each axis.
        length: The side of the square.
        dimensions: The number of axes.
        device: Where to compute, such as ``cpu`` or ``cuda``.

    Attributes:
        derivatives: iκ along each axis, shaped like a real FFT.
        mask: The modes that the two-thirds rule keeps.
    """

    def __init__(
        self, points: int, length: float, dimensions: int = 1, device: str = "cpu"
    ) -> None:
        self.shape, self.length, self.device = (points,) * dimensions, length, device
        full = np.fft.fftfreq(points, 1 / points).round()
        waves = np.meshgrid(*[full] * (dimensions - 1), np.arange(points // 2 + 1), indexing="ij")
        modes = torch.tensor(np.array(waves, float), device=device)
        self.derivatives = 2j * math.pi / length * modes
        self.laplacian = self.derivatives.square().sum(0)
        self.mask = (3 * (modes.abs() + 1) <= 2 * (points // 2)).all(0).to(torch.complex128)
        axes = tuple(range(-dimensions, 0))
        self.forward: Callable[[Tensor], Tensor] = partial(torch.fft.rfftn, dim=axes)
        self.inverse: Callable[[Tensor], Tensor] = partial(torch.fft.irfftn, s=self.shape, dim=axes)


@dataclass(frozen=True)
class SpectralEquation:
    """``nonlinear`` is given de-aliased spectra [sample, channel, ...]. Its result is multiplied
    by ``factor``, which the solver folds into its coefficients together with the mask."""

    grid: Grid
    """Where the equation lives."""
    linear: Tensor
    """The linear operator's value at each mode of a real FFT."""
    nonlinear: Callable[[Tensor], Tensor]
    """The rest of the time derivative, from a spectrum to a spectrum."""
    factor: Tensor | float = 1.0
    """A number, or one for each mode."""


def _convection(grid: Grid, linear: Tensor) -> SpectralEquation:
    """N = −½∂ₓ(u²), which equals −u∂ₓu on the modes that are kept."""
    return SpectralEquation(
        grid, linear, lambda u: grid.forward(grid.inverse(u).square_()), -grid.derivatives[0] / 2
    )


def burgers(grid: Grid, viscosity: float) -> SpectralEquation:
    """u_t = νΔu − (u·∇)u, with one channel for each of one or two axes."""
    if len(grid.shape) == 1:
        return _convection(grid, viscosity * grid.laplacian)
    dx, dy = grid.derivatives

    def nonlinear(spectrum: Tensor) -> Tensor:
        # (u·∇)u = ∇|u|²/2 + ω(−v, u) takes six transforms, not eight.
        u, v = grid.inverse(spectrum).unbind(1)
        curl = grid.inverse(addcmul(dx * spectrum[:, 1], dy, spectrum[:, 0], value=-1))
        energy = grid.forward(addcmul(u * u, v, v))[:, None]
        turning = grid.forward(torch.stack([curl * v, (curl * u).neg_()], 1))
        return turning.addcmul_(grid.derivatives, energy, value=-0.5)

    return SpectralEquation(grid, viscosity * grid.laplacian, nonlinear)


def kuramoto_sivashinsky(grid: Grid) -> SpectralEquation:
    """u_t = −u_xx − u_xxxx − u u_x, in 1-D."""
    return _convection(grid, -grid.laplacian - grid.laplacian.square())


def korteweg_de_vries(grid: Grid, dispersion: float = 1.0) -> SpectralEquation:
    """u_t = −dispersion u_xxx − u u_x, in 1-D."""
    return _convection(grid, -dispersion * grid.derivatives[0] * grid.laplacian)


def kolmogorov_forcing(points: int, wave: int = 4) -> np.ndarray:
    """The vorticity source −k cos ky on [0, 2π)², with y the last axis."""
    return np.tile(-wave * np.cos(2 * np.pi * wave * np.arange(points) / points), (points, 1))


def kolmogorov(grid: Grid, viscosity: float, drag: float = 0.1, wave: int = 4) -> SpectralEquation:
    """Forced 2-D Navier-Stokes for the vorticity ω = Δψ, with (u, v) = (∂_yψ, −∂ₓψ)."""
    dx, dy = grid.derivatives
    velocity = torch.stack([dy, -dx]) / torch.where(grid.laplacian == 0, 1.0, grid.laplacian)
    source = torch.tensor(kolmogorov_forcing(grid.shape[0], wave), device=grid.device)
    forcing, normal, shear = grid.forward(source), dx * dy, dx * dx - dy * dy

    def nonlinear(vorticity: Tensor) -> Tensor:
        # −u·∇ω = ∂ₓ∂_y(v² − u²) + (∂ₓ² − ∂_y²)(uv) takes four transforms, not five.
        u, v = grid.inverse(velocity * vorticity).split(1, dim=1)
        change = addcmul(forcing, normal, grid.forward((v * v).addcmul_(u, u, value=-1)))
        return change.addcmul_(shear, grid.forward(u * v))

    return SpectralEquation(grid, viscosity * grid.laplacian - drag, nonlinear)


class ETDRK:
    """Exponential time differencing with Runge-Kutta stages, on a periodic grid.

    Args:
        equation: The linear and nonlinear parts, and the grid.
        dt: The time between frames.
        order: 1, 2 or 4.
        substeps: Steps between frames.
    """

    def __init__(
        self, equation: SpectralEquation, dt: float, order: int = 4, substeps: int = 1
    ) -> None:
        if order not in (1, 2, 4):
            raise InputError(f"ETDRK has the orders 1, 2 and 4, not {order}")
        self.equation, self.order, self.substeps = equation, order, substeps
        h, mask = dt / substeps, equation.grid.mask
        centre = h * equation.linear
        self._whole, self._half = centre.exp(), (centre / 2).exp() * mask
        # Means over a circle avoid cancellation near z = 0. They stay complex: their real
        # parts alone would lose the order wherever L is dispersive.
        turns = (torch.arange(CONTOUR_POINTS).to(centre) + 0.5) / CONTOUR_POINTS
        z = centre[..., None] + (2j * math.pi * turns).exp()
        e = z.exp()
        formulas = [(e - 1) / z, (e - 1 - z) / z**2]
        if order == 4:
            formulas = [
                ((z / 2).exp() - 1) / z,
                (-4 - z + e * (4 - 3 * z + z**2)) / z**3,
                2 * (2 + z + e * (z - 2)) / z**3,
                (-4 - 3 * z - z**2 + e * (4 - z)) / z**3,
            ]
        self._weights = [h * formula.mean(-1) * mask * equation.factor for formula in formulas]

    def step(self, u: Tensor) -> Tensor:
        """Advance a spectrum by one substep."""
        nonlinear, mask = self.equation.nonlinear, self.equation.grid.mask
        first = nonlinear(u * mask)
        if self.order < 4:
            a = (self._whole * u).addcmul_(self._weights[0], first)
            return (
                a if self.order == 1 else a.addcmul_(self._weights[1], nonlinear(a * mask) - first)
            )
        q, f1, f2, f3 = self._weights
        half = self._half * u  # masked, and so are the stages
        a = addcmul(half, q, first)
        second = nonlinear(a)
        third = nonlinear(half.addcmul_(q, second))
        fourth = nonlinear(
            a.mul_(self._half).addcmul_(q, torch.sub(first, third, alpha=2), value=-1)
        )
        after = (self._whole * u).addcmul_(f1, first).addcmul_(f2, second.add_(third))
        return after.addcmul_(f3, fourth)

    @torch.inference_mode()
    def rollout(self, states: ArrayLike, steps: int) -> np.ndarray:
        """Solve from some states.

        Args:
            states: [sample, channel, *grid].
            steps: How many frames to compute.

        Returns:
            [sample, steps + 1, channel, *grid] in float64, which starts with ``states``.
        """
        grid = self.equation.grid
        first = torch.tensor(np.ascontiguousarray(states), dtype=torch.float64, device=grid.device)
        if first.shape[2:] != grid.shape:
            raise InputError(
                f"states have the shape {tuple(first.shape)}, not [sample, channel, *{grid.shape}]"
            )
        frames = first.new_empty(len(first), steps + 1, *first.shape[1:])
        frames[:, 0], spectrum = first, grid.forward(first)
        for frame in range(1, steps + 1):
            for _ in range(self.substeps):
                spectrum = self.step(spectrum)
            frames[:, frame] = grid.inverse(spectrum)
        return frames.cpu().numpy()
