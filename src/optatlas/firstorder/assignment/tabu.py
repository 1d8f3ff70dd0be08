"""Robust tabu search over pair swaps (Taillard, 1991), compiled. A step costs O(n²)."""

import numba
import numpy as np

from optatlas.firstorder.assignment.instance import Plain

_compiled = numba.njit(cache=True, fastmath={"reassoc", "contract", "nsz"})


def swap_changes(plain: Plain, order: np.ndarray) -> np.ndarray:
    """The change in cost from swapping the places of items i and j, for every pair."""
    a, q = plain.a, plain.b[order][:, order]
    m = a @ q.T + a.T @ q + plain.c[:, order]

    def crossed(x: np.ndarray) -> np.ndarray:
        return x + x.T - x.diagonal() - x.diagonal()[:, None]

    return crossed(m) + crossed(a) * crossed(q)


class Walk:
    """A walk from one permutation, which can be continued.

    Attributes:
        best: The best permutation that it has met.
    """

    def __init__(self, plain: Plain, order: np.ndarray, rng: np.random.Generator) -> None:
        self._order, self.best, self._rng = order.astype(np.int64), order.astype(np.int64), rng
        a, q = plain.a, plain.b[order][:, order]
        # Where one matrix is symmetric the other may be made so, which halves the work.
        if np.array_equal(a, a.T):
            layers = [a], [q + q.T]
        elif np.array_equal(q, q.T):
            layers = [a + a.T], [q]
        else:
            layers = [a, a.T], [q, q.T]
        self._a, self._q = (np.ascontiguousarray(layer, float) for layer in layers)
        self._c = np.ascontiguousarray(plain.c + np.outer(a.diagonal(), plain.b.diagonal()))
        for layer in (*self._a, *self._q):  # the diagonals are a linear cost, and are now in it
            np.fill_diagonal(layer, 0)
        self._changes = np.ascontiguousarray(swap_changes(plain, order))
        self._free_at, self._state = np.zeros(a.shape, np.int64), np.zeros(3)
        self._noise = 1e-15 * float(np.abs(a).sum() * np.abs(q).max() + np.abs(plain.c).sum())

    def advance(self, steps: int, *, uphill: bool = True) -> np.ndarray:
        """Take the best allowed swap so many times; without ``uphill``, stop at a local minimum."""
        n = len(self.best)
        tenures = self._rng.integers(int(0.9 * n), int(1.1 * n) + 2, (steps, 2))
        tables = self._a, self._q, self._c, self._changes, self._free_at
        _walk(*tables, self._order, self.best, self._state, tenures, self._noise, uphill)
        return self.best


@_compiled
def _walk(
    a: np.ndarray,
    q: np.ndarray,
    c: np.ndarray,
    changes: np.ndarray,
    free_at: np.ndarray,
    order: np.ndarray,
    best: np.ndarray,
    state: np.ndarray,
    tenures: np.ndarray,
    noise: float,
    uphill: bool,
) -> None:
    """``state`` is the step, and the current and least cost above the start's."""
    n, now, cost, least = len(order), int(state[0]), state[1], state[2]
    u, v = np.empty(n), np.empty(n)
    for step in range(len(tenures)):
        now += 1
        r, s, change = -1, -1, np.inf
        for i in range(1, n):
            row = changes[i]
            for j in range(i):
                if row[j] < change and (
                    free_at[i, order[j]] <= now
                    or free_at[j, order[i]] <= now
                    or cost + row[j] < least - noise
                ):
                    r, s, change = i, j, row[j]
        if not uphill and change >= -noise:
            break
        if r < 0:
            continue
        free_at[r, order[r]], free_at[s, order[s]] = now + tenures[step, 0], now + tenures[step, 1]
        order[r], order[s] = order[s], order[r]
        cost += change
        if cost < least - noise:
            least = cost
            for i in range(n):
                best[i] = order[i]
        for layer in range(len(a)):
            _swap(a[layer], q[layer], changes, r, s, u, v)
        _refresh(a, q, c, changes, order, r)
        _refresh(a, q, c, changes, order, s)
    state[0], state[1], state[2] = now, cost, least


@_compiled
def _swap(
    a: np.ndarray, q: np.ndarray, changes: np.ndarray, r: int, s: int, u: np.ndarray, v: np.ndarray
) -> None:
    """Swap r and s in q, and update the changes of the pairs that hold neither."""
    n = len(u)
    for k in range(n):
        q[r, k], q[s, k] = q[s, k], q[r, k]
    for k in range(n):
        q[k, r], q[k, s] = q[k, s], q[k, r]
    for k in range(n):
        u[k], v[k] = a[r, k] - a[s, k], q[r, k] - q[s, k]
    for i in range(1, n):
        row, ui, vi = changes[i], u[i], v[i]
        for j in range(i):
            row[j] -= (ui - u[j]) * (vi - v[j])


@_compiled
def _refresh(
    a: np.ndarray, q: np.ndarray, c: np.ndarray, changes: np.ndarray, order: np.ndarray, r: int
) -> None:
    """Compute afresh the changes of the pairs that hold r."""
    n = len(order)
    for j in range(n):
        change = c[r, order[j]] + c[j, order[r]] - c[r, order[r]] - c[j, order[j]]
        for layer in range(len(a)):
            for k in range(n):
                change += (a[layer, r, k] - a[layer, j, k]) * (q[layer, j, k] - q[layer, r, k])
            change += a[layer, r, j] * q[layer, j, r] + a[layer, j, r] * q[layer, r, j]
        if len(a) == 2:  # the pair's own two entries, which the sums above have counted twice
            change -= (a[0, r, j] - a[0, j, r]) * (q[0, j, r] - q[0, r, j])
        changes[max(r, j), min(r, j)] = change
