"""The cells of a set of sites in a box or on an image: their masses, faces and outlines."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from optatlas.core.devices import job_threads
from optatlas.transport.laguerre.polygons import clip_polygons, integrate_polygons
from optatlas.transport.laguerre.polyhedra import clip_polyhedra
from optatlas.transport.laguerre.tree import Tree

SITES_A_THREAD = 500


@dataclass(frozen=True)
class Measured:
    """Cells in a diagram's own order and units."""

    moments: np.ndarray
    """[M, d + 2]: the integrals of 1, of each coordinate and of |x|²."""
    starts: np.ndarray
    """[M + 1]: each cell's range of the following."""
    rivals: np.ndarray
    """The site beyond each face; -1 is the box."""
    faces: np.ndarray
    """The integral of the density over each face."""
    outline: np.ndarray
    """In the plane, the corner at which each face begins."""

    @property
    def masses(self) -> np.ndarray:
        """[M]."""
        return self.moments[:, 0]


class Diagram:
    """The Laguerre diagram of sites, in a box that is centred and scaled to a volume of 1.

    Its sites are centred and scaled too, and put in its tree's order. That changes no cell,
    once potentials are turned into heights. Axes on which the box is flat are left out, and a
    line is widened to a strip.

    Args:
        sites: [M, d].
        low: [d], the box's lowest corner.
        high: [d], its highest. Between one and three axes must have some width.
        image: In the plane, the pixels' shares of the mass, with row 0 on top.
    """

    def __init__(
        self, sites: np.ndarray, low: np.ndarray, high: np.ndarray, image: np.ndarray | None = None
    ) -> None:
        self._axes, self._center = np.flatnonzero(high > low), (low + high) / 2
        sides, self._given = (high - low)[self._axes], sites - self._center
        self._unit = float(np.exp(np.log(sides).mean()))
        own = self._given[:, self._axes] / self._unit
        self.half = sides / self._unit / 2
        own = own - (own.min(axis=0) + own.max(axis=0)) / 2
        self._shrink = 0.99 / (float((np.abs(own) / self.half).max()) or 1.0)
        if len(sides) == 1:
            own, self.half = np.column_stack([own, 0 * own]), np.full(2, 0.5)
        self._tree = Tree(self._shrink * own)
        self.order, self.sites = self._tree.order, self._tree.sites
        self.scale = self._shrink / self._unit**2
        """A unit of cost, as a height."""
        self.level = self.scale * (self._given[self.order] ** 2).sum(axis=1)
        """The heights where all potentials are 0."""
        self.density = np.ones((1, 1)) if image is None else image[::-1] * image.size
        self._running = self._running_sums(1)
        self._hints = np.zeros(len(sites) + 1, np.int64), np.zeros(0, np.int64)
        parts = max(min(job_threads(), len(sites) // SITES_A_THREAD), 1)
        self._cuts = np.linspace(0, len(sites), parts + 1).astype(int)

    def heights(self, potentials: np.ndarray) -> np.ndarray:
        """Potentials [M] as heights."""
        return self.level - self.scale * potentials[self.order]

    def potentials(self, heights: np.ndarray) -> np.ndarray:
        """The reverse."""
        return self.restore((self.level - heights) / self.scale)

    def restore(self, values: np.ndarray) -> np.ndarray:
        """Values for each site, back in the given order."""
        restored = np.empty_like(values)
        restored[self.order] = values
        return restored

    def attempt(self, heights: np.ndarray, needed: np.ndarray, haze: float = 0) -> Measured | None:
        """The cells' masses and faces, or None as soon as one that is ``needed`` [M] is empty.

        ``haze`` is the share of an image's mass that is spread evenly instead.
        """
        bounds = self._tree.bounds(heights)

        def part(first: int, stop: int) -> Measured | None:
            return self._part(heights, bounds, needed, haze, first, stop)

        if len(self._cuts) == 2:
            found = [part(*self._cuts)]
        else:
            with ThreadPoolExecutor(len(self._cuts) - 1) as pool:
                found = list(pool.map(part, self._cuts[:-1], self._cuts[1:]))
        if len(parts := [one for one in found if one]) < len(found):
            return None
        joined = {name: np.concatenate([vars(p)[name] for p in parts]) for name in vars(parts[0])}
        joined["starts"] = np.cumsum(np.concatenate([[0], *(np.diff(p.starts) for p in parts)]))
        self._hints = joined["starts"], joined["rivals"]
        return Measured(**joined)

    def measure(self, heights: np.ndarray, haze: float = 0) -> Measured:
        """Likewise, where any cell may be empty."""
        cells = self.attempt(heights, np.zeros(len(heights), bool), haze)
        assert cells
        return cells

    def links(self, cells: Measured) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Pairs (j, k) of neighbours, and the mass that k gains for each unit that j rises."""
        owners = np.repeat(np.arange(len(self.sites)), np.diff(cells.starts))
        once = np.flatnonzero((cells.rivals > owners) & (cells.faces > 0))
        j, k = owners[once], cells.rivals[once]
        apart = self.sites.take(j, axis=0) - self.sites.take(k, axis=0)
        return j, k, cells.faces[once] / (2 * np.sqrt(np.einsum("ij,ij->i", apart, apart)))

    def statistics(self, potentials: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """The cells' masses [M] and centroids [M, d], and the mean squared distance to a site."""
        self._running = self._running_sums(3)
        moments = self.restore(self.measure(self.heights(potentials)).moments)
        self._running = self._running[:1]
        masses, first = moments[:, 0].clip(min=0), np.zeros_like(self._given)
        first[:, self._axes] = self._unit * moments[:, 1 : 1 + len(self._axes)]
        squares = moments[:, -1].sum() - (len(self._axes) == 1) / 12  # less the strip's width
        cost = (
            self._unit**2 * squares
            + (self._given * (masses[:, None] * self._given - 2 * first)).sum()
        )
        centroids = self._center + first / np.where(masses > 1e-15, masses, np.nan)[:, None]
        return masses, centroids, float(cost)

    def outlines(self, potentials: np.ndarray) -> list[np.ndarray]:
        """In the plane, each cell's corners as [k, 2], anticlockwise; an empty cell has none."""
        cells = self.measure(self.heights(potentials))
        polygons = np.split(self._center + self._unit * cells.outline, cells.starts[1:-1])
        return [polygons[place] for place in np.argsort(self.order)]

    def _running_sums(self, count: int) -> np.ndarray:
        sides = np.linspace(-self.half[0], self.half[0], self.density.shape[1] + 1)
        running = np.zeros((count, *self.density.shape))
        for power, sums in enumerate(running, 1):
            pixels = self.density[:, :-1] * (np.diff(sides**power)[:-1] / power)
            np.cumsum(pixels, axis=1, out=sums[:, 1:])
        return running

    def _part(
        self,
        heights: np.ndarray,
        bounds: np.ndarray,
        needed: np.ndarray,
        haze: float,
        first: int,
        stop: int,
    ) -> Measured | None:
        count, flat = stop - first, len(self.half) == 2
        given = (self.sites, heights, self._tree.spans, bounds, self.half, first)
        hints = self._hints[0][first : stop + 1], self._hints[1]
        starts, moments = np.empty(count + 1, np.int64), np.empty((count, len(self.half) + 2))
        room, status = (8 if flat else 20) * count + 64, 2
        while status == 2:
            rivals, faces = np.empty(room, np.int64), np.empty(room)
            outline = np.empty((room * flat, 2))
            if flat:
                status = clip_polygons(*given, *hints, needed, starts, rivals, outline)
            else:
                status = clip_polyhedra(*given, *hints, needed, starts, rivals, moments, faces)
            room *= 2
        if status:
            return None
        if flat:
            image = self.density, self._running, float(haze)
            integrate_polygons(starts, outline, self.half, *image, moments, faces)
        used = slice(starts[-1])
        return Measured(moments, starts, rivals[used], faces[used], outline[used])
