"""The two sequential loops, compiled."""

import numba
import numpy as np

from optatlas.firstorder.inverse.schedule import Schedule

_compiled = numba.njit(cache=True, fastmath={"reassoc", "contract", "nsz"})


@_compiled
def advance(
    ends: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    data: np.ndarray,
    firsts: np.ndarray,
    lasts: np.ndarray,
    rates: np.ndarray,
    keeps: np.ndarray,
    kicks: np.ndarray,
    x: np.ndarray,
    total: np.ndarray,
) -> None:
    """x <- keep x - rate A_j'(A_j x - b_j) - kick, where A_j is rows first to last of a CSR matrix.

    The shrinking is carried as a factor, so a step touches only its block's columns. ``kicks``
    and ``total``, which sums the iterates, may be empty.
    """
    scale, misfit = 1.0, np.empty((lasts - firsts).max())
    for k in range(len(rates)):
        first = firsts[k]
        for row in range(first, lasts[k]):
            seen = 0.0
            for entry in range(ends[row], ends[row + 1]):
                seen += values[entry] * x[columns[entry]]
            misfit[row - first] = scale * seen - data[row]
        scale *= keeps[k]
        if not 1e-6 < abs(scale) < 1e6:
            for i in range(len(x)):
                x[i] *= scale
            scale = 1.0
        for row in range(first, lasts[k]):
            pull = rates[k] / scale * misfit[row - first]
            for entry in range(ends[row], ends[row + 1]):
                x[columns[entry]] -= pull * values[entry]
        for i in range(kicks.shape[1]):
            x[i] -= kicks[k, i] / scale
        for i in range(len(total)):
            total[i] += scale * x[i]
    for i in range(len(x)):
        x[i] *= scale


@_compiled
def _recur(keeps: np.ndarray, gains: np.ndarray, first: float) -> np.ndarray:
    path = np.empty(len(keeps))
    for k in range(len(keeps)):
        path[k] = first = keeps[k] * first + gains[k]
    return path


def exact_moments(
    schedule: Schedule,
    eigenvalues: np.ndarray,
    solution: np.ndarray,
    start: np.ndarray,
    sigma: float,
    steps: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The means of |x_k - x*|² and of f - f* after each step, with no sampling.

    They are for least squares with N(0, sigma² I) added to the gradient. ``solution`` and
    ``start`` are in the basis of the eigenvectors of A'A.
    """
    alpha, penalty = schedule.at(np.arange(1, steps + 1))
    distance, gap = np.zeros(steps), np.zeros(steps)
    for value, goal, first in zip(eigenvalues, solution, start, strict=True):
        keeps = 1 - alpha * (value + penalty)
        mean = _recur(keeps, alpha * value * goal, float(first))
        square = (mean - goal) ** 2 + _recur(keeps**2, (alpha * sigma) ** 2, 0.0)
        distance, gap = distance + square, gap + value / 2 * square
    return distance, gap
