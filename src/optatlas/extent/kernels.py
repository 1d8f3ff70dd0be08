"""The one form of every kernel method; the classical kernels; the construction without training."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from optatlas.core.errors import InputError
from optatlas.extent.frames import chunked, span
from optatlas.extent.widths import Cloud, even_directions, extremes, rim

GREEDY_DIRECTIONS, SPHERE_RADIUS = 1024, 3.0


@dataclass(frozen=True)
class Task:
    """Choose at most ``size`` points that keep the widths of ``cloud``."""

    cloud: Cloud
    """The points."""
    size: int
    """The most points in the kernel."""
    seed: int = 0
    """The seed of every random choice."""
    network: Any = None
    """A trained ``KernelNetwork``, for the methods that use one."""

    def directions(self) -> np.ndarray:
        """``size`` even directions of the whitened frame."""
        return even_directions(self.size, self.cloud.frame.rank)


class KernelMethod(Protocol):
    """Finds a kernel."""

    def __call__(self, task: Task, /) -> Any:
        """Choose the points.

        Args:
            task: The cloud and the most points to keep.

        Returns:
            Row numbers [k] of a subset, or a relaxed kernel's points [k, d] in the user's units.
        """


def find_kernel(method: KernelMethod, task: Task) -> np.ndarray:
    """Run a method and check its answer. A cloud of fewer than ``size`` points is its own.

    Args:
        method: Such as :func:`greedy`.
        task: The cloud and the most points to keep.

    Returns:
        Distinct row numbers [k], or the points [k, d] of a relaxed kernel.

    Raises:
        InputError: The method's answer is not a kernel of that size.
    """
    cloud = task.cloud
    if len(cloud.points) < task.size:
        return np.arange(len(cloud.points))
    if cloud.frame.rank < 2:
        ends = extremes(cloud.whitened, even_directions(2, 1)) if cloud.frame.rank else [0]
        return np.unique(ends)
    kernel = np.asarray(method(task))
    cloud.kernel_points(kernel)
    if len(kernel := np.unique(kernel, axis=0)) > task.size:
        raise InputError(f"a method returned {len(kernel)} points for a kernel of {task.size}")
    return kernel


def grid(task: Task) -> np.ndarray:
    """The extreme points along even directions."""
    return extremes(task.cloud.whitened, task.directions())


def nearest(task: Task) -> np.ndarray:
    """The nearest points to even sites on a sphere around the cloud, after Dudley."""
    return extremes(task.cloud.whitened, task.directions(), bend=1 / (2 * SPHERE_RADIUS))


def extreme_rows(whitened: np.ndarray, rows: np.ndarray | None = None) -> tuple[np.ndarray, ...]:
    """Even directions, then their opposites, and the row that is extreme in each.

    ``rows`` include the hull's vertices, if they are known already.
    """
    half = even_directions(GREEDY_DIRECTIONS, whitened.shape[1])[: GREEDY_DIRECTIONS // 2]
    directions, rows = np.vstack([half, -half]), rim(whitened) if rows is None else rows
    return directions, rows[extremes(whitened[rows], directions)]


def greedy(task: Task) -> np.ndarray:
    """Again and again, the extreme point of the direction with the largest relative gap.

    Args:
        task: The cloud and the most points to keep.

    Returns:
        Row numbers [k], in the order chosen. They are fewer than ``size`` if no gap is left.
    """
    cloud = task.cloud
    directions, rows = extreme_rows(cloud.whitened, cloud.rim)
    support = (directions * cloud.whitened[rows]).sum(axis=1)
    width = support + np.roll(support, len(rows) // 2)
    chosen = [rows[width.argmax()]]
    reached = directions @ cloud.whitened[chosen[0]]
    while len(chosen) < task.size and (gaps := (support - reached) / width).max() > 1e-12:
        chosen.append(rows[gaps.argmax()])
        reached = np.maximum(reached, directions @ cloud.whitened[chosen[-1]])
    return np.array(chosen)


def random_subset(task: Task) -> np.ndarray:
    """Rows at random."""
    return np.random.default_rng(task.seed).choice(len(task.cloud.points), task.size, replace=False)


def relaxed_points(points: np.ndarray, directions: np.ndarray, eps: float) -> np.ndarray:
    """For each direction u, the mean of the points weighted by ReLU(⟨u, p⟩ - h(u) + eps w(u)).

    If every unit vector is within delta of a direction, the support function falls by at most
    (eps + delta) times the diameter. Nothing here depends on the number of points.
    """
    low, high = span(points, 0 * points[0], directions)
    level, totals, sums = high - eps * (high - low), np.zeros(len(directions)), 0 * directions
    for chunk in chunked(points, 4096):
        weights = np.maximum(directions @ chunk.T - level[:, None], 0)
        totals, sums = totals + weights.sum(axis=1), sums + weights @ chunk
    return sums / totals[:, None]


def matching_eps(size: int, dimension: int) -> float:
    """The order of the best error that ``size`` points allow."""
    return size ** (-2 / (dimension - 1)) / 4


def construction(task: Task) -> np.ndarray:
    """The relaxed kernel that the network could express, with no training."""
    cloud = task.cloud
    eps = matching_eps(task.size, cloud.frame.rank)
    return cloud.frame.outward(relaxed_points(cloud.whitened, task.directions(), eps))
