"""Robust tabu search over pair swaps (Taillard, 1991), compiled. A step costs O(n²)."""

from functools import cached_property

import numba
import numpy as np

from optatlas.firstorder.assignment.instance import Plain

_compiled = numba.njit(cache=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")
_Tables = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]
_EXACT_IN_FLOAT32, _LANES, _NEVER = 2**24, 32, 1e30
LONG, SHORT = (0.9, 1.1), (0.03, 0.35)
"""For how many steps a move stays tabu, as shares of n."""


def _crossed(x: np.ndarray) -> np.ndarray:
    return x + x.T - x.diagonal() - x.diagonal()[:, None]


def swap_changes(plain: Plain, order: np.ndarray) -> np.ndarray:
    """The change in cost from swapping the places of items i and j, for every pair."""
    a, q = plain.a, plain.b[order][:, order]
    return _crossed(a @ q.T + a.T @ q + plain.c[:, order]) + _crossed(a) * _crossed(q)


class Layers:
    """A problem's matrices as the compiled loops want them, which all its walks share."""

    def __init__(self, plain: Plain) -> None:
        a, b, c = plain.a, plain.b, plain.c
        # Where one matrix is symmetric the other may be made so, which halves the work.
        if np.array_equal(a, a.T):
            layers = [a], [b + b.T]
        elif np.array_equal(b, b.T):
            layers = [a + a.T], [b]
        else:
            layers = [a, a.T], [b, b.T]
        size = np.abs(a)
        most = 4 * ((size.sum(0) + size.sum(1)).max() * np.abs(b).max() + np.abs(c).max())
        # Small whole numbers are exact in float32, of which a CPU takes twice as many at once.
        exact = most < _EXACT_IN_FLOAT32 and all(np.array_equal(m, m.round()) for m in (a, b, c))
        self.dtype = np.dtype(np.float32 if exact else np.float64)
        self.noise = 0.0 if exact else float(1e-14 * most)
        self.a, self.b = (np.ascontiguousarray(layer, self.dtype) for layer in layers)
        self.c, self._plain = np.ascontiguousarray(c, self.dtype), plain

    @cached_property
    def crossed(self) -> np.ndarray:
        """What a pair of items, and a pair of places, add to their own swap."""
        return np.array([_crossed(self._plain.a), _crossed(self._plain.b)], self.dtype)


class Walk:
    """A walk from one permutation, which can be continued.

    Attributes:
        best: The best permutation that it has met.
        stuck: Whether a descent has reached a local minimum.
    """

    def __init__(self, plain: Plain | Layers, order: np.ndarray, rng: np.random.Generator) -> None:
        self._order, self.best, self._rng = order.astype(np.int64), order.astype(np.int64), rng
        self._layers = layers = plain if isinstance(plain, Layers) else Layers(plain)
        n = len(order)
        # Entry [d - 1, i] is the pair (i, i + d mod n), so that all rows are equally long.
        shape = n // 2, -(-n // _LANES) * _LANES
        self._prices = np.zeros((n, shape[1]), layers.dtype)
        self._prices[:, :n] = layers.c
        for a, b in zip(layers.a, layers.b, strict=True):
            self._prices[:, :n] += a.T @ b[order]
        self._changes = np.full(shape, _NEVER, layers.dtype)
        self._until, self._free_at = np.zeros(shape, np.int32), np.zeros((n, n), np.int32)
        self._state, self.stuck = np.zeros(3), False
        for item in range(n):
            _refresh(*self._tables(), item)

    def _tables(self) -> _Tables:
        crossed = self._layers.crossed
        return crossed, self._prices, self._changes, self._until, self._free_at, self._order

    def advance(
        self, steps: int, *, uphill: bool = True, tenure: tuple[float, float] = LONG
    ) -> np.ndarray:
        """Take the best allowed swap so many times; without ``uphill``, stop at a local minimum."""
        layers, (low, high) = self._layers, (int(share * len(self.best)) for share in tenure)
        tenures = self._rng.integers(max(low, 2), high + 4, (steps, 2), np.int32)
        self.stuck = _walk(
            layers.a,
            layers.b,
            *self._tables(),
            self.best,
            self._state,
            tenures,
            layers.noise,
            uphill,
        )
        return self.best


def try_swaps(layers: Layers, order: np.ndarray, first: int, count: int) -> int:
    """Try so many items, from ``first`` on, with every other. Swap in place; count the swaps."""
    return _try_swaps(layers.a, layers.b, layers.c, order, first, count, layers.noise)


