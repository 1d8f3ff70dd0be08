"""A target and the windows that it is simulated in."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from optatlas.core.errors import InputError, check_choice
from optatlas.lithography.segments import ranks
from optatlas.lithography.shapes import Corners, Shapes
from optatlas.lithography.slants import Slanted

Tiling = Literal["auto", "clip", "windows"]
Raster = Literal["exact", "inclusive"]
MAX_WINDOWS = 100_000
SITE_PITCH = 40
_SURROUND = 128  # windows cover this much around the shapes, where a print can stray
_THINNEST_HALO = 384
_CLIP_SHARE = 5 / 8  # a larger clip would see its own periodic images


@dataclass(frozen=True, eq=False)
class Layout:
    """What should print, seen through periodic square windows.

    Each window counts only its core, which is what a halo leaves. Cores do not overlap. A clip is
    one window with no halo, and a batch of clips is several of those, far apart.
    """

    drawn: Shapes
    """The shapes as the designer drew them."""
    target: Shapes
    """The same under the raster convention."""
    origins: np.ndarray
    """(windows, 2) lower left corners."""
    window: int
    """The side of a window, in nm."""
    halo: int
    """The margin on each side of a core, in nm."""
    slanted: Slanted | None = None
    """The true edges, where the shapes hold staircases in their place."""

    @property
    def wanted(self) -> Shapes:
        """What a print is compared with: the target, or its true edges where some are slanted."""
        return self.slanted.exact if self.slanted else self.target

    @property
    def core(self) -> int:
        """The side of a core."""
        return self.window - 2 * self.halo

    @property
    def inclusive(self) -> bool:
        """Whether the target follows OpenILT's raster, and is larger than what was drawn."""
        return not np.array_equal(self.target.points, self.drawn.points)

    def crops(self, shapes: Shapes | Corners) -> Iterator[Corners]:
        """The part of ``shapes`` in each window, in that window's coordinates."""
        parts = shapes.corners.crops(self.origins, self.origins + self.window)
        for origin, part in zip(self.origins, parts, strict=True):
            yield Corners(part.points - origin, part.signs)

    def members(self, points: np.ndarray, margin: int = 0) -> list[np.ndarray]:
        """For each window, the indices of the points in its core or within ``margin`` of it."""
        order = np.argsort(points[:, 1], kind="stable")
        x, y = points[order].T
        found = []
        for left, bottom in self.origins + self.halo - margin:
            side = self.core + 2 * margin
            row = slice(*y.searchsorted([bottom, bottom + side]))
            found.append(np.sort(order[row][(x[row] >= left) & (x[row] < left + side)]))
        return found

    def covering(self, mask: Shapes, *, shifted: bool = False) -> Layout:
        """With windows wherever ``mask`` is too, perhaps on a grid shifted by half a core."""
        if not self.halo:
            return self
        anchor = self.origins[0] + self.halo + shifted * self.core // 2
        origins = windows_on([self.target, mask], anchor, self.window, self.halo)
        return replace(self, origins=origins)

    def sites(self) -> tuple[np.ndarray, np.ndarray]:
        """The ICCAD-2013 sites where edge placement is measured, and their outward normals."""
        shapes = self.slanted.exact if self.slanted else self.drawn
        lengths = shapes.lengths
        lower = np.where(lengths > 2 * SITE_PITCH, lengths // 2 // SITE_PITCH, 1)
        upper = np.where(lengths > 2 * SITE_PITCH, (lengths - lengths // 2 - 1) // SITE_PITCH, 0)
        edge, place = ranks(lower + upper)
        length, first = lengths[edge], lower[edge]
        along = np.where(
            place < first, (place + 1) * SITE_PITCH, length - (place - first + 1) * SITE_PITCH
        )
        along = np.where(length > 2 * SITE_PITCH, along, length // 2)
        low = np.minimum(shapes.points, shapes.points[shapes.after])[edge]
        normals = shapes.normals[edge]
        sites = low + along[:, None] * (normals == 0)
        if not self.slanted or not len(self.slanted.edges):
            return sites, normals
        straight, more = ~self.slanted.touches(sites), self.slanted.sites(SITE_PITCH)
        return np.r_[sites[straight], more[0]], np.r_[normals[straight], more[1]]


def along_normals(sites: np.ndarray, normals: np.ndarray, distance: int) -> np.ndarray:
    """(2, sites, 2): the pixels at ``distance`` inside and outside each site."""
    return sites + np.multiply.outer([-1, 1], np.rint(distance * normals).astype(np.int64))


def lay_out(
    shapes: Shapes,
    window: int = 2048,
    tiling: Tiling = "auto",
    raster: Raster = "exact",
    slanted: Slanted | None = None,
) -> Layout:
    """Centre a clip in one window, or cover a larger layout with windows that are half core.

    Args:
        shapes: What should print, in nm.
        window: The side of a window in nm, which must be that of the kernels.
        tiling: ``clip`` for one window, ``windows`` for many, or ``auto`` to go by size.
        raster: ``exact``, or ``inclusive`` to move right and top edges out by 1 nm, as OpenILT
            does.
        slanted: The true edges of a drawing whose shapes hold staircases, to score against.

    Returns:
        The target and its windows.

    Raises:
        InputError: There are no shapes, or a clip does not fit its window.
    """
    check_choice("tiling", tiling, Tiling)
    check_choice("raster", raster, Raster)
    if not len(shapes):
        raise InputError("the layout has no shapes")
    target = shapes.inclusive() if raster == "inclusive" else shapes
    if slanted and raster == "inclusive":
        raise InputError("has slanted edges, for which there is no inclusive raster; use exact")
    low, high = shapes.bounds
    extent = high - low
    if tiling == "clip" or (tiling == "auto" and extent.max() <= _CLIP_SHARE * window):
        if extent.max() >= window:
            raise InputError(
                f"the layout is {extent[0]:,} by {extent[1]:,} nm, too large for one {window} nm "
                "window; set tiling to windows"
            )
        return Layout(shapes, target, (low - (window - extent) // 2)[None], window, 0, slanted)
    core = window // 2
    counts = -(-(extent + 2 * _SURROUND) // core)
    cores = _cores(target.corners, low - (counts * core - extent) // 2, core)
    return Layout(shapes, target, _in_rows(cores) - core // 2, window, core // 2, slanted)


def windows_on(
    layers: Sequence[Shapes | Corners], anchor: np.ndarray, window: int, halo: int
) -> np.ndarray:
    """The origins of the windows whose cores, on a grid through ``anchor``, are near shapes."""
    parts = [part.corners for part in layers if len(part.points)]
    cores = [_cores(part, anchor, window - 2 * halo) for part in parts]
    return _in_rows(np.concatenate([np.zeros((0, 2), np.int64), *cores])) - halo


def inner_halo(window: int, *, fast: bool) -> int:
    """The halo of the optimiser's windows. A fast one takes a thinner halo, for fewer windows."""
    return min(window // 4, max(3 * window // 16, _THINNEST_HALO)) if fast else window // 4


def batch_clips(clips: Sequence[Layout]) -> tuple[Layout, np.ndarray]:
    """Clips side by side, to be corrected at once, and how far each was moved."""
    window = clips[0].window
    if any(clip.halo or len(clip.origins) > 1 or clip.window != window for clip in clips):
        raise InputError("only single clips of one window size can be batched")
    origins = np.arange(len(clips))[:, None] * (2 * window, 0)
    moves = origins - np.concatenate([clip.origins for clip in clips])
    drawn = Shapes.join([clip.drawn.moved(by) for clip, by in zip(clips, moves, strict=True)])
    target = Shapes.join([clip.target.moved(by) for clip, by in zip(clips, moves, strict=True)])
    slanted, placed = None, list(zip(clips, moves, strict=True))
    if edges := [clip.slanted.edges + by for clip, by in placed if clip.slanted]:
        exact = Shapes.join([clip.wanted.moved(by) for clip, by in placed])
        slanted = Slanted(exact, np.concatenate(edges))
    return Layout(drawn, target, origins, window, 0, slanted), moves


def _in_rows(origins: np.ndarray) -> np.ndarray:
    return np.unique(origins[:, ::-1], axis=0)[:, ::-1].copy()


def _cores(shapes: Corners, anchor: np.ndarray, core: int) -> np.ndarray:
    """The cells of a grid through ``anchor`` that have shapes in or near them."""
    low, high = shapes.points.min(0), shapes.points.max(0)
    first, last = (low - _SURROUND - anchor) // core, (high + _SURROUND - anchor) // core
    pending = [(shapes, first, last + 1)]
    found: list[np.ndarray] = []
    hopeless = shapes.area > MAX_WINDOWS * core**2
    while pending:
        if hopeless or len(found) > MAX_WINDOWS:
            raise InputError(
                f"the layout needs more than {MAX_WINDOWS:,} windows, the limit; "
                "check its unit, or correct one cell or region at a time"
            )
        corners, start, stop = pending.pop()
        corners = corners.clipped(
            anchor + start * core - _SURROUND, anchor + stop * core + _SURROUND
        )
        if not len(corners.signs):
            continue
        if (stop - start).max() == 1:
            found.append(anchor + start * core)
            continue
        longer = np.arange(2) == (stop - start).argmax()
        middle = (start + stop) // 2
        pending.append((corners, start, np.where(longer, middle, stop)))
        pending.append((corners, np.where(longer, middle, start), stop))
    return np.array(found)
