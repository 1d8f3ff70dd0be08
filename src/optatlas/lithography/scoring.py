"""Scoring a mask at 1 nm, by the conventions of the ICCAD-2013 contest."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from optatlas.core.progress import track
from optatlas.lithography.defects import KINDS, find_defects
from optatlas.lithography.layout import Layout, along_normals
from optatlas.lithography.optics import Kernels
from optatlas.lithography.shapes import Corners, Shapes
from optatlas.lithography.simulator import Simulator

CORNERS = ("nominal", "max", "min")
EPE_TOLERANCE, EPE_CAP = 15, 40
_DEFECT_CELL, _DEFECT_CONTEXT = 4, 128


class Hotspot(NamedTuple):
    """A place where the print or the mask is wrong."""

    kind: str
    corner: str
    x: float
    y: float
    size: float
    """In nm: the signed placement error, the length of a defect, or the distance that is short."""


@dataclass
class Score:
    """How a mask prints. Areas are in nm²."""

    tiles: list[tuple[int, int, int, int, int]] = field(default_factory=list)
    """For each core: its left and bottom, L2, process band and EPE violations."""
    epe_inner: int = 0
    """Sites where the pixel at the tolerance inside does not print."""
    epe_outer: int = 0
    """Sites where the pixel at the tolerance outside does."""
    distances: list[float] = field(default_factory=list)
    """At each site, how far outside the drawn edge the print's edge lies, up to ±40 nm."""
    hotspots: list[Hotspot] = field(default_factory=list)
    printed: Shapes | None = None
    """The nominal print, if it was asked for."""
    furthest: tuple[float, int, int] = (-1, 0, 0)
    """The largest of the distances, with its site's x and y."""

    @property
    def l2(self) -> int:
        """Where the nominal print differs from the target."""
        return sum(tile[2] for tile in self.tiles)

    @property
    def pvb(self) -> int:
        """The process band: where the two extreme corners differ."""
        return sum(tile[3] for tile in self.tiles)

    @property
    def epe(self) -> int:
        """Edge placement violations."""
        return self.epe_inner + self.epe_outer

    def defects(self, corner: str) -> dict[str, int]:
        """The count of each kind of defect at one corner."""
        found = [spot.kind for spot in self.hotspots if spot.corner == corner]
        return {kind: found.count(kind) for kind in KINDS}


def score_mask(
    mask: Shapes,
    layout: Layout,
    kernels: Kernels,
    *,
    defects: bool = True,
    contours: bool = False,
    tolerance: int = EPE_TOLERANCE,
    within: np.ndarray | None = None,
) -> Score:
    """Simulate every window and count on its core.

    Args:
        mask: In the layout's coordinates.
        layout: The target and its windows.
        kernels: The process.
        defects: Whether to look for bridges, breaks, and missing and extra prints.
        contours: Whether to keep the nominal print.
        tolerance: The edge placement error, in nm, from which a site is a violation.
        within: The lower left and upper right of a box, if only that is to be counted.

    Returns:
        The print error ``l2`` and the process band ``pvb`` in nm², the count ``epe`` of edge
        placement violations, the ``hotspots``, and with ``contours`` the ``printed`` shapes.
    """
    simulator, score, printed = Simulator(kernels), Score(), []
    sites, normals = layout.sites()
    if not len(layout.origins):
        return score
    if within is not None:
        counted = ((sites >= within[0]) & (sites < within[1])).all(1)
        sites, normals = sites[counted], normals[counted]
    crops = zip(layout.crops(mask), layout.crops(layout.wanted), layout.members(sites), strict=True)
    levels = [kernels.threshold / gain for gain in kernels.gains]
    # The view is wider than the core, so that it holds the profile of each site.
    view = np.arange(layout.halo - EPE_CAP - 1, layout.halo + layout.core + EPE_CAP + 1)
    for origin in track(layout.origins, "scoring windows"):
        clear, target, own = next(crops)
        box = origin + np.array([[layout.halo], [layout.halo + layout.core]])
        box = box if within is None else np.clip(box, *within)
        (left, bottom), (right, top) = (box - origin - layout.halo).tolist()
        image, part, before = simulator.image(clear), np.s_[bottom:top, left:right], score.epe
        light = simulator.pixels(image[0], view % layout.window)
        focus = light[EPE_CAP + 1 :, EPE_CAP + 1 :][part]
        nominal, most = focus >= levels[0], focus >= levels[1]
        least = simulator.pixels(image[1], view[EPE_CAP + 1 : -EPE_CAP - 1])[part] >= levels[2]
        wanted = target.raster(np.full(2, layout.halo), layout.core)[part]
        _placement(score, light, origin + view[0], levels[0], sites[own], normals[own], tolerance)
        l2, band = int(np.count_nonzero(nominal != wanted)), int(np.count_nonzero(most != least))
        score.tiles.append((int(box[0, 0]), int(box[0, 1]), l2, band, score.epe - before))
        if defects:
            score.hotspots += _defects(simulator, image, target, layout, origin, box)
        if contours:
            printed.append(Corners.of_pixels(nominal, box[0]))
    score.printed = Shapes.from_corners(Corners.total(printed)) if contours else None
    return score


