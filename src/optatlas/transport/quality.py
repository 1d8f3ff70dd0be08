"""How good potentials are: achieved masses, transport cost and misassigned points."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from optatlas.transport.cells import paired_costs
from optatlas.transport.newton import diagram_of, exact_masses, has_exact_cells
from optatlas.transport.semidiscrete import Problem
from optatlas.transport.sources import Samples, Stream
from optatlas.transport.sphere import GreatCircle

BLOCK = 2**14


def misplaced(problem: Problem, masses: np.ndarray, potentials: np.ndarray) -> float:
    """The total variation: the share of all mass that is in excess at some site, or lacking."""
    misfit = problem.misfit(masses, potentials)
    return float(max(misfit.clip(min=0).sum(), -misfit.clip(max=0).sum()))


def noise_floor(weights: np.ndarray, points: int) -> float:
    """The total variation that perfect cells show on so many independent points."""
    return float(np.sqrt(weights * (1 - weights) / (2 * np.pi * points)).sum())


@dataclass(frozen=True)
class Quality:
    """A map, measured exactly or on fresh independent points."""

    masses: np.ndarray
    """[M]; exact where Newton's method applies, and for a table."""
    centroids: np.ndarray
    """[M, d]; NaN for a cell that got no point."""
    mass_error: float
    """Total variation between the masses and the weights."""
    noise_floor: float
    """What sampling alone adds to that; 0 where the masses are exact."""
    cost: float
    """The mean cost from a point to its site."""
    cost_error: float
    """Its standard error."""


def assess(
    problem: Problem,
    potentials: np.ndarray,
    points: int = 2**18,
    seed: int = 1,
    device: str = "cpu",
    *,
    plan: sparse.coo_array | None = None,
) -> Quality:
    """Measure potentials: exactly where Newton's method applies, else on points no solver saw.

    Args:
        problem: The source, the sites and the cost.
        potentials: [M], from any solver.
        points: About how many points to draw. A source of fewer rows is used whole.
        seed: The seed of those points.
        device: Where to compute, such as ``cpu`` or ``cuda``.
        plan: A solution's plan for a table, which also holds the rows that are split.

    Returns:
        The cells' ``masses`` [M] and ``centroids`` [M, d], the ``mass_error`` in total variation
        with its ``noise_floor``, and the mean ``cost`` with its standard error.
    """
    source, count = problem.source, problem.count
    if has_exact_cells(problem):
        masses, centroids, cost = diagram_of(problem).statistics(potentials)
        return Quality(masses, centroids, misplaced(problem, masses, potentials), 0.0, cost, 0.0)
    cells = problem.cells(device=device)
    if isinstance(source, Samples) and (plan is not None or len(source.points) <= points):
        plan = plan_of(problem, potentials) if plan is None else plan
        parts, points = iter([(source.points[plan.row], plan.col, plan.data)]), 0
    else:
        stream, blocks = Stream(source, BLOCK, seed, sobol=False), -(-points // BLOCK)
        points, drawn = blocks * BLOCK, (stream[number] for number in range(blocks))
        parts = ((x, cells.assign(x, potentials), np.full(BLOCK, 1 / points)) for x in drawn)
    masses, moments = np.zeros(count), np.zeros((problem.dimension, count))
    cost = square = 0.0
    for x, site, share in parts:
        costs = paired_costs(x, problem.sites[site], problem.cost)
        masses += np.bincount(site, share, count)
        if isinstance(problem.cost, GreatCircle):
            x = problem.cost.beside(x, problem.sites[site])
        moments += [np.bincount(site, share * axis, count) for axis in x.T]
        cost, square = cost + share @ costs, square + share @ costs**2
    return Quality(
        masses,
        (moments / np.where(masses > 0, masses, np.nan)).T,
        misplaced(problem, masses, potentials),
        noise_floor(masses if problem.has_room else problem.weights, points) if points else 0.0,
        float(cost),
        float(np.sqrt(max(square - cost**2, 0) / points)) if points else 0.0,
    )


def plan_of(problem: Problem, potentials: np.ndarray) -> sparse.coo_array:
    """For a table of n rows, the [n, M] plan that sends each whole to the site of its cell."""
    source = problem.source
    assert isinstance(source, Samples)
    rows = np.flatnonzero(source.weights)
    places = rows, problem.cells().assign(source.points[rows], potentials)
    return sparse.coo_array((source.weights[rows], places), (len(source.points), problem.count))


def mass_error(problem: Problem, potentials: np.ndarray, points: int, seed: int) -> float:
    """The total variation alone: exact where it can be, and otherwise on Sobol points."""
    if has_exact_cells(problem):
        return misplaced(problem, exact_masses(problem, potentials), potentials)
    if isinstance(problem.source, Samples) and len(problem.source.points) <= points:
        return misplaced(problem, plan_of(problem, potentials).sum(axis=0), potentials)
    cells, stream = problem.cells(), Stream(problem.source, BLOCK, seed)
    sites = (cells.assign(stream[i], potentials) for i in range(-(-points // BLOCK)))
    counts = np.sum([np.bincount(site, minlength=problem.count) for site in sites], axis=0)
    return misplaced(problem, counts / counts.sum(), potentials)


class Reference:
    """Known optimal potentials, and fixed points on which to compare maps with theirs."""

    def __init__(self, problem: Problem, potentials: np.ndarray, points: int = 2**15) -> None:
        self.potentials, self._cells = potentials - potentials.mean(), problem.cells()
        self._lifted = self._cells.lift(Stream(problem.source, points, seed=2**31)[0])
        self._sites = self._cells.best(self._lifted, potentials)

    def misassigned(self, potentials: np.ndarray) -> float:
        """The share of points sent to a wrong site."""
        return float(np.mean(self._cells.best(self._lifted, potentials) != self._sites))

    def map_error(self, potentials: np.ndarray) -> float:
        """E |T_g(X) - T*(X)|²."""
        found, sites = self._cells.best(self._lifted, potentials), self._cells.sites
        wrong = found != self._sites
        return float(((sites[found[wrong]] - sites[self._sites[wrong]]) ** 2).sum() / len(found))

    def potential_error(self, potentials: np.ndarray) -> float:
        """|g - g*|², both centred."""
        return float(((potentials - potentials.mean() - self.potentials) ** 2).sum())
