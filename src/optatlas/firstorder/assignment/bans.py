"""Costs that stand for "never": infinite ones, and those that dwarf all others.

Beside 1e20 a float cannot hold the ordinary costs. So such entries are made just large enough that
no ordinary saving pays for one, which keeps the best permutation the best.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

_MARGIN, _FINEST = 10, 1e-4


def avoiding(banned: np.ndarray) -> np.ndarray:
    """Each item's place in an assignment with no banned pair, or -1 where none is left for it."""
    return maximum_bipartite_matching(csr_array(~banned), perm_type="column")


def _size(matrix: np.ndarray) -> np.ndarray:
    return np.abs(np.where(np.isfinite(matrix), matrix, 0))


def _gaps(matrix: np.ndarray, offset: float, slope: float) -> list[tuple[float, float]]:
    """Each entry that outweighs ``offset + slope * t`` for all lesser t, and what would do."""
    floor = max(-matrix.min(), 0.0)
    least = matrix.min(where=matrix > 0, initial=np.inf) if not offset else 0.0
    if np.isfinite(top := matrix.max()) and top <= _MARGIN * (offset + slope * max(floor, least)):
        return []  # which spares ordinary matrices the sorting
    values = np.unique(np.append(np.maximum(matrix, floor), floor))
    enough = _MARGIN * (offset + slope * values[:-1])
    gaps = np.flatnonzero((values[1:] > enough) & ((enough > 0) | np.isinf(values[1:])))
    return [(values[i + 1], enough[i] or 1.0) for i in gaps]


def _closed(matrix: np.ndarray, offset: float, slope: float) -> np.ndarray:
    """With each gap narrowed. Bans keep their ratios, in case that some must be paid."""
    for start, enough in reversed(_gaps(matrix, offset, slope)):
        matrix, above = matrix.copy(), matrix >= start
        matrix[above] = enough if np.isinf(start) else enough * (matrix[above] / start)
    return matrix


def _avoidable(c: np.ndarray, offset: float) -> tuple[np.ndarray, float]:
    """The linear costs that no best permutation pays, and a cost that is enough for them."""
    for start, enough in _gaps(c, offset, 2 * len(c)):
        if avoiding(c >= start).min() >= 0:
            return c >= start, enough
    return np.zeros(c.shape, bool), 0.0


def _pairs_tamed(matrix: np.ndarray, other: np.ndarray, linear: float) -> np.ndarray:
    """Flows or distances, each of which is multiplied by an entry of ``other``."""
    size = _size(other)
    step = max(size.min(where=size > 0, initial=size.max()), _FINEST * size.max())
    if not step or other.min() < 0:
        return np.where(np.isinf(matrix), 0, matrix)
    if not _gaps(matrix, linear / step, 2 * size.sum() / step):
        return matrix
    # Where a ban must be paid, what counts is the least by which two of the others differ.
    step = max(np.diff(np.unique(np.append(size, 0))).min(), _FINEST * size.max())
    return _closed(matrix, linear / step, 2 * size.sum() / step)


def tamed(
    a: np.ndarray, b: np.ndarray, c: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A minimisation's flows, distances and linear costs with no huge entry, and c's bans."""
    if (
        max(np.abs(c.min(axis)).max() for axis in (0, 1))
        > _MARGIN * _size(a).sum() * _size(b).max()
    ):
        # Any permutation pays what a whole row or column shares. So a huge reward bans the rest.
        c = c - c.min(1, keepdims=True)
        c = c - c.min(0)
    linear = 2 * len(c) * _size(c)[~_avoidable(c, 0)[0]].max()
    b = _pairs_tamed(b, a, linear)
    a = _pairs_tamed(a, b, linear)
    reach = 2 * np.abs(a).sum() * np.abs(b).max()
    banned, enough = _avoidable(c, reach)
    return a, b, _closed(np.where(banned, enough, c), reach, 2 * len(c)), banned