def print_error(mask: Shapes, layout: Layout, kernels: Kernels) -> int:
    """The L2 of :func:`score_mask` alone."""
    return score_mask(mask, layout, kernels, defects=False).l2


def edge_distances(profiles: np.ndarray) -> np.ndarray:
    """Signed distances from edges to their prints' edges, capped at 40 nm.

    Each row is intensity minus threshold at 80 pixels along the outward normal, 40 on each side.
    """
    inner, outer = profiles[:, :-1], profiles[:, 1:]
    falls = (inner >= 0) & (outer < 0)
    places = np.arange(1 - EPE_CAP, EPE_CAP) - 0.5 + inner / np.where(falls, inner - outer, 1)
    nearest = np.where(falls, np.abs(places), np.inf).argmin(1)
    beyond = np.where(profiles[:, EPE_CAP] >= 0, EPE_CAP, -EPE_CAP)
    return np.where(falls.any(1), places[np.arange(len(places)), nearest], beyond)


def profile_pixels(sites: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """(sites, 80, 2): the pixels that :func:`edge_distances` reads."""
    first_outside = sites + np.minimum(normals, 0) * (normals == 0).any(1, keepdims=True)
    steps = np.arange(-EPE_CAP, EPE_CAP) + 0.5 * normals.all(1, keepdims=True)
    return np.rint(first_outside[:, None] + steps[..., None] * normals[:, None]).astype(np.int64)


def _placement(
    score: Score,
    light: np.ndarray,
    corner: np.ndarray,
    threshold: float,
    sites: np.ndarray,
    normals: np.ndarray,
    tolerance: int,
) -> None:
    def excess(pixels: np.ndarray) -> np.ndarray:
        return light[pixels[..., 1], pixels[..., 0]] - threshold

    inside, outside = excess(along_normals(sites - corner, normals, tolerance))
    inner, outer = inside < 0, outside >= 0
    distances = edge_distances(excess(profile_pixels(sites - corner, normals)))
    score.epe_inner += int(inner.sum())
    score.epe_outer += int(outer.sum())
    score.distances += distances.tolist()
    if len(sites):
        worst = np.abs(distances).argmax()
        x, y = sites[worst].tolist()
        score.furthest = max(score.furthest, (float(abs(distances[worst])), x, y))
    for (x, y), distance in zip(
        sites[inner | outer].tolist(), distances[inner | outer], strict=True
    ):
        score.hotspots.append(Hotspot("epe", "nominal", x, y, round(float(distance), 1)))


def _defects(
    simulator: Simulator,
    image: np.ndarray,
    target: Corners,
    layout: Layout,
    origin: np.ndarray,
    box: np.ndarray,
) -> list[Hotspot]:
    """Defects on a 4 nm grid. The view is wider than the core, so that its edge breaks nothing."""
    start, cell = max(layout.halo - _DEFECT_CONTEXT, 0), _DEFECT_CELL
    side, found = layout.window - 2 * start, []
    wanted = target.raster(np.full(2, start), side, cell)
    parts = ndimage.label(wanted)
    prints = simulator.prints(image, slice(start, start + side, cell))
    for corner, printed in zip(CORNERS, prints, strict=True):
        for kind, pixel, length in find_defects(wanted, printed, parts):
            place = origin + start + cell * pixel
            if ((place >= box[0]) & (place < box[1])).all():
                x, y = place.tolist()
                found.append(Hotspot(kind, corner, x, y, cell * length))
    return found


def process_window(
    mask: Shapes | Corners,
    layout: Layout,
    stacks: list[Kernels],
    doses: np.ndarray,
    tolerance: int = EPE_TOLERANCE,
) -> np.ndarray:
    """(focuses, doses): the share of sites within tolerance, for each focus stack in turn."""
    sites, normals = layout.sites()
    simulators, good = [Simulator(stack) for stack in stacks], np.zeros((len(stacks), len(doses)))
    windows = zip(layout.origins, layout.crops(mask), layout.members(sites), strict=True)
    count = 0
    for origin, clear, own in windows:
        probes = along_normals(sites[own] - origin, normals[own], tolerance)
        count += len(own)
        for row, simulator in zip(good, simulators, strict=True):
            inner, outer = simulator.at(simulator.image(clear)[0], probes)
            levels = simulator.kernels.threshold / doses[:, None] ** 2
            row += ((inner >= levels) & (outer < levels)).sum(1)
    return good / max(count, 1)
