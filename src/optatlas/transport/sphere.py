"""Distances on the Earth, taken as a sphere."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from optatlas.core.errors import InputError
from optatlas.transport.sources import Box

RADIUS = 6371.0088
"""The Earth's mean radius in km."""


@dataclass(frozen=True)
class GreatCircle:
    """The cost that is the distance in km between places given in degrees."""

    latitude: int = 1
    """The column that holds the latitude, 0 or 1. The other is the longitude."""

    def __call__(self, points: np.ndarray, sites: np.ndarray, /) -> np.ndarray:
        """Measure all pairs.

        Args:
            points: [n, 2] degrees.
            sites: [M, 2] degrees.

        Returns:
            [n, M] km.
        """
        return _arcs(cdist(self.place(points), self.place(sites)))

    def paired(self, points: np.ndarray, sites: np.ndarray) -> np.ndarray:
        """The km [n] from each of [n, 2] points to the site in the same row."""
        return _arcs(np.linalg.norm(self.place(points) - self.place(sites), axis=1))

    def place(self, points: np.ndarray) -> np.ndarray:
        """[n, 2] degrees as [n, 3] km from the Earth's centre."""
        lat, lon = np.radians(points[:, self.latitude]), np.radians(points[:, 1 - self.latitude])
        ring = np.cos(lat)
        return RADIUS * np.column_stack([ring * np.cos(lon), ring * np.sin(lon), np.sin(lat)])

    def beside(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The same [n, 2] places, with longitudes within half a turn of those of ``others``."""
        turns = np.round((others - points) / 360) * (np.arange(2) != self.latitude)
        return points + 360 * turns

    def check(self, points: np.ndarray, what: str) -> None:
        """Refuse [n, d] points that cannot be degrees, calling them ``what``."""
        if points.shape[1] != 2:
            raise InputError(f"{what}: great_circle needs 2 coordinates, not {points.shape[1]}")
        for name, axis, most in (
            ("latitude", self.latitude, 90),
            ("longitude", 1 - self.latitude, 360),
        ):
            if abs(worst := points[np.abs(points[:, axis]).argmax(), axis]) > most:
                raise InputError(
                    f"{what}: {worst:g} is no {name}; great_circle needs degrees, in columns "
                    "called lon and lat or else in that order"
                )


class Region(Box):
    """Uniform by area between two meridians and two parallels, as degrees [2] of two corners."""

    def __init__(self, low: np.ndarray, high: np.ndarray, latitude: int) -> None:
        super().__init__(low, high)
        self.latitude = latitude

    def transform(self, cube: np.ndarray) -> np.ndarray:
        """The sine of the latitude is uniform."""
        points, axis = super().transform(cube), self.latitude
        south, north = np.sin(np.radians([self.low[axis], self.high[axis]]))
        points[:, axis] = np.degrees(np.arcsin(south + cube[:, axis] * (north - south)))
        return points


def _arcs(chords: np.ndarray) -> np.ndarray:
    return 2 * RADIUS * np.arcsin(np.minimum(chords / (2 * RADIUS), 1))
