"""Linear systems in a graph's Laplacian, in time and memory that grow about as its edges do.

Conjugate gradients are preconditioned by Kyng and Sachdeva's approximate elimination: taking a
node out joins its neighbours by a random tree, where exact elimination would join all pairs.
"""

import numpy as np

from optatlas.transport.laguerre.tree import compiled

MAX_ITERATIONS = 200


def solve_laplacian(
    j: np.ndarray, k: np.ndarray, weights: np.ndarray, right: np.ndarray, allowed: np.ndarray
) -> np.ndarray:
    """Solve L x = ``right`` [n], which sums to 0, until no residual is over ``allowed`` [n].

    The graph has the edges (j, k) with positive ``weights``. x is fixed only up to a constant.
    """
    order = np.random.default_rng(0).permutation(len(right))
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    j, k, room, done = place[j], place[k], 4 * len(j), False
    starts, pivots = np.zeros(len(right) + 1, np.int64), np.zeros(len(right))
    while not done:
        rows, shares = np.empty(room, np.uint32), np.empty(room)
        done, room = _eliminate(j, k, weights, starts, rows, shares, pivots), 2 * room
    graph = j.astype(np.uint32), k.astype(np.uint32), weights
    return _iterate(*graph, starts, rows, shares, pivots, right[order], allowed[order])[place]


@compiled
def _eliminate(
    j: np.ndarray,
    k: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    shares: np.ndarray,
    pivots: np.ndarray,
) -> bool:
    """Fill in the factor's columns and inverse pivots. Returns whether ``rows`` was long enough."""
    count, edges = len(pivots), len(j)
    # Each edge is in a linked list of its earlier node.
    head, after = np.full(count, -1), np.empty(edges, np.int64)
    other, weight = np.empty(edges, np.int64), weights.copy()
    for e in range(edges):
        node, other[e] = min(j[e], k[e]), max(j[e], k[e])
        after[e], head[node] = head[node], e
    slot, near, tail = np.full(count, -1), np.empty(count, np.int64), np.empty(count + 1)
    chance = 0.0
    for node in range(count):
        degree, e = 0, head[node]
        while e >= 0:
            if slot[other[e]] < 0:
                slot[other[e]], near[degree] = e, e
                degree += 1
            else:
                weight[slot[other[e]]] += weight[e]
            e = after[e]
        start = starts[node]
        if start + degree > len(rows):
            return False
        starts[node + 1], tail[degree] = start + degree, 0.0
        for a in range(1, degree):  # lightest first
            e, b = near[a], a
            while b and weight[near[b - 1]] > weight[e]:
                near[b] = near[b - 1]
                b -= 1
            near[b] = e
        for a in range(degree - 1, -1, -1):
            tail[a] = tail[a + 1] + weight[near[a]]
        pivots[node] = 1 / tail[0] if degree else 0.0
        for a in range(degree):
            e = near[a]
            rows[start + a], shares[start + a] = other[e], weight[e] * pivots[node]
            slot[other[e]] = -1
        for a in range(degree - 1):
            chance += 0.6180339887498949 - (chance >= 0.3819660112501051)
            e, b = near[a], a + 1
            while b < degree - 1 and tail[b + 1] > chance * tail[a + 1]:
                b += 1
            one, two = other[e], other[near[b]]
            other[e], weight[e] = max(one, two), shares[start + a] * tail[a + 1]
            after[e], head[min(one, two)] = head[min(one, two)], e
    return True


@compiled
def _iterate(
    j: np.ndarray,
    k: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    shares: np.ndarray,
    pivots: np.ndarray,
    residual: np.ndarray,
    allowed: np.ndarray,
) -> np.ndarray:
    count, before = len(residual), 1.0
    x, direction, z = np.zeros(count), np.zeros(count), np.empty(count)
    for _ in range(MAX_ITERATIONS):
        mean, met = residual.sum() / count, True
        for i in range(count):
            residual[i] -= mean
            z[i], met = residual[i], met and abs(residual[i]) <= allowed[i]
        if met:
            break
        for i in range(count):
            value = z[i]
            for e in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                z[rows[e]] += shares[e] * value
        product = curvature = 0.0
        for i in range(count - 1, -1, -1):
            value = z[i] * pivots[i]
            for e in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                value += shares[e] * z[rows[e]]
            z[i], product = value, product + value * residual[i]
        for i in range(count):
            direction[i], z[i] = z[i] + product / before * direction[i], 0.0
        for e in range(len(j)):
            drop = direction[j[e]] - direction[k[e]]
            z[j[e]] += weights[e] * drop
            z[k[e]] -= weights[e] * drop
            curvature += weights[e] * drop * drop
        if not (curvature > 0 and product > 0):
            break
        for i in range(count):
            x[i] += product / curvature * direction[i]
            residual[i] -= product / curvature * z[i]
        before = product
    return x
