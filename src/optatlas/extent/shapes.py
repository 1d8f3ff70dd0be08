"""Enclosing shapes, in the user's units.

``enclosing`` keeps a shape's centre and form, and sets its size from the very points given, with
room for rounding. Every solver ends with it, so what is delivered holds every point.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from optatlas.extent.frames import ROUNDING, chunked, span, squares

_ROOM = 8 * ROUNDING


def _distances(points: np.ndarray, center: np.ndarray) -> np.ndarray:
    return np.concatenate([np.sqrt(squares(chunk - center)) for chunk in chunked(points)])


@dataclass(frozen=True)
class Ball:
    """All points within ``radius`` of ``center``."""

    center: np.ndarray
    radius: float
    passes: int = 0
    """How often the solver went through the whole cloud."""

    @property
    def size(self) -> float:
        """The radius."""
        return self.radius

    def outside(self, points: np.ndarray) -> np.ndarray:
        """Which points it misses."""
        return _distances(points, self.center) > self.radius

    def enclosing(self, points: np.ndarray) -> Self:
        """The least ball about the same centre."""
        return replace(self, radius=float(_distances(points, self.center).max() * (1 + _ROOM)))


@dataclass(frozen=True)
class Ellipsoid:
    """All p with |(p - center) @ rotation / axes| <= 1."""

    center: np.ndarray
    axes: np.ndarray
    """The semi-axes, longest first."""
    rotation: np.ndarray
    """Their directions, as columns."""
    passes: int = 0

    @classmethod
    def of_factor(cls, center: np.ndarray, factor: np.ndarray, passes: int = 0) -> Self:
        """The image of the unit ball under ``factor`` [d, rank]."""
        rotation, axes, _ = np.linalg.svd(factor)
        rotation[:, -1] *= np.sign(np.linalg.det(rotation))
        return cls(center, np.pad(axes, (0, len(center) - len(axes))), rotation, passes)

    @property
    def size(self) -> float:
        """The geometric mean of the semi-axes."""
        return float(np.prod(self.axes ** (1 / len(self.axes))))

    def _reach(self, points: np.ndarray) -> np.ndarray:
        axes = np.maximum(self.axes, 1e-140)
        parts = (squares((chunk - self.center) @ self.rotation / axes) for chunk in chunked(points))
        return np.sqrt(np.concatenate(list(parts)))

    def outside(self, points: np.ndarray) -> np.ndarray:
        """Which points it misses."""
        return self._reach(points) > 1

    def enclosing(self, points: np.ndarray) -> Self:
        """The least multiple. An axis of 0 gets a sliver, to hold a flat cloud's rounding."""
        offsets = np.abs(span(points, self.center, self.rotation.T)).max(axis=0)
        if not (size := offsets.max()):
            return replace(self, axes=offsets)
        thickness = np.maximum(offsets, ROUNDING * size)
        sliver = np.minimum(1e4 * thickness, np.sqrt(thickness * size))
        axes = np.where(self.axes > 0, self.axes, sliver)
        axes = axes * replace(self, axes=axes)._reach(points).max()
        # Whoever checks a point makes an error of about ROUNDING * size in each coordinate.
        return replace(self, axes=axes * (1 + _ROOM * (size * thickness / axes**2).sum()))


@dataclass(frozen=True)
class Shell:
    """All points between two radii of ``center``: in the plane, an annulus."""

    center: np.ndarray
    inner_radius: float
    outer_radius: float
    passes: int = 0

    @property
    def size(self) -> float:
        """The width."""
        return self.outer_radius - self.inner_radius

    def outside(self, points: np.ndarray) -> np.ndarray:
        """Which points it misses."""
        distances = _distances(points, self.center)
        return (distances < self.inner_radius) | (distances > self.outer_radius)

    def enclosing(self, points: np.ndarray) -> Self:
        """The thinnest shell about the same centre."""
        distances = _distances(points, self.center)
        inner, outer = float(distances.min() * (1 - _ROOM)), float(distances.max() * (1 + _ROOM))
        return replace(self, inner_radius=inner, outer_radius=outer)


@dataclass(frozen=True)
class Slab:
    """All p with |⟨normal, p - center⟩| <= half_width: a shell whose centre is at infinity."""

    center: np.ndarray
    normal: np.ndarray
    half_width: float
    passes: int = 0

    @property
    def size(self) -> float:
        """The width."""
        return 2 * self.half_width

    def outside(self, points: np.ndarray) -> np.ndarray:
        """Which points it misses."""
        heights = [(chunk - self.center) @ self.normal for chunk in chunked(points)]
        return np.abs(np.concatenate(heights)) > self.half_width

    def enclosing(self, points: np.ndarray) -> Self:
        """The thinnest slab with the same normal."""
        center = self.center + span(points, self.center, self.normal[None]).mean() * self.normal
        room = _ROOM * _distances(points, center).max()
        half_width = float(np.abs(span(points, center, self.normal[None])).max() + room)
        return replace(self, center=center, half_width=half_width)


Shape = Ball | Ellipsoid | Shell | Slab
