"""The paper's finite-difference solvers on periodic grids, in grid units.

Each maps states [sample, channel, *grid] to trajectories [sample, steps + 1, channel, *grid].
"""

from typing import Literal

import numpy as np
from scipy.linalg import solve_banded

from optatlas.emulators.theory import Advection

AdvectionScheme = Literal["exact", "explicit", "implicit", "lax_wendroff"]


def advect(
    states: np.ndarray, steps: int, gamma: float, scheme: AdvectionScheme, substeps: int = 1
) -> np.ndarray:
    """Advection along each axis in turn, with γ₁ = −cΔt/Δx < 0: one multiplication a mode."""
    grid, axes = states.shape[2:], tuple(range(2, states.ndim))
    modes = np.meshgrid(*map(np.fft.fftfreq, grid[:-1]), np.fft.rfftfreq(grid[-1]), indexing="ij")
    equation = Advection(gamma / substeps)
    factor = np.prod([equation.multiplier(scheme, phi) for phi in modes], axis=0) ** substeps
    spectrum, frames = np.fft.rfftn(states, axes=axes), [states]
    for _ in range(steps):
        spectrum = spectrum * factor
        frames.append(np.fft.irfftn(spectrum, grid, axes))
    return np.stack(frames, 1)


def picard_burgers(
    states: np.ndarray,
    steps: int,
    iterations: int,
    *,
    tolerance: float = 0.0,
    gamma: float = 0.2,
    delta: float = 8.0,
) -> np.ndarray:
    """Implicit upwind Burgers in 1-D, with each step's nonlinearity resolved by Picard iteration.

    Args:
        states: The first frame.
        steps: Time steps.
        iterations: The most iterations in a step.
        tolerance: A step ends once no sample's iterate moves further than this.
        gamma: γ₂ = 2νΔt/Δx².
        delta: Δt/Δx.
    """
    frames = [np.asarray(states, float)]
    for _ in range(steps):
        w = frames[-1]
        for _ in range(iterations):
            lower = -gamma / 2 - delta * np.maximum((w + np.roll(w, 1, -1)) / 2, 0)
            upper = -gamma / 2 + delta * np.minimum((w + np.roll(w, -1, -1)) / 2, 0)
            previous, w = w, solve_cyclic(lower, 1 - lower - upper, upper, frames[-1])
            if np.linalg.norm(w - previous, axis=-1).max() < tolerance:
                break
        frames.append(w)
    return np.stack(frames, 1)


def solve_cyclic(
    lower: np.ndarray, diagonal: np.ndarray, upper: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """Solve lower_j v_(j−1) + diagonal_j v_j + upper_j v_(j+1) = right_j round the last axis.

    The corners are a correction of rank one (Sherman-Morrison), and without them the whole
    batch is one tridiagonal system. The diagonal must dominate.
    """
    shift = -diagonal[..., 0]
    weight = lower[..., 0] / shift
    bands, column = np.zeros((3, *right.shape)), np.zeros(right.shape)
    bands[0, ..., 1:], bands[1], bands[2, ..., :-1] = upper[..., :-1], diagonal, lower[..., 1:]
    bands[1, ..., 0] -= shift
    bands[1, ..., -1] -= upper[..., -1] * weight
    column[..., 0], column[..., -1] = shift, upper[..., -1]
    both = solve_banded((1, 1), bands.reshape(3, -1), np.stack([right.ravel(), column.ravel()], 1))
    y, z = both.T.reshape(2, *right.shape)
    share = (y[..., 0] + weight * y[..., -1]) / (1 + z[..., 0] + weight * z[..., -1])
    return y - share[..., None] * z
