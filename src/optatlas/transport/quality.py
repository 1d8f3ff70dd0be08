"""How good potentials are: achieved masses, transport cost and misassigned points."""

from dataclasses import dataclass

import numpy as np

from optatlas.transport.cells import paired_costs
from optatlas.transport.newton import exact_masses, is_planar
from optatlas.transport.semidiscrete import Problem
from optatlas.transport.sources import Samples, Stream

BLOCK = 2**14


def total_variation(masses: np.ndarray, weights: np.ndarray) -> float:
    """The share of all mass that is in excess at some site."""
    return float(np.abs(masses - weights).sum() / 2)


def noise_floor(weights: np.ndarray, points: int) -> float:
    """The total variation that perfect cells show on so many independent points."""
    return float(np.sqrt(weights * (1 - weights) / (2 * np.pi * points)).sum())


@dataclass(frozen=True)
class Quality:
    """A map, measured on fresh independent points."""

    masses: np.ndarray
    """[M]; exact for a rectangle, and for a source of fewer rows than the points asked for."""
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
) -> Quality:
    """Measure potentials on points that no solver saw.

    Args:
        problem: The source, the sites and the cost.
        potentials: [M], from any solver.
        points: About how many points to draw. A source of fewer rows is used whole.
        seed: The seed of those points.
        device: Where to compute, such as ``cpu`` or ``cuda``.

    Returns:
        The cells' ``masses`` [M] and ``centroids`` [M, d], the ``mass_error`` in total variation
        with its ``noise_floor``, and the mean ``cost`` with its standard error.
    """
    source, cells, count = problem.source, problem.cells(device=device), problem.count
    whole = isinstance(source, Samples) and len(source.points) <= points
    blocks = 1 if whole else -(-points // BLOCK)
    stream, points = Stream(source, BLOCK, seed, sobol=False), blocks * BLOCK
    masses, moments = np.zeros(count), np.zeros((problem.dimension, count))
    cost = square = 0.0
    for number in range(blocks):
        if whole and isinstance(source, Samples):
            x, share = source.points, source.weights
        else:
            x, share = stream[number], np.full(BLOCK, 1 / points)
        site = cells.assign(x, potentials)
        costs = paired_costs(x, problem.sites[site], problem.cost)
        masses += np.bincount(site, share, count)
        moments += [np.bincount(site, share * axis, count) for axis in x.T]
        cost, square = cost + share @ costs, square + share @ costs**2
    centroids = (moments / np.where(masses > 0, masses, np.nan)).T
    if planar := is_planar(problem):
        masses = exact_masses(problem, potentials)
    return Quality(
        masses,
        centroids,
        total_variation(masses, problem.weights),
        0.0 if whole or planar else noise_floor(problem.weights, points),
        float(cost),
        0.0 if whole else float(np.sqrt(max(square - cost**2, 0) / points)),
    )


def mass_error(problem: Problem, potentials: np.ndarray, points: int, seed: int) -> float:
    """The total variation alone: exact in a rectangle, and otherwise on Sobol points."""
    if is_planar(problem):
        return total_variation(exact_masses(problem, potentials), problem.weights)
    cells, stream = problem.cells(), Stream(problem.source, BLOCK, seed)
    sites = (cells.assign(stream[i], potentials) for i in range(-(-points // BLOCK)))
    counts = np.sum([np.bincount(site, minlength=problem.count) for site in sites], axis=0)
    return total_variation(counts / counts.sum(), problem.weights)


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
