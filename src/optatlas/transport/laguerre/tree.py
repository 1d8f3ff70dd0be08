"""A tree over the sites that says which of them can win at a point.

Site j scores h_j - 2 x·y_j at the point x, where its height h_j is |y_j|² - g_j, and the least
score wins. Each node keeps its sites' box and a plane that lies under their heights. A plane
prunes where a constant would not, as when cells lie far from their sites.
"""

import numba
import numpy as np
from scipy.spatial import KDTree

compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
inlined = numba.njit(inline="always", error_model="numpy")
LEAF, MAX_DEPTH = 8, 64


def halve(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order of [n, d] points that keeps near ones together, and the nodes' ranges of it."""
    # Without ties, SciPy splits every range in the middle, as the ranges here do.
    jitter = 1e-9 * np.ptp(points, axis=0).max() * np.random.default_rng(0).random(points.shape)
    levels = [np.array([[0, len(points)]])] * 2
    while len(points) > LEAF * len(levels[-1]):
        start, stop = levels[-1].T
        middle = (start + stop) // 2
        levels.append(np.column_stack([start, middle, middle, stop]).reshape(-1, 2))
    return KDTree(points + jitter, LEAF // 2).indices, np.concatenate(levels)


class Tree:
    """Sites in an order that halving splits well. Node n has the children 2n and 2n + 1.

    Attributes:
        order: [M], the given index of each of ``sites``.
        sites: [M, d], in that order.
        spans: [nodes, 2], each node's range of sites. The second half of the nodes are leaves.
    """

    def __init__(self, sites: np.ndarray) -> None:
        self.order, self.spans = halve(sites)
        self.sites = np.ascontiguousarray(sites[self.order])
        self._boxes = _boxes(self.sites, self.spans)

    def bounds(self, heights: np.ndarray) -> np.ndarray:
        """For each node: its box's centre and half sides, and its plane's half slope and level."""
        return _fit(self.sites, heights, self.spans, self._boxes)

    def best(self, points: np.ndarray, heights: np.ndarray) -> np.ndarray:
        """The winning site of each of [n, d] points. Heights and results are in the given order."""
        heights, points = heights[self.order], np.ascontiguousarray(points)
        return self.order[_best(points, self.sites, heights, self.spans, self.bounds(heights))]


@compiled
def _boxes(sites: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Each node's centre, half sides, mean and scatter matrix, as [nodes, 3 + d, d]."""
    d = sites.shape[1]
    boxes = np.zeros((len(spans), 3 + d, d))
    for node in range(1, len(spans)):
        start, stop = spans[node, 0], spans[node, 1]
        for a in range(d):
            low, high, total = np.inf, -np.inf, 0.0
            for j in range(start, stop):
                low, high = min(low, sites[j, a]), max(high, sites[j, a])
                total += sites[j, a]
            boxes[node, 0, a], boxes[node, 1, a] = (low + high) / 2, (high - low) / 2
            boxes[node, 2, a] = total / (stop - start)
            for b in range(a + 1):
                total = 0.0
                for j in range(start, stop):
                    total += (sites[j, a] - boxes[node, 2, a]) * (sites[j, b] - boxes[node, 2, b])
                boxes[node, 3 + a, b] = boxes[node, 3 + b, a] = total
    return boxes


@compiled
def _fit(
    sites: np.ndarray, heights: np.ndarray, spans: np.ndarray, boxes: np.ndarray
) -> np.ndarray:
    d = sites.shape[1]
    bounds, moment = np.zeros((len(spans), 3 * d + 1)), np.empty(d)
    for node in range(1, len(spans)):
        start, stop = spans[node, 0], spans[node, 1]
        for a in range(d):
            total = 0.0
            for j in range(start, stop):
                total += (sites[j, a] - boxes[node, 2, a]) * (heights[j] - heights[start])
            moment[a] = total / 2
            bounds[node, a], bounds[node, d + a] = boxes[node, 0, a], boxes[node, 1, a]
        for _ in range(4):  # least squares by Gauss-Seidel: any slope gives a true bound
            for a in range(d):
                rest = moment[a]
                for b in range(d):
                    rest -= boxes[node, 3 + a, b] * bounds[node, 2 * d + b]
                if boxes[node, 1, a] > 1e-12:
                    bounds[node, 2 * d + a] += rest / boxes[node, 3 + a, a]
        level = np.inf
        for j in range(start, stop):
            height = heights[j]
            for a in range(d):
                height -= 2 * bounds[node, 2 * d + a] * (sites[j, a] - bounds[node, a])
            level = min(level, height)
        bounds[node, 3 * d] = level
    return bounds


@inlined
def least_score(bounds: np.ndarray, node: int, points: np.ndarray, i: int, d: int) -> float:
    """A score that no site of the node is under at ``points[i]``."""
    total = 0.0
    for a in range(d):
        x = points[i, a]
        total += x * bounds[node, a] + abs(bounds[node, 2 * d + a] - x) * bounds[node, d + a]
    return bounds[node, 3 * d] - 2 * total


@inlined
def start_search(spans: np.ndarray, site: int, stack: np.ndarray) -> int:
    """Stack nodes that cover all sites, the nearest to ``site`` on top. Returns their count."""
    node, top = 1, 0
    while 2 * node < len(spans):
        node = 2 * node + (site >= spans[2 * node, 1])
        stack[top] = node ^ 1
        top += 1
    stack[top] = node
    return top + 1


@inlined
def next_leaf(
    bounds: np.ndarray, stack: np.ndarray, top: int, corners: np.ndarray, count: int, d: int
) -> tuple[int, int]:
    """The next leaf that may cut a cell, or 0, and the stack's new size.

    A row of ``corners`` is a corner's d coordinates and the cell's own score there.
    """
    leaf = 0
    while top and not leaf:
        top -= 1
        node, margin = stack[top], np.inf
        for v in range(count):
            margin = min(margin, least_score(bounds, node, corners, v, d) - corners[v, d])
        if margin < 0 and 2 * node >= len(bounds):
            leaf = node
        elif margin < 0:
            left = least_score(bounds, 2 * node, corners, 0, d)
            first = 2 * node + (least_score(bounds, 2 * node + 1, corners, 0, d) < left)
            stack[top], stack[top + 1] = first ^ 1, first
            top += 2
    return leaf, top


@compiled
def _best(
    points: np.ndarray,
    sites: np.ndarray,
    heights: np.ndarray,
    spans: np.ndarray,
    bounds: np.ndarray,
) -> np.ndarray:
    d = sites.shape[1]
    found, stack = np.zeros(len(points), np.int64), np.empty(MAX_DEPTH, np.int64)
    point = np.empty((1, d + 1))
    for i in range(len(points)):
        for a in range(d):
            point[0, a] = points[i, a]
        point[0, d], stack[0], top = np.inf, 1, 1
        while top:
            leaf, top = next_leaf(bounds, stack, top, point, 1, d)
            for j in range(spans[leaf, 0], spans[leaf, 1] if leaf else 0):
                score = heights[j]
                for a in range(d):
                    score -= 2 * point[0, a] * sites[j, a]
                if score < point[0, d]:
                    point[0, d], found[i] = score, j
    return found
