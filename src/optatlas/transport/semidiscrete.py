"""A semi-discrete transport problem, and the one form of every solver."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from optatlas.core.errors import InputError
from optatlas.transport.bans import with_bans
from optatlas.transport.cells import Cells, Cost, cost_matrix
from optatlas.transport.sources import Samples, Source, as_points, shares
from optatlas.transport.sphere import GreatCircle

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
        cost: The power p ≥ 1 of |x - y|^p, a ``GreatCircle``, or a function (points, sites) ->
            [n, M], whose infinite and huge values are bans.
        demand: The source's whole mass, in the unit of the weights. It makes them ceilings: a
            site takes at most its weight.
    """

    def __init__(
        self,
        source: Source,
        sites: ArrayLike,
        weights: ArrayLike | None = None,
        cost: Cost = 2.0,
        *,
        demand: float | None = None,
    ) -> None:
        self.source, self.cost, self.sites = source, cost, as_points(sites, "sites")
        self.count, self.dimension = self.sites.shape
        given = np.ones(self.count) if weights is None else np.asarray(weights, float)
        self.weights = shares(given, "sites")
        if self.weights.shape != (self.count,):
            raise InputError(f"sites: {self.count} sites have {self.weights.size} weights")
        if source.dimension != self.dimension:
            raise InputError(
                f"the source has {source.dimension} coordinates and the sites {self.dimension}"
            )
        if not self.weights.all() or len(np.unique(self.sites, axis=0)) < self.count:
            raise InputError("sites must be distinct, with weights above 0; use sites.merge first")
        if not callable(cost) and not cost >= 1:
            raise InputError(f"the cost's power must be 1 or more, not {cost}")
        if cost == 1 and self.dimension == 1 and not isinstance(source, Samples):
            raise InputError("on a line, power 1 leaves the cells undecided; set it above 1")
        if demand is not None and not 0 < demand <= given.sum() * (1 + 1e-12):
            raise InputError(
                f"the sites can take {given.sum():,.12g} in all, and the demand is {demand:,.12g}; "
                "add capacity, or give both in one unit"
            )
        self.has_room = demand is not None and bool(given.sum() > demand * (1 + 1e-12))
        """Whether the weights are ceilings that add up to more than the demand."""
        self.limits = given / demand if demand and self.has_room else self.weights
        """[M]: the share of the source that each site may take."""
        self.pilot = source.draw(PILOT_POINTS, np.random.default_rng(0))
        """Points of the source, from which solvers take their scales."""
        self.center = self.pilot.mean(axis=0)
        if isinstance(cost, GreatCircle):
            cost.check(self.sites, "sites")
            cost.check(np.array(source.bounds or self.pilot), "source")
        elif callable(cost):
            self.cost = with_bans(cost, self.pilot, self.sites, bounded=bool(source.bounds))

    def levelled(self, potentials: np.ndarray) -> np.ndarray:
        """Potentials [M] with their mean at 0; under ceilings, with unfilled sites at 0."""
        return potentials - (potentials.max() if self.has_room else potentials.mean())

    def misfit(self, masses: np.ndarray, potentials: np.ndarray) -> np.ndarray:
        """Each cell's mass less what it should be. A site of the top potential may have room."""
        excess = masses - self.limits
        if not self.has_room:
            return excess
        top = potentials >= potentials.max() - 1e-10 * np.ptp(potentials)
        return np.where(top, excess.clip(min=0), excess)

    def refuse_ceilings(self) -> None:
        """Raise ``Unsuited`` for a solver that fills every site."""
        if self.has_room:
            raise Unsuited("only newton and simplex take ceilings")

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
            reach, links = [], 1
            for costs in (cost_matrix(x, self.sites, self.cost) for x in blocks):
                allowed = np.isfinite(costs)
                reach.append(costs.max(axis=1, where=allowed, initial=-np.inf) - costs.min(axis=1))
                links = links if allowed.all() else self.count  # bans leave only chains of sites
            return links * float(np.quantile(reach, 1 - least / 4))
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
    exact: bool = False
    """Whether it checked that this is the optimum."""
    plan: sparse.coo_array | None = None
    """For a table of n rows, the share of the whole mass that each sends to each site: [n, M]."""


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
