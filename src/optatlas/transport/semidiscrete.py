"""A semi-discrete transport problem, and the one form of every solver."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from optatlas.core.errors import InputError
from optatlas.transport.cells import Cells, Cost, cost_matrix
from optatlas.transport.sources import Source, as_points, shares

PILOT_POINTS, MAX_PILOT_POINTS = 1024, 2**22


class Unsuited(InputError):
    """A solver does not cover this kind of problem."""


class Problem:
    """Split a source among sites, in given shares and at the least cost.

    Site j gets the points x where c(x, y_j) - g_j is least, and solvers find the potentials g.

    Args:
        source: The mass to share.
        sites: [M, d] distinct points.
        weights: [M] positive numbers, which are scaled to sum to 1; by default equal.
        cost: The power p > 1 of |x - y|^p, or a function (points, sites) -> [n, M].
    """

    def __init__(
        self, source: Source, sites: ArrayLike, weights: ArrayLike | None = None, cost: Cost = 2.0
    ) -> None:
        self.source, self.cost, self.sites = source, cost, as_points(sites, "sites")
        self.count, self.dimension = self.sites.shape
        self.weights = shares(np.ones(self.count) if weights is None else weights, "sites")
        if self.weights.shape != (self.count,):
            raise InputError(f"sites: {self.count} sites have {self.weights.size} weights")
        if source.dimension != self.dimension:
            raise InputError(
                f"the source has {source.dimension} coordinates and the sites {self.dimension}"
            )
        if not self.weights.all() or len(np.unique(self.sites, axis=0)) < self.count:
            raise InputError("sites must be distinct, with weights above 0; use sites.merge first")
        if not callable(cost) and not cost > 1:
            raise InputError(f"the cost's power must be above 1, not {cost}")
        self.pilot = source.draw(PILOT_POINTS, np.random.default_rng(0))
        """Points of the source, from which solvers take their scales."""
        self.center = self.pilot.mean(axis=0)

    def cells(self, *, single: bool = False, device: str = "cpu") -> Cells:
        """What assigns points of the source to the sites."""
        return Cells(self.sites, self.cost, self.center, single=single, device=device)

    def projection_radius(self) -> float:
        """An R such that some optimal g lies in [-R, R]^M, even for an unbounded source.

        R bounds the cost on a set K of mass at least 1 - min(w) / 4. Every optimal cell meets K,
        so no two optimal potentials differ by more.
        """
        if self.source.bounds and not callable(self.cost):
            low, high = self.source.bounds
            farthest = np.maximum(self.sites - low, high - self.sites)
            return float(np.linalg.norm(farthest, axis=1).max() ** self.cost)
        rng, least = np.random.default_rng(1), self.weights.min()
        draws = min(40 / least, MAX_PILOT_POINTS)
        size = max(16, 2**20 // self.count) if callable(self.cost) else 2**13
        blocks = (self.source.draw(size, rng) for _ in range(int(draws // size) + 1))
        if callable(self.cost):
            reach = [np.ptp(cost_matrix(x, self.sites, self.cost), axis=1) for x in blocks]
            return float(np.quantile(reach, 1 - least / 4))
        distances = [np.linalg.norm(x - self.center, axis=1) for x in blocks]
        outermost = np.linalg.norm(self.sites - self.center, axis=1).max()
        return float((np.quantile(distances, 1 - least / 4) + outermost) ** self.cost)


@dataclass(frozen=True)
class Effort:
    """How hard a solver works."""

    samples: int | None = None
    """Points to draw; None is 2,048 a site, but at least 2^20 and at most 2^22."""
    tolerance: float | None = None
    """Stop sooner, once the mass error on fresh points is this small."""
    seed: int = 0
    """The seed of the points."""
    device: str = "cpu"
    """Where to compute."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Settings that were tuned for this solver and problem."""

    def budget(self, problem: Problem) -> int:
        """The number of points to draw."""
        return self.samples or int(np.clip(2048 * problem.count, 2**20, 2**22))


DEFAULT_EFFORT = Effort()


@dataclass(frozen=True)
class Solution:
    """What a solver found."""

    potentials: np.ndarray
    """g, as [M]. Adding a constant changes no cell."""
    samples: int = 0
    """The points that it drew."""
    steps: int = 0
    """The updates that it made."""


class Solver(Protocol):
    """Finds the potentials."""

    def __call__(self, problem: Problem, effort: Effort, /) -> Solution:
        """Solve a problem.

        Args:
            problem: The source, the sites and the cost.
            effort: The budget.

        Returns:
            The [M] potentials, with the counts of samples and steps.

        Raises:
            Unsuited: The solver does not take this kind of problem.
        """