@_compiled
def _try_swaps(
    a: np.ndarray,
    b: np.ndarray,
    c: np.ndarray,
    order: np.ndarray,
    first: int,
    count: int,
    noise: float,
) -> int:
    n, swaps = len(order), 0
    for turn in range(first, first + count):
        r = turn % n
        for s in range(n):
            here, there = order[r], order[s]
            change = c[r, there] + c[s, here] - c[r, here] - c[s, there]
            for layer in range(len(a)):
                x, y = a[layer], b[layer]
                for k in range(n):
                    place = np.uint64(order[k])
                    change += (x[r, k] - x[s, k]) * (y[there, place] - y[here, place])
                # What the sum has wrong of the pair's own entries.
                flow = x[r, s] + x[s, r] - x[r, r] - x[s, s]
                change += (
                    flow * (y[here, there] + y[there, here] - y[here, here] - y[there, there]) / 2
                )
            if change < -noise:
                order[r], order[s], swaps = there, here, swaps + 1
    return swaps


@_compiled
def _walk(
    a: np.ndarray,
    b: np.ndarray,
    crossed: np.ndarray,
    prices: np.ndarray,
    changes: np.ndarray,
    until: np.ndarray,
    free_at: np.ndarray,
    order: np.ndarray,
    best: np.ndarray,
    state: np.ndarray,
    tenures: np.ndarray,
    noise: float,
    uphill: bool,
) -> bool:
    """Return whether a descent has ended.

    ``state`` is the step, and the current and least cost above the start's.
    ``prices[i, k]`` is the cost of item i in place k while all items stay where they are.
    """
    n, width = len(order), changes.shape[1]
    now, cost, least = np.int32(state[0]), state[1], state[2]
    u, v, w = np.zeros((3, n + width), changes.dtype)
    limits = np.empty(2, changes.dtype)  # compared in the table's own type, the loops vectorise
    limits[0] = -_NEVER
    change = limits[0]
    for step in range(len(tenures)):
        now = np.int32(now + 1)
        limits[0], limits[1] = _NEVER / 2, least - noise - cost
        change, record, r, s = limits[0], limits[1], -1, -1
        for d in range(len(changes)):
            row, tabu, better = changes[d], until[d], np.int32(0)
            for i in range(width):
                allowed = (tabu[i] <= now) | (row[i] < record)
                better = np.int32(better | np.int32((row[i] < change) & allowed))
            for i in range(n if better else 0):
                if row[i] < change and (tabu[i] <= now or row[i] < record):
                    r, s, change = i, i + d + 1, row[i]
        if not uphill and change >= -noise:
            break
        if r < 0:
            continue
        s %= n
        left, taken = order[r], order[s]
        free_at[r, left], free_at[s, taken] = now + tenures[step, 0], now + tenures[step, 1]
        order[r], order[s] = taken, left
        cost += change
        if cost < least - noise:
            least = cost
            for i in range(n):
                best[i] = order[i]
        for layer in range(len(a)):
            for k in range(n):
                u[k], w[k] = a[layer, r, k] - a[layer, s, k], b[layer, taken, k] - b[layer, left, k]
            for k in range(n):
                u[n + k], v[k], v[n + k] = u[k], w[order[k]], w[order[k]]
            for i in range(n):
                row, weight = prices[i], u[i]
                for k in range(width):
                    row[k] += weight * w[k]
            for d in range(len(changes)):
                row, far_u, far_v = changes[d], u[d + 1 :], v[d + 1 :]
                for i in range(width):
                    row[i] -= (u[i] - far_u[i]) * (v[i] - far_v[i])
        _refresh(crossed, prices, changes, until, free_at, order, r)
        _refresh(crossed, prices, changes, until, free_at, order, s)
    state[0], state[1], state[2] = now, cost, least
    return not uphill and change >= -noise


@_compiled
def _refresh(
    crossed: np.ndarray,
    prices: np.ndarray,
    changes: np.ndarray,
    until: np.ndarray,
    free_at: np.ndarray,
    order: np.ndarray,
    item: int,
) -> None:
    """Compute afresh the changes of the pairs that hold an item, and how long they are tabu."""
    # Unsigned indices spare numba's check for negative ones.
    n, r, here, one = np.uint64(len(order)), np.uint64(item), np.uint64(order[item]), np.uint64(1)
    half = np.uint64(len(changes))
    for d in range(one, n):
        j = r + d - n if r + d >= n else r + d
        there = np.uint64(order[j])
        change = prices[r, there] - prices[r, here] + prices[j, here] - prices[j, there]
        change += crossed[0, r, j] * crossed[1, here, there]
        free = min(free_at[r, there], free_at[j, here])
        if d <= half:
            changes[d - one, r], until[d - one, r] = change, free
        if n - d <= half:
            changes[n - d - one, j], until[n - d - one, j] = change, free
