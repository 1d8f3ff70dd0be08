"""Projection and back-projection with no stored matrix, by Joseph's linear interpolation."""

from functools import cached_property

import numpy as np
from scipy.sparse.linalg import LinearOperator

from optatlas.firstorder.inverse.radon import Geometry
from optatlas.firstorder.inverse.ray_sums import smear, sum_rays


class Projector(LinearOperator):  # type: ignore[misc]
    """The Radon transform as an operator. ``projector[rows]`` keeps some of its rays.

    Args:
        geometry: The scan.
        rays: Which of its rays are the rows, numbered by angle and then detector; by default all.
    """

    def __init__(self, geometry: Geometry, rays: np.ndarray | None = None) -> None:
        size, self.geometry = geometry.size, geometry
        self.rays = np.arange(len(geometry.angles) * size) if rays is None else rays
        views, view = np.unique(self.rays // size, return_inverse=True)
        self._angles, self._places = geometry.angles[views], view * size + self.rays % size
        self._cos, self._sin = np.cos(self._angles), np.sin(self._angles)
        self._axis, self._margin = size // 2 + float(geometry.shift), int(abs(geometry.shift)) + 3
        super().__init__(float, (len(self.rays), size * size))

    def __getitem__(self, rows: slice | np.ndarray) -> "Projector":
        return Projector(self.geometry, self.rays[rows])

    @cached_property
    def _sides(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray, bool]]:
        """The angles whose rays cross the rows, and those whose rays cross the columns."""
        steep = np.abs(self._cos) >= np.abs(self._sin)
        sides = [
            (steep, self._cos[steep], -self._sin[steep], False),
            (~steep, -self._sin[~steep], self._cos[~steep], True),
        ]
        return [side for side in sides if side[0].any()]

    def _matvec(self, x: np.ndarray) -> np.ndarray:
        size = self.geometry.size
        image, lines = x.reshape(size, size), np.empty((len(self._angles), size))
        for chosen, along, across, turned in self._sides:
            lines[chosen] = sum_rays(image.T if turned else image, along, across, self._axis)
        return lines.ravel()[self._places]

    def _rmatvec(self, y: np.ndarray) -> np.ndarray:
        size, margin = self.geometry.size, self._margin
        lines = np.zeros((len(self._angles), size + 2 * margin))
        lines[self._places // size, margin + self._places % size] = y.ravel()
        sharp = 1 / np.maximum(np.abs(self._cos), np.abs(self._sin))
        return smear(lines, size, self._angles, self._axis + margin, sharp).ravel()
