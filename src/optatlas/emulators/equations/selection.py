"""Sparse regression: the few columns that explain a target best."""

from collections.abc import Iterator

import numpy as np

MOST_TERMS = 16
MOST_LEFT = 0.5
"""A fit that leaves more than this share of the target's square is not proposed."""
# Shares of the target's square: what float32 data cannot resolve, and what counts as a tie.
ROUNDING, TIE = 1e-13, 1e-3
# Each term must cut the squared residual by the first factor, until the second share is left.
PRICES = ((2.0, 1e-4), (1.5, 1e-6), (1.5, 1e-10), (1.15, 1e-6), (1.03, 1e-6))


def sparse_fits(columns: np.ndarray, target: np.ndarray) -> list[np.ndarray]:
    """Coefficients, mostly zero, for each of ``PRICES``. Of equal columns the earlier is taken."""
    norms, size = np.linalg.norm(columns, axis=0), float(np.linalg.norm(target))
    fits, used = [np.zeros(len(norms)) for _ in PRICES], np.flatnonzero(norms)
    if not size or not len(used):
        return fits
    unit, wanted = columns[:, used] / norms[used], target / size
    path = [([], 1.0), *(found for found in _best_subsets(unit, wanted) if found[1] < MOST_LEFT)]
    for fit, (price, floor) in zip(fits, PRICES, strict=True):
        chosen, _ = min(path, key=lambda found: (found[1] + floor) * price ** len(found[0]))
        if chosen:
            fit[used[chosen]] = (
                np.linalg.lstsq(unit[:, chosen], wanted)[0] * size / norms[used[chosen]]
            )
    return fits


def _extended(
    columns: np.ndarray, target: np.ndarray, chosen: list[int]
) -> tuple[list[int], float]:
    """The subset with the best further column, and its squared residual."""
    basis = np.linalg.qr(columns[:, chosen])[0]
    rest, left = columns - basis @ (basis.T @ columns), target - basis @ (basis.T @ target)
    squares = np.square(rest).sum(0)
    gains = np.where(squares > ROUNDING, np.square(left @ rest) / np.maximum(squares, ROUNDING), 0)
    residuals = np.maximum(left @ left - gains, 0) + ROUNDING
    residuals[chosen] = np.inf
    best = int(np.argmax(residuals <= (1 + TIE) * residuals.min()))
    return [*chosen, best], float(residuals[best])


def _by_elimination(columns: np.ndarray, target: np.ndarray) -> list[int]:
    """The columns, with those that backward elimination keeps longest first."""
    gram, cross = columns.T @ columns + 1e-11 * np.eye(columns.shape[1]), columns.T @ target
    kept, dropped = np.arange(len(gram)), []
    while len(kept):
        inverse = np.linalg.inv(gram[np.ix_(kept, kept)])
        harm = np.square(inverse @ cross[kept]) / np.abs(inverse.diagonal())
        least = harm.argsort()[: max(1, (len(kept) - 40) // 10)]
        dropped += kept[least].tolist()
        kept = np.delete(kept, least)
    return dropped[::-1]


def _best_subsets(columns: np.ndarray, target: np.ndarray) -> Iterator[tuple[list[int], float]]:
    """For each size, the better of forward and backward selection, improved by exchanges.

    Forward selection alone misses terms that only help together, as a cubic's do.
    """
    ranked, chosen = _by_elimination(columns, target), list[int]()
    rows, count = columns.shape
    most = count if rows >= count else max(1, rows // 4)  # few rows are fitted by any terms
    for size in range(1, min(MOST_TERMS, most) + 1):
        chosen, residual = _extended(columns, target, chosen)
        rests = [ranked[: size - 1], *(chosen[:i] + chosen[i + 1 :] for i in range(size - 1))]
        while rests:
            other, left = _extended(columns, target, rests.pop(0))
            if left < (1 - 10 * TIE) * residual:
                chosen, residual = other, left
                rests = [chosen[:i] + chosen[i + 1 :] for i in range(size - 1)]
        yield chosen, residual
        if residual < min(floor for _, floor in PRICES) / 2:
            return
