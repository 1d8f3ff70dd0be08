"""Trajectories of four known equations, to measure how well they are found.

They come from another scheme than the emulator's, on a grid twice as fine.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import fft

from optatlas.emulators.problems import fourier_states
from optatlas.emulators.settings import Domain


@dataclass(frozen=True)
class Known:
    """u_t = linear(k) u + outer(k) product(u), on a periodic grid."""

    grid: tuple[int, ...]
    length: float
    dt: float
    substeps: int
    linear: Callable[[np.ndarray], np.ndarray]
    product: Callable[[np.ndarray], np.ndarray]
    outer: Callable[[np.ndarray], np.ndarray] = np.ones_like
    channels: tuple[str, ...] = ("u",)
    """Two channels are the real and imaginary parts of u."""


KNOWN = {
    "Allen-Cahn": Known((128,), 2.0, 0.01, 2, lambda k: 2 - 0.002 * k**2, lambda u: -2 * u**3),
    "KdV": Known(
        (128,), 20.0, 0.02, 30, lambda k: 1j * k**3, lambda u: -3 * u**2, lambda k: 1j * k
    ),
    "Schrödinger": Known(
        (128,),
        10.0,
        0.02,
        4,
        lambda k: -0.5j * k**2,
        lambda u: 1j * np.abs(u) ** 2 * u,
        channels=("Re u", "Im u"),
    ),
    "reaction-diffusion": Known(
        (32, 32),
        10.0,
        0.05,
        2,
        lambda k: 1 - 0.1 * k**2,
        lambda u: -(1 + 1j) * np.abs(u) ** 2 * u,
        channels=("u", "v"),
    ),
}


def simulate(
    name: str, seed: int, *, count: int = 1, steps: int = 100, noise: float = 0.0
) -> tuple[np.ndarray, Domain]:
    """Trajectories [sample, time, channel, *grid] of one of ``KNOWN``, and their domain.

    ``noise`` is the deviation of Gaussian noise on every value, as a share of the data's.
    """
    known, rng = KNOWN[name], np.random.default_rng(seed)
    fine, channels = tuple(2 * n for n in known.grid), len(known.channels)
    waves = np.meshgrid(
        *(2 * np.pi * fft.fftfreq(n, known.length / n) for n in fine), indexing="ij"
    )
    k = waves[0] if len(fine) == 1 else np.linalg.norm(waves, axis=0)
    h, outer = known.dt / known.substeps, known.outer(k) * (np.abs(k) < 2 / 3 * np.abs(waves).max())
    half = np.exp(h / 2 * known.linear(k))

    def change(spectrum: np.ndarray) -> np.ndarray:
        u = fft.ifftn(spectrum, fine)
        return h * outer * fft.fftn(known.product(u if channels > 1 else u.real), fine)

    first = fourier_states(count, rng, grid=fine, modes=3, channels=channels, offset=0.5)
    frames = [first[:, 0] + 1j * first[:, 1:].sum(1)]
    u = fft.fftn(frames[0], fine)
    for _ in range(steps):
        for _ in range(known.substeps):  # RK4 with an integrating factor
            a = change(u)
            b = change(half * (u + a / 2))
            c = change(half * u + b / 2)
            d = change(half * (half * u + c))
            u = half**2 * (u + a / 6) + half * (b + c) / 3 + d / 6
        frames.append(fft.ifftn(u, fine))
    values = np.stack(frames, 1)[(slice(None),) * 2 + (slice(None, None, 2),) * len(fine)]
    data = np.stack([values.real, values.imag][:channels], 2)
    data += noise * data.std() * rng.standard_normal(data.shape)
    spacing = [known.length / n for n in known.grid]
    domain = Domain.periodic(known.grid, channels=known.channels, dt=known.dt, spacing=spacing)
    return data.astype(np.float32), domain
