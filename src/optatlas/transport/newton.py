"""Damped Newton steps on exact cells, for p = 2 and a uniform box or an image."""

import numpy as np

from optatlas.core.progress import track
from optatlas.transport.laguerre.diagram import Diagram, Measured
from optatlas.transport.laguerre.laplacians import solve_laplacian
from optatlas.transport.semidiscrete import DEFAULT_EFFORT, Effort, Problem, Solution, Unsuited
from optatlas.transport.sources import Box, Image

MASS_ERROR, EXACT = 1e-12, 1e-9
"""The error in a cell's mass that is aimed at, and the one that still counts as exact."""
MAX_STEPS, MAX_HALVINGS = 2000, 50
FIRST_HAZE, LAST_HAZE = 0.5, 1e-13


def has_exact_cells(problem: Problem) -> bool:
    """Whether the cells are polygons or polyhedra whose masses have a formula."""
    source = problem.source
    if problem.cost != 2 or type(source) not in (Box, Image) or not source.bounds:
        return False
    wide = int((source.bounds[1] > source.bounds[0]).sum())
    return wide == 2 if isinstance(source, Image) else 1 <= wide <= 3


def diagram_of(problem: Problem) -> Diagram:
    """The problem's cells, for any potentials."""
    source = problem.source
    if not has_exact_cells(problem) or not source.bounds:
        raise Unsuited(
            "Newton's method needs power 2, and an image or a uniform box in up to 3-D as source"
        )
    image = source.density if isinstance(source, Image) else None
    return Diagram(problem.sites, *source.bounds, image)


def exact_masses(problem: Problem, potentials: np.ndarray) -> np.ndarray:
    """The share of the source in each cell."""
    diagram = diagram_of(problem)
    return diagram.restore(diagram.measure(diagram.heights(potentials)).masses)


def newton(problem: Problem, effort: Effort = DEFAULT_EFFORT) -> Solution:
    """Newton's method, damped so that no cell empties. It draws no samples.

    It stops when every mass is right to 1e-12, or when rounding lets no step improve them.

    Args:
        problem: An ``Image``, or a uniform ``Box`` of up to three dimensions, with the squared
            distance as the cost. It may have ceilings.
        effort: Not used. It is there so that all solvers are called alike.

    Returns:
        The ``potentials`` [M] and the count of ``steps``. They are ``exact`` if every mass is
        right to 1e-9.

    Raises:
        Unsuited: The problem is of another kind, or two sites are too close.
    """
    diagram = diagram_of(problem)
    search = _Search(diagram, problem.limits[diagram.order], problem.has_room)
    # A cell on blank pixels has no mass to steer by, so the image is first seen through a haze.
    haze = FIRST_HAZE if diagram.density.min() < 0.02 else 0.0
    while haze > LAST_HAZE:
        search.run(haze, np.maximum(0.2 * search.limits, MASS_ERROR))
        clear = diagram.measure(search.heights).masses
        veiled = (np.abs(search.cells.masses - clear) / search.limits).max()
        haze /= 4 if veiled > 0.01 else 100
    search.run(haze, np.clip(1e-6 * search.limits, 1e-15, MASS_ERROR))
    potentials = problem.levelled(diagram.potentials(search.heights))
    masses = diagram.restore(diagram.measure(diagram.heights(potentials)).masses)
    exact = bool(np.abs(problem.misfit(masses, potentials)).max() <= EXACT)
    return Solution(potentials, steps=search.steps, exact=exact)


class _Search:
    """The damped steps of Kitagawa, Mérigot and Thibert, in the diagram's order and units.

    With ceilings, a height may not go under that of potential 0, and only there may a cell hold
    less than its limit.
    """

    cells: Measured

    def __init__(self, diagram: Diagram, limits: np.ndarray, ceilings: bool) -> None:
        self.diagram, self.limits, self.ceilings, self.steps = diagram, limits, ceilings, 0
        self.heights = (diagram.sites**2).sum(axis=1)  # the moved sites' Voronoi cells
        self._full = np.full(len(limits), not ceilings)
        if ceilings and diagram.measure(diagram.level).masses.min() > 0:
            self.heights = diagram.level
        elif ceilings:
            self.heights += (diagram.level - self.heights).max()

    def run(self, haze: float, tolerance: np.ndarray) -> None:
        """Step until each mass is within its ``tolerance`` [M], or no step helps."""
        self.cells, length = self.diagram.measure(self.heights, haze), 1.0
        if not self.steps and self.cells.masses.min() <= 0 and not self.ceilings:
            raise Unsuited("two sites are too close for Newton's method to part; merge them")
        floor = min(self.cells.masses[self.cells.masses > 0].min(), self.limits.min()) / 2
        for _ in track(range(MAX_STEPS), "Newton step"):
            masses, lack = self.cells.masses, self.limits - self.cells.masses
            if self.ceilings:
                lack[(self.heights <= self.diagram.level) & (lack > 0)] = 0
            if (np.abs(lack) <= tolerance).all():
                return
            # Solve roughly while far away, but never so that a small cell would be lost.
            error = np.abs(lack).max()
            rough = error * min(0.01, 0.1 * error / self.limits.mean())
            allowed = np.minimum(rough, 0.05 * np.minimum(masses.clip(min=floor), self.limits))
            fall, goal = self._direction(np.maximum(allowed, tolerance / 4))
            distance, length = np.linalg.norm(goal - masses), min(1.0, 2 * length)
            for _ in range(MAX_HALVINGS if error > EXACT else 3):
                heights = self.heights - length * fall
                if self.ceilings:
                    landed = ~self._full & (length == 1)
                    heights = np.where(landed, self.diagram.level, heights)
                tried = self.diagram.attempt(heights, self._full, haze)
                if tried and tried.masses.min(where=self._full, initial=1) >= floor:
                    left = np.linalg.norm(goal - tried.masses)
                    if left <= (1 - length / 2) * distance + self.ceilings * 1e-14:
                        break
                length /= 2
            else:
                return
            assert tried
            self.heights, self.cells, self.steps = heights, tried, self.steps + 1

    def _direction(self, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far each height should fall, and the masses that this should give."""
        (j, k, rates), masses = self.diagram.links(self.cells), self.cells.masses
        if not self.ceilings:
            return solve_laplacian(j, k, rates, self.limits - masses, allowed), self.limits
        count, most = len(masses), self.heights - self.diagram.level

        def after(fall: np.ndarray) -> np.ndarray:
            flow = rates * (fall[j] - fall[k])
            return masses + np.bincount(j, flow, count) - np.bincount(k, flow, count)

        # In the linear model, filling a site only adds to the others: the full set only grows.
        self._full, fall = np.zeros(count, bool), most
        while (over := (after(fall) > self.limits + allowed) & ~self._full).any():
            self._full |= over
            free = np.flatnonzero(self._full)
            node = np.where(self._full, np.cumsum(self._full), 0)  # the others are one node
            right, joins = (self.limits - after(most))[free], node[j] != node[k]
            graph = node[j[joins]], node[k[joins]], rates[joins]
            x = solve_laplacian(*graph, np.r_[-right.sum(), right], np.r_[1, allowed[free] / 2])
            fall = most + np.minimum(x - x[0], 0)[node]
        return fall, after(fall).clip(min=0)
