"""Extreme eigenvalues of a symmetric operator that is known only by its products."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh_tridiagonal

from optatlas.core.errors import InputError

Product = Callable[[np.ndarray], np.ndarray]
"""From a flat float64 vector v to H v."""

BASIS_BYTES = 1 << 29
EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Eigenpair:
    """A Ritz pair. A least value bounds the least eigenvalue from above, and no more."""

    value: float
    vector: np.ndarray
    """Of unit length."""
    residual: float
    """|H v - value v|: some eigenvalue is this near to ``value``."""
    products: int


class Lanczos:
    """The recurrence, one :meth:`step` at a time.

    It reorthogonalises fully while the basis fits in ``memory`` bytes. Past that it keeps two
    vectors, which leaves the extreme values right, and :meth:`pair` repeats those steps.
    """

    def __init__(self, product: Product, start: np.ndarray, memory: int = BASIS_BYTES) -> None:
        self.product, self.size = product, len(start)
        self.alphas: list[float] = []
        self.betas: list[float] = []
        self.exhausted = False
        """Whether the vectors span an invariant subspace, so that the Ritz values are exact."""
        self._room = min(self.size, max(2, memory // (8 * self.size)))
        self._basis = np.empty((self._room, self.size))  # pages are taken as they are written
        self._previous, self._current = np.zeros(self.size), start / np.linalg.norm(start)
        self._first_unkept, self._scale, self._asymmetry = self._current, 0.0, 0.0

    @property
    def steps(self) -> int:
        """The products so far."""
        return len(self.alphas)

    @property
    def noise(self) -> float:
        """How far rounding, here and in the products, may have moved a Ritz value."""
        return 16 * EPSILON * self._scale + 4 * self._asymmetry

    def step(self) -> None:
        """Take one product."""
        done, current = self.steps, self._current
        ahead = np.asarray(self.product(current), float).ravel()
        if not np.isfinite(ahead).all():
            raise InputError("a product with the Hessian or matrix holds NaN or infinity")
        ahead = ahead - (self.betas[-1] if done else 0.0) * self._previous
        alpha = float(current @ ahead)
        ahead -= alpha * current
        if done < self._room:
            self._basis[done] = current
            basis = self._basis[: done + 1]
            for _ in range(2):  # a second pass is needed only where the first took much away
                overlap = basis @ ahead
                ahead -= overlap @ basis
                # Exact products of a symmetric operator would leave no overlap.
                self._asymmetry = max(self._asymmetry, math.sqrt(overlap @ overlap))
                if overlap @ overlap <= ahead @ ahead:
                    break
            else:  # nothing lies outside the basis
                ahead[:] = 0
        elif done == self._room:
            self._first_unkept = current
        beta = float(np.linalg.norm(ahead))
        self.alphas.append(alpha)
        self.betas.append(beta)
        self._scale = max(self._scale, abs(alpha), beta)
        # A beta that is small beside the largest eigenvalue may still lead to the least.
        self.exhausted = beta <= EPSILON**2 * self._scale or done + 1 == self._room == self.size
        if not self.exhausted:
            self._previous, self._current = current, ahead / beta

    def ritz(self, *, largest: bool = False) -> tuple[float, float]:
        """The least or largest Ritz value, and its residual."""
        value, weights = self._extreme(largest)
        return value, abs(self.betas[-1] * float(weights[-1]))

    def pair(self, *, largest: bool = False) -> Eigenpair:
        """That value with its vector."""
        value, weights = self._extreme(largest)
        kept = min(self.steps, self._room)
        vector = weights[:kept] @ self._basis[:kept]
        previous, current = self._basis[kept - 1], self._first_unkept
        for j in range(kept, self.steps):
            vector += weights[j] * current
            if j + 1 < self.steps:
                ahead = np.asarray(self.product(current), float).ravel()
                ahead = ahead - self.betas[j - 1] * previous
                ahead -= self.alphas[j] * current
                previous, current = current, ahead / self.betas[j]
        residual = abs(self.betas[-1] * float(weights[-1]))
        products = self.steps + max(0, self.steps - kept - 1)
        return Eigenpair(value, vector / np.linalg.norm(vector), residual, products)

    def spectrum(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The Ritz values of the vectors that are kept, their residuals and their unit rows."""
        kept, unit = min(self.steps, self._room), self._scale or 1.0
        values, weights = eigh_tridiagonal(
            np.divide(self.alphas[:kept], unit), np.divide(self.betas[: kept - 1], unit)
        )
        residuals = np.abs(self.betas[kept - 1] * weights[-1])
        return values * unit, residuals, weights.T @ self._basis[:kept]

    def advance(self, steps: int) -> Self:
        """Take that many products, or as many as there is room to keep."""
        while self.steps < min(steps, self._room) and not self.exhausted:
            self.step()
        return self

    def overlap_below(self, level: float) -> float:
        """The most that the start can overlap an eigenvector whose eigenvalue is <= ``level``.

        ``level`` must lie below every Ritz value. This is Christoffel's bound, one over the root
        of the summed squares of the Lanczos polynomials there.
        """
        before, now, last_beta, total = 0.0, 1.0, 0.0, 1.0
        for alpha, beta in zip(self.alphas, self.betas, strict=True):
            if not beta or total > 1e100:
                return 0.0
            before, now = now, ((level - alpha) * now - last_beta * before) / beta
            last_beta, total = beta, total + now * now
        return 1 / math.sqrt(total)

    def _extreme(self, largest: bool) -> tuple[float, np.ndarray]:
        index, unit = self.steps - 1 if largest else 0, self._scale or 1.0
        values, vectors = eigh_tridiagonal(
            np.divide(self.alphas, unit),
            np.divide(self.betas[:-1], unit),
            select="i",
            select_range=(index, index),
        )
        return float(values[0]) * unit, vectors[:, 0]


def extreme_eigenpair(
    product: Product,
    size: int,
    *,
    largest: bool = False,
    tolerance: float = 1e-8,
    max_steps: int = 300,
    seed: int | np.random.Generator = 0,
) -> Eigenpair:
    """The least or largest eigenpair, from a Gaussian start.

    It stops once the residual is at most ``tolerance`` times the value, or times the width of the
    spectrum that is still unexplored, or after ``max_steps``: read the residual.

    Args:
        product: A symmetric matrix times a [size] vector.
        size: The side of the matrix.
        largest: Whether to find the largest eigenvalue, and not the least.
        tolerance: The relative residual to stop at.
        max_steps: The most Lanczos steps.
        seed: The seed or the generator of the start.

    Returns:
        The ``value``, its unit ``vector`` [size], the ``residual`` and the count of ``products``.
    """
    run = Lanczos(product, np.random.default_rng(seed).standard_normal(size))
    for _ in range(max_steps):
        run.step()
        value, residual = run.ritz(largest=largest)
        if run.exhausted or residual <= tolerance * max(abs(value), run.betas[-1]):
            break
    return run.pair(largest=largest)
