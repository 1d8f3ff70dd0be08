"""Exact aerial images with no raster of the mask.

The optics pass frequencies up to R, so the image has none above 2R and a grid of 4R + 1 points
holds it exactly. Any finer view is a trigonometric interpolation of that grid.
"""

import numpy as np
import scipy.fft

from optatlas.lithography.optics import Kernels
from optatlas.lithography.shapes import Corners


def edge_waves(x: np.ndarray, radius: int, window: int) -> np.ndarray:
    """(len(x), 2R + 1): the DFT of a step at each ``x``, up to a constant that cancels."""
    orders = np.arange(-radius, radius + 1)
    turn = -2j * np.pi / window
    waves = np.exp(turn * np.outer(x, orders))
    waves /= np.where(orders == 0, 1, window * (1 - np.exp(turn * orders)))
    waves[:, radius] = -x / window
    return waves


def interpolation(x: np.ndarray, samples: int, radius: int, window: int) -> np.ndarray:
    """(len(x), samples): reads a periodic image at pixel positions ``x``, from even samples."""
    orders = np.arange(1, min(2 * radius, (samples - 1) // 2) + 1)
    wanted = np.exp(2j * np.pi * np.outer(x / window, orders))
    known = np.exp(-2j * np.pi * np.outer(orders, np.arange(samples) / samples))
    return ((1 + 2 * (wanted @ known).real) / samples).astype(np.float32)


class Simulator:
    """Images of one periodic window at the nominal, high-dose and defocused low-dose corners."""

    def __init__(self, kernels: Kernels) -> None:
        self.kernels, window = kernels, kernels.window
        self.samples = scipy.fft.next_fast_len(4 * kernels.radius + 1, real=True)
        self._waves = edge_waves(np.arange(window + 1), kernels.radius, window)
        self._read = interpolation(np.arange(window), self.samples, kernels.radius, window)

    def spectrum(self, mask: Corners) -> np.ndarray:
        """The low orders of DFT(raster) / window², from the corners alone."""
        x, y = mask.points.T
        return (self._waves[y].T * mask.signs) @ self._waves[x]

    def image(self, mask: Corners) -> np.ndarray:
        """(2, samples, samples): the intensity in focus and defocused, at dose 1."""
        orders, images = self.spectrum(mask), []
        for stack in (self.kernels.focus, self.kernels.defocus):
            fields = (stack * orders).astype(np.complex64)
            for axis in (1, 2):
                fields = scipy.fft.ifft(fields, self.samples, axis, norm="forward")
            images.append((fields.real**2 + fields.imag**2).sum(0))
        return np.stack(images)

    def pixels(self, image: np.ndarray, part: slice | np.ndarray = slice(None)) -> np.ndarray:
        """One image at the 1 nm pixels that ``part`` selects along both axes."""
        read = np.ascontiguousarray(self._read[part])
        return read @ image @ read.T

    def at(self, image: np.ndarray, points: np.ndarray) -> np.ndarray:
        """One image at the pixels (..., 2)."""
        x, y = np.moveaxis(points % self.kernels.window, -1, 0)
        return ((self._read[y] @ image) * self._read[x]).sum(-1)

    def prints(self, image: np.ndarray, part: slice = slice(None)) -> list[np.ndarray]:
        """Where the resist prints at the three corners."""
        levels = [self.kernels.threshold / gain for gain in self.kernels.gains]
        focus = self.pixels(image[0], part)
        return [focus >= levels[0], focus >= levels[1], self.pixels(image[1], part) >= levels[2]]
