"""Solving with a linear model's Hessian, by the cheaper of conjugate gradients and Cholesky."""

import math
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpotrf, dpotrs

from optatlas.firstorder.convex.kernels import rows_of, sparse_gram
from optatlas.firstorder.linear import LinearModel

MAX_FACTORED, MAX_PRODUCTS, FEW_PRODUCTS = 4000, 500, 4
# Rough nanoseconds: of a multiplication in a matrix product, and of the calls around a product.
_BLAS, _CALLS = 0.05, 20_000


class NewtonSystem:
    """H = X' B X + l2 I, where the rows are centred on their mean under B if there is an intercept.

    Attributes:
        work: The arithmetic so far, in gradients.
    """

    def __init__(self, model: LinearModel) -> None:
        self.model, self.work = model, 0.0
        # One factorisation finishes a quadratic, so it is worth all its steps' products.
        self._needed = FEW_PRODUCTS * (3 if model.quadratic else 1)
        self._sparse = sparse.issparse(model.features)
        self._rows = rows_of(model.features) if self._sparse else None
        self._entries = model.features.nnz / model.rows if self._sparse else model.size

    def solve(self, bends: np.ndarray, gradient: np.ndarray, accuracy: float) -> np.ndarray:
        """H⁻¹ gradient for B = diag(bends) / rows, to such a share of the first residual."""
        model, size = self.model, self.model.size
        chosen = np.flatnonzero(bends)
        product = (1.5 if self._sparse else 0.7) * self._entries * len(chosen) + _CALLS
        side = min(size, len(chosen)) if model.l2 else size
        if self._sparse:
            forming = len(chosen) * self._entries**2 * (0.6 if side == size else 0) + 4 * side**2
            forming += (side < size) * (10 * _CALLS + 30 * side**2)
        else:
            forming = len(chosen) * size * (side * _BLAS / 2 + 1)
        price = (forming + side**3 * _BLAS / 3) / product if side <= MAX_FACTORED else math.inf
        share = len(chosen) / model.rows
        if share > 0.5:
            x, weights = model.features, bends / model.rows
        else:
            x, weights = model.features[chosen], bends[chosen] / model.rows
        if price > self._needed:
            diagonal = weights.sum() * model.sizes**2 + model.l2
            step, count = self._iterate(x, weights, gradient, diagonal, accuracy, price)
            self.work, self._needed = self.work + count * share, count * (1 + (count >= price))
            if count < price:
                return step
        self.work += price * share
        if side < size:
            return self._by_rows(model.features[chosen], bends[chosen] / model.rows, gradient)
        if self._rows:
            gram = sparse_gram(self._rows, chosen, bends[chosen] / model.rows, size)
        else:
            gram = _dense_gram(x, weights)
        if model.fits_intercept and len(chosen):
            total = x.T @ weights
            gram -= np.outer(total, total / weights.sum())
        return _cholesky_solve(gram, model.l2, gradient)

    def _iterate(
        self,
        x: Any,
        weights: np.ndarray,
        gradient: np.ndarray,
        diagonal: np.ndarray,
        accuracy: float,
        most: float,
    ) -> tuple[np.ndarray, int]:
        """Conjugate gradients, and the products that they took."""
        model, count = self.model, 0
        transposed = model.transposed if x is model.features else x.T
        shares = weights / weights.sum() if model.fits_intercept and weights.any() else None
        diagonal = np.where(diagonal > 0, diagonal, 1)
        step, residual = np.zeros(model.size), gradient.copy()
        direction = residual / diagonal
        left = first = residual @ direction
        while left > accuracy**2 * first and count < min(most, MAX_PRODUCTS):
            change, count = x @ direction, count + 1
            if shares is not None:
                change -= shares @ change
            bent = transposed @ (weights * change) + model.l2 * direction
            if not (curve := direction @ bent) > 0:
                return (step if step.any() else direction), count
            step += left / curve * direction
            residual -= left / curve * bent
            scaled, before = residual / diagonal, left
            direction = scaled + (left := residual @ scaled) / before * direction
        return step, count

    def _by_rows(self, x: Any, weights: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """With fewer rows than features, Woodbury's identity leaves a system of the rows."""
        if not len(weights):
            return gradient / self.model.l2
        kernel, seen, roots = x @ x.T, x @ gradient, np.sqrt(weights)
        kernel = kernel.toarray() if self._sparse else kernel
        shares = weights / weights.sum() * self.model.fits_intercept
        means = kernel @ shares
        kernel += shares @ means - means - means[:, None]
        kernel *= np.outer(roots, roots)
        dual = roots * _cholesky_solve(kernel, self.model.l2, roots * (seen - shares @ seen))
        return (gradient - x.T @ (dual - dual.sum() * shares)) / self.model.l2


def _dense_gram(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if len(weights) and weights.min() == weights.max():
        return weights[0] * (x.T @ x)
    gram, block = np.zeros((x.shape[1],) * 2), max(x.shape[1], (1 << 16) // x.shape[1])
    for start in range(0, len(x), block):  # a block stays in the cache
        part = x[start : start + block] * np.sqrt(weights[start : start + block, None])
        gram += part.T @ part
    return gram


def _cholesky_solve(lower: np.ndarray, l2: float, vector: np.ndarray) -> np.ndarray:
    """Solve with a matrix's lower triangle plus l2 I, damped as little as rounding allows."""
    diagonal = np.maximum(lower.diagonal(), 0) + l2
    diagonal[diagonal == 0] = 1
    for damping in 10.0 ** np.arange(-14, 5, 3):
        np.fill_diagonal(lower, diagonal * (1 + damping))
        factor, failed = dpotrf(lower.T, lower=False, clean=False)
        if not failed:
            return dpotrs(factor, vector, lower=False)[0]
    return vector / diagonal
