"""Parallel-beam tomography: the Radon matrix, back-projection and a phantom.

The conventions are scikit-image's, but a sinogram here is [angles, detectors].
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from optatlas.core.errors import InputError

MAX_ENTRIES = 300_000_000
# Shepp and Logan's head with Toft's contrast: density, half-axes, centre, tilt in degrees.
_ELLIPSES = (
    (1.0, 0.69, 0.92, 0, 0, 0),
    (-0.8, 0.6624, 0.874, 0, -0.0184, 0),
    (-0.2, 0.11, 0.31, 0.22, 0, -18),
    (-0.2, 0.16, 0.41, -0.22, 0, 18),
    (0.1, 0.21, 0.25, 0, 0.35, 0),
    (0.1, 0.046, 0.046, 0, 0.1, 0),
    (0.1, 0.046, 0.046, 0, -0.1, 0),
    (0.1, 0.046, 0.023, -0.08, -0.605, 0),
    (0.1, 0.023, 0.023, 0, -0.606, 0),
    (0.1, 0.023, 0.046, 0.06, -0.605, 0),
)


@dataclass(frozen=True)
class Geometry:
    """A square image about the rotation axis, as wide as the detector, and 0 outside its circle."""

    size: int
    """The side of the image in pixels, and the number of detectors."""
    angles: np.ndarray
    """In radians."""
    shift: float = 0.0
    """How far the axis falls beyond detector size // 2."""

    @cached_property
    def circle(self) -> np.ndarray:
        """Which pixels are in the circle."""
        offsets = np.arange(self.size) - self.size // 2
        return offsets[:, None] ** 2 + offsets**2 <= (self.size // 2) ** 2

    @property
    def entries(self) -> int:
        """About how many numbers its stored matrix has."""
        return 2 * len(self.angles) * self.size**2

    def matrix(self, *, corners: bool = False) -> sparse.csr_array:
        """Row (angle, detector) sums bilinear samples along its ray, one pixel apart.

        With ``corners`` the pixels outside the circle count too.
        """
        n, offsets, inside = self.size, np.arange(self.size) - self.size // 2, self.circle
        if self.entries > MAX_ENTRIES:
            raise InputError(
                f"{len(self.angles):,} angles of {n:,} detectors need over {MAX_ENTRIES:,} "
                "matrix entries, the limit; raise binning"
            )
        numbers = np.full((n + 3, n + 3), -1, np.int32)  # a border stands for all that is outside
        numbers[1:-2, 1:-2] = np.where(inside | corners, np.arange(n * n).reshape(n, n), -1)
        across, blocks = offsets[:, None] - self.shift, []
        for cos, sin in zip(np.cos(self.angles), np.sin(self.angles), strict=True):
            row = (n // 2 + 1 - across * sin + offsets * cos).clip(0, n + 1)
            column = (n // 2 + 1 + across * cos + offsets * sin).clip(0, n + 1)
            top, left = row.astype(int), column.astype(int)
            down, right, corner = row - top, column - left, top * (n + 3) + left
            pixels = np.stack([numbers.take(corner + step) for step in (0, 1, n + 3, n + 4)], -1)
            weights = np.stack([a * b for a in (1 - down, down) for b in (1 - right, right)], -1)
            kept = (pixels >= 0) & (weights > 1e-14)
            ends = np.append(0, kept.sum((1, 2)).cumsum()).astype(np.int32)
            block = sparse.csr_array((weights[kept], pixels[kept], ends), shape=(n, n * n))
            blocks.append(block @ sparse.eye_array(n * n, format="csr"))  # merges with no sorting
        return sparse.vstack(blocks, format="csr")

    def back_project(self, sinogram: np.ndarray) -> np.ndarray:
        """Filtered back-projection with the ramp filter. Each angle counts by the arc it covers.

        Args:
            sinogram: [angles, detectors].

        Returns:
            The image, of ``size`` pixels a side.
        """
        from scipy import fft

        from optatlas.firstorder.inverse.ray_sums import smear  # reading a scan needs no numba

        margin = int(abs(self.shift)) + 3
        length = fft.next_fast_len(2 * (self.size + margin), real=True)
        lags = np.minimum(np.arange(length), length - np.arange(length))
        ramp = np.where(lags % 2, -1 / (np.pi * lags.clip(1)) ** 2, (lags == 0) / 4)
        filtered = fft.irfft(fft.rfft(sinogram, length) * fft.rfft(ramp).real, length)
        lines = filtered[:, np.arange(-margin, self.size + margin)] * self._arcs()[:, None]
        return smear(lines, self.size, self.angles, margin + self.size // 2 + self.shift, 1.0)

    def _arcs(self) -> np.ndarray:
        """Each angle's share of half a turn. A missing wedge is not given to its neighbours."""
        order = (folded := self.angles % np.pi).argsort()
        gaps = np.diff(folded[order], append=folded[order[0]] + np.pi)
        gaps = np.minimum(gaps, np.sort(gaps)[-2:][0]) if gaps.max() < 2 else np.ones(len(gaps))
        return ((gaps + np.roll(gaps, 1)) * np.pi / 2 / gaps.sum())[order.argsort()]


def shepp_logan(size: int, samples: int = 4) -> np.ndarray:
    """The head phantom, with each pixel the mean of samples² points."""
    points = ((np.arange(size * samples) + 0.5) / samples - 0.5 - size // 2) / (size / 2)
    x, y, image = points, -points[:, None], np.zeros((len(points),) * 2)
    for density, wide, high, left, up, tilt in _ELLIPSES:
        cos, sin = np.cos(np.radians(tilt)), np.sin(np.radians(tilt))
        u, v = (x - left) * cos + (y - up) * sin, (y - up) * cos - (x - left) * sin
        image += density * ((u / wide) ** 2 + (v / high) ** 2 <= 1)
    return image.reshape(size, samples, size, samples).mean((1, 3))


def shepp_logan_sinogram(geometry: Geometry, samples: int = 8) -> np.ndarray:
    """The phantom's exact line integrals, averaged over ``samples`` rays for each detector.

    No grid enters them, so a solver cannot profit from sharing the grid of its data.
    """
    size, angles = geometry.size, geometry.angles[:, None]
    places = (np.arange(size * samples) + 0.5) / samples - 0.5 - size // 2 - geometry.shift
    lines = np.zeros((len(angles), len(places)))
    for density, wide, high, left, up, tilt in _ELLIPSES:
        turned = angles - np.radians(tilt)
        reach = np.hypot(wide * np.cos(turned), high * np.sin(turned))
        offsets = places / (size / 2) - left * np.cos(angles) - up * np.sin(angles)
        lines += density * size * wide * high * np.sqrt((reach**2 - offsets**2).clip(0)) / reach**2
    return lines.reshape(len(angles), size, samples).mean(2)
