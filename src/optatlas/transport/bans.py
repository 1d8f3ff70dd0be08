"""Huge costs, which people write for pairs that must not be used, as infinite ones."""

from dataclasses import dataclass

import numpy as np

from optatlas.transport.cells import CostFunction, cost_matrix, refuse_unserved

MARKER, HUGE, ABSURD = 1e3, 1e9, 1e18
"""Ratios to the other costs. One repeated value is a ban from the first on, and any value from the
second. The last replaces the second for an unbounded source, whose far points cost much."""
PILOT_ENTRIES = 2**21


@dataclass(frozen=True)
class Banning:
    """A cost function whose values from ``threshold`` on are infinite."""

    function: CostFunction
    threshold: float

    def __call__(self, points: np.ndarray, sites: np.ndarray, /) -> np.ndarray:
        """The [n, M] costs."""
        costs = np.asarray(self.function(points, sites), float)
        return np.where(costs >= self.threshold, np.inf, costs)


def with_bans(
    cost: CostFunction, pilot: np.ndarray, sites: np.ndarray, *, bounded: bool
) -> Banning:
    """Find where bans begin, from a gap in the sizes of the costs at ``pilot`` points."""
    if isinstance(cost, Banning):
        return cost
    points = pilot[: max(PILOT_ENTRIES // len(sites), 16)]
    costs = cost_matrix(points, sites, cost)
    refuse_unserved(points, least := costs.min(axis=1))
    # Most points have a site that they may use, so no ban is as low as a usual least cost.
    usual = max(np.median(np.abs(least)), -costs.min())
    sizes = np.unique(np.append(costs[np.isfinite(costs) & (costs > usual)], usual))
    sizes = sizes[sizes > 0]
    marker = (sizes[1:] / MARKER >= sizes[:-1]) & (sizes[1:] >= 0.999 * sizes[-1:])
    if (gaps := np.flatnonzero(marker | (sizes[1:] / HUGE >= sizes[:-1]))).size:
        return Banning(cost, float(sizes[gaps[0] + 1]) / 2)
    return Banning(cost, float(sizes.max(initial=0) or 1) * (HUGE if bounded else ABSURD))


def capped(costs: np.ndarray, times: float = 1.0) -> np.ndarray:
    """Costs with each ban made finite: ``times`` the range of the others above their largest."""
    if (allowed := np.isfinite(costs)).all():
        return costs
    most = costs.max(where=allowed, initial=-np.inf)
    return np.where(allowed, costs, most + times * ((most - costs.min()) or 1.0))
