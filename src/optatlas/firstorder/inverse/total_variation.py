"""Non-negative reconstruction with a penalty on total variation.

It minimises |A x - b|² / 2 + weight TV(x) over x ≥ 0, by the stochastic primal-dual method of
Chambolle, Ehrhardt, Richtárik and Schönlieb (2018).
"""

import math

import numba
import numpy as np

from optatlas.firstorder.inverse.baselines import scan_geometry
from optatlas.firstorder.inverse.task import Task
from optatlas.firstorder.meter import CONVERGED, Stop
from optatlas.firstorder.sets import norm

ANGLES_A_GROUP, MOST_GROUPS = 4, 64
FIRST_WEIGHT, FALL, LEAST_WEIGHT = 0.5, 2.0, 1e-5
UPDATES_A_STAGE, FEWEST_PASSES = 48, 3
SETTLED = 2e-3
RAY_SHARE, BALANCE = 0.85, 0.2  # the rays' share of the bound on the steps, and their own step
_compiled = numba.njit(cache=True, error_model="numpy", fastmath=True)


@_compiled
def _descend(
    x: np.ndarray,
    pull: np.ndarray,
    change: np.ndarray,
    groups: int,
    edges: np.ndarray,
    rate: float,
    edge_rate: float,
    weight: float,
    circle: np.ndarray,
) -> None:
    """Update the penalty's dual ``edges``, and then x. ``pull`` is A'y, and gains ``change``.

    ``edges`` holds the duals down and across, then twice each less its last value. It has a
    border of zeros at the top and left.
    """
    size = len(x)
    for i in range(size):
        here, below = x[i], x[min(i + 1, size - 1)]
        down, across, down_ahead, across_ahead = (
            edges[0, i + 1, 1:],
            edges[1, i + 1, 1:],
            edges[2, i + 1, 1:],
            edges[3, i + 1, 1:],
        )
        for j in range(size - 1):
            across_ahead[j] = here[j + 1] - here[j]
        across_ahead[size - 1] = 0
        for j in range(size):
            u = down[j] + edge_rate * (below[j] - here[j])
            v = across[j] + edge_rate * across_ahead[j]
            shrink = weight / max(weight, math.sqrt(u * u + v * v))
            down_ahead[j], across_ahead[j] = 2 * shrink * u - down[j], 2 * shrink * v - across[j]
            down[j], across[j] = shrink * u, shrink * v
        above, left, total, new, inside = (
            edges[2, i, 1:],
            edges[3, i + 1],
            pull[i],
            change[i],
            circle[i],
        )
        for j in range(size):
            total[j] += new[j]
            slope = above[j] - down_ahead[j] + left[j] - across_ahead[j]
            here[j] = max(here[j] - rate * (total[j] + groups * new[j] + slope), 0.0) * inside[j]


class _Iteration:
    """The image, and the duals of the rays and of the penalty."""

    def __init__(self, task: Task) -> None:
        system, geometry = task.system, scan_geometry(task)
        size, self._circle, self._rng = geometry.size, geometry.circle, task.rng
        rank = geometry.angles.argsort().argsort()[system.rows // size]
        group = rank % min(MOST_GROUPS, math.ceil(len(geometry.angles) / ANGLES_A_GROUP))
        masks = [group == k for k in np.unique(group)]
        self.groups, balance = len(masks), BALANCE * size
        self._parts = [(system.matrix[rays], system.data[rays]) for rays in masks]
        # Steps by the sums of rows and of columns. One angle gives a pixel at most √2.
        chords = (system.matrix @ self._circle.ravel().astype(float)).clip(1)
        angles = max(len(np.unique(rank[rays])) for rays in masks)
        self._ray_rates = [balance / chords[rays] for rays in masks]
        self._rate = RAY_SHARE / (balance * 2**0.5 * angles * self.groups)
        self._duals = [np.zeros(len(data)) for _, data in self._parts]
        self.x, self._pull = np.zeros((size, size)), np.zeros((size, size))
        self._edges = np.zeros((4, size + 1, size + 1))
        with task.meter.paused():  # compile
            self._descend(np.zeros_like(self.x), 1.0)

    def sweep(self, weight: float) -> None:
        """Update as many random groups of angles as there are groups."""
        for k in self._rng.integers(self.groups, size=self.groups):
            (part, data), old, rates = self._parts[k], self._duals[k], self._ray_rates[k]
            self._duals[k] = new = (old + rates * (part @ self.x.ravel() - data)) / (1 + rates)
            self._descend((part.T @ (new - old)).reshape(self.x.shape), weight)

    def _descend(self, change: np.ndarray, weight: float) -> None:
        rates = (
            self._rate,
            (1 - RAY_SHARE) / (8 * self._rate),
        )  # the differences have a squared norm under 8
        _descend(self.x, self._pull, change, self.groups, self._edges, *rates, weight, self._circle)


def total_variation(task: Task) -> None:
    """Lower the weight in stages, each starting where the last one ended. A step is a pass.

    Each stage's image is reported, so the rule that stops the run chooses the weight. With
    ``tuning.weight`` the stages end there, and the run goes on until the image has settled.

    Args:
        task: The run, which ``solve`` makes. Its system must be a scan's.
    """
    run, data, goal = _Iteration(task), task.system.data, task.tuning.weight
    passes = max(FEWEST_PASSES, math.ceil(UPDATES_A_STAGE / run.groups))
    task.last = run.x.ravel()
    # The best weight is near 2 σ √angles, so the first suits noise of a quarter of the data.
    weight = first = FIRST_WEIGHT * norm(data) / math.sqrt(len(run.x)) or 1.0
    if goal:
        weight = goal * FALL ** max(0, round(math.log(first / goal, FALL)))
    while True:
        before = task.last.copy()
        for _ in range(passes):
            task.spend(1, 1)
            task.weight = weight
            run.sweep(weight)
        if weight > (goal or LEAST_WEIGHT * first):
            weight /= FALL
        elif norm(task.last - before) <= SETTLED * norm(task.last):
            raise Stop(CONVERGED)
        if not goal:
            task.report(task.last, urgent=True)
