"""Compiled loops over the rows of a linear model's features."""

from typing import Any

import numba
import numpy as np
from scipy import sparse

_compiled = numba.njit(cache=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]


def rows_of(features: Any) -> Rows:
    """Values, their columns and where each row starts. Dense rows list no columns.

    Unsigned, an index needs no check of its sign.
    """
    if sparse.issparse(features):
        columns = features.indices.astype(np.int32, copy=False).view(np.uint32)
        return features.data, columns, features.indptr.astype(np.uint64)
    starts = features.shape[1] * np.arange(len(features) + 1, dtype=np.uint64)
    return np.ascontiguousarray(features).ravel(), np.empty(0, np.uint32), starts


@_compiled
def sparse_gram(rows: Rows, chosen: np.ndarray, weights: np.ndarray, size: int) -> np.ndarray:
    """The lower triangle of the weighted sum of x x' over some rows, whose columns are sorted."""
    (values, columns, starts), gram = rows, np.zeros((size, size))
    for turn in range(len(chosen)):
        first = starts[chosen[turn]]
        for p in range(first, starts[chosen[turn] + 1]):
            line, weight = gram[columns[p]], weights[turn] * values[p]
            for q in range(first, p + np.uint64(1)):
                line[columns[q]] += weight * values[q]
    return gram


@_compiled
def squared_lengths(rows: Rows) -> np.ndarray:
    """Those of the rows."""
    (values, _, starts), lengths = rows, np.zeros(len(rows[2]) - 1)
    for i in range(len(lengths)):
        total = 0.0
        for p in range(starts[i], starts[i + 1]):
            total += values[p] * values[p]
        lengths[i] = total
    return lengths


@_compiled
def dual_sweeps(
    rows: Rows,
    terms: np.ndarray,
    softness: float,
    pull: float,
    bias: float,
    slopes: np.ndarray,
    w: np.ndarray,
    offsets: np.ndarray,
    visits: int,
    seed: int,
) -> None:
    """Maximise the dual in one slope after another, for about so many visits of a row.

    A row that presses on its bound harder than any row wants to move is set aside until the next
    call (Hsieh, Chang, Lin, Keerthi and Sundararajan, 2008).

    Args:
        rows: The features.
        terms: [4, rows]: the labels, each slope's two bounds, and the rows' squared lengths.
        softness: The loss's.
        pull: 1 / (l2 rows); the weights are minus this times X' slopes.
        bias: The squared size of a constant feature that stands in for the intercept.
        slopes: The dual variables, changed in place like the next two.
        w: The weights.
        offsets: The intercept, and how far it has moved since the slopes last summed to zero.
        visits: The work to do.
        seed: Of the order of the rows.
    """
    (values, columns, starts), dense = rows, len(rows[1]) < len(rows[0])
    labels, low, high, lengths = terms[0], terms[1], terms[2], terms[3]
    order, count, before = np.arange(len(slopes)), len(slopes), np.inf
    state = np.uint64(2 * seed + 1)
    while visits > 0 and count and before > 0:
        turn, largest = 0, 0.0
        visits -= count
        while turn < count:
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            pick = turn + np.int64(
                ((state >> np.uint64(32)) * np.uint64(count - turn)) >> np.uint64(32)
            )
            i = order[pick]
            order[pick], order[turn] = order[turn], i
            row, margin = values[starts[i] : starts[i + 1]], 0.0
            places = columns[starts[i] : starts[i + 1]]
            if dense:
                for j in range(len(row)):
                    margin += row[j] * w[j]
            else:
                for j in range(len(row)):
                    margin += row[j] * w[places[j]]
            rise = margin + offsets[0] + offsets[1] - labels[i] - softness * slopes[i]
            if (slopes[i] <= low[i] and rise <= 0) or (slopes[i] >= high[i] and rise >= 0):
                if abs(rise) > before:
                    count -= 1
                    order[turn], order[count] = order[count], i
                else:
                    turn += 1
                continue
            turn, largest = turn + 1, max(largest, abs(rise))
            bend = pull * (lengths[i] + bias) + softness
            new = min(max(slopes[i] + rise / max(bend, 1e-300), low[i]), high[i])
            change, slopes[i] = pull * (new - slopes[i]), new
            offsets[1] -= change * bias
            if dense:
                for j in range(len(row)):
                    w[j] -= change * row[j]
            else:
                for j in range(len(row)):
                    w[places[j]] -= change * row[j]
        offsets[0] += offsets[1]  # the method of multipliers, for the slopes' sum
        before = largest
