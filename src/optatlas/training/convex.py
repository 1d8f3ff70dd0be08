"""ASGO's convex theory: its analysed form and the AdaGrad family, on known problems."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

ROWS, COLUMNS, EPS = 16, 32, 1e-6
Objective = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From errors W - W* of shape [rates, rows, columns] to gaps and gradients."""


def _orthonormal(rows: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    return np.linalg.qr(rng.standard_normal((columns, rows)))[0].T


def solution(rng: np.random.Generator) -> np.ndarray:
    """W*, with orthonormal rows."""
    return _orthonormal(ROWS, COLUMNS, rng)


def low_rank(rank: int, rng: np.random.Generator) -> Objective:
    """f = sum |A (W - W*)| / sqrt(n), whose gradients have at most this rank."""
    a = _orthonormal(rank, ROWS, rng) / np.sqrt(rank * COLUMNS)
    return lambda error: (np.abs(a @ error).sum((1, 2)), a.T @ np.sign(a @ error))


def block_diagonal(condition: float, rng: np.random.Generator) -> Objective:
    """f = tr((W - W*)^T H (W - W*)) / 2, with a dense H."""
    basis = _orthonormal(ROWS, ROWS, rng)
    h = basis.T * np.geomspace(1, 1 / condition, ROWS) @ basis
    return lambda error: ((error * (h @ error)).sum((1, 2)) / 2, h @ error)


def _inverse_root(v: np.ndarray, power: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(v)
    return vectors / (np.maximum(values, 0) ** power + EPS ** (2 * power))[:, None] @ vectors.mT


RULES: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]] = {
    "ASGO, left": lambda g, left, right, squares: _inverse_root(left, 0.5) @ g,
    "ASGO, right": lambda g, left, right, squares: g @ _inverse_root(right, 0.5),
    "Shampoo, summed": lambda g, left, right, squares: (
        _inverse_root(left, 0.25) @ g @ _inverse_root(right, 0.25)
    ),
    "AdaGrad, diagonal": lambda g, left, right, squares: g / (np.sqrt(squares) + EPS),
    "AdaGrad, scalar": lambda g, left, right, squares: (
        g / (np.sqrt(squares.sum((1, 2), keepdims=True)) + EPS)
    ),
}


@dataclass(frozen=True)
class Descent:
    """Results for each rate."""

    mean_gap: np.ndarray
    bound: np.ndarray
    """On the mean gap, for left-sided ASGO."""
    weights: np.ndarray


def descend(
    rule: str, objective: Objective, target: np.ndarray, rates: np.ndarray, steps: int
) -> Descent:
    """Run one of ``RULES`` from W = 0 at all the rates at once."""
    error = np.repeat(-target[None], len(rates), 0)
    left, right, squares = 0 * error @ error.mT, 0 * error.mT @ error, 0 * error
    total, reach = np.zeros(len(rates)), np.zeros(len(rates))
    for _ in range(steps):
        gap, g = objective(error)
        total, left, right, squares = (
            total + gap,
            left + g @ g.mT,
            right + g.mT @ g,
            squares + g * g,
        )
        if rule == "ASGO, left":
            reach = np.maximum(reach, np.linalg.eigvalsh(error @ error.mT)[:, -1])  # D squared
        error = error - rates[:, None, None] * RULES[rule](g, left, right, squares)
    trace = np.sqrt(np.maximum(np.linalg.eigvalsh(left), 0)).sum(1)
    bound = (reach / (2 * rates) + rates) * trace + EPS * (target**2).sum() / (2 * rates)
    return Descent(total / steps, bound / steps, error + target)
