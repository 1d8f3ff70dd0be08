"""Phase retrieval, PCA and powers, with closed-form derivatives and their rhos."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np
from scipy import sparse

from optatlas.core.errors import InputError
from optatlas.firstorder.decrease.landscape import Landscape
from optatlas.firstorder.objectives import Smooth, operator_norm
from optatlas.firstorder.sets import norm
from optatlas.numerics.lanczos import Product, extreme_eigenpair

BATCH, DENSE_SIDE = 32, 500
_MARGIN = 1.01  # Lanczos approaches a norm from below


class SelfBounding(Smooth):
    """A loss, never negative, whose value bounds its second and third derivatives."""

    shape: tuple[int, ...]
    length, magnitude = 1.0, 0.0

    @abstractmethod
    def rho1(self, height: float) -> float:
        """The bound on the Hessian's norm."""

    @abstractmethod
    def rho2(self, height: float) -> float:
        """The bound on the third derivative's."""

    def landscape(self, start: np.ndarray | None = None) -> Landscape:
        """The problem from ``start``; by default from 0, which is a stationary point."""
        start = np.zeros(self.shape) if start is None else np.asarray(start)
        if start.size != math.prod(self.shape):
            raise InputError(f"the start has shape {start.shape}, but needs {self.shape}")
        sample = getattr(self, "sample", None)
        return Landscape(self, start, self.rho1, self.rho2, 0, sample, self.length, self.magnitude)


class PopulationPhase(SelfBounding):
    """E(<a, w>² - <a, w*>²)² over Gaussian a, where w* is the first unit vector."""

    def __init__(self, size: int) -> None:
        self.shape = (size,)

    def both(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """The value and the gradient."""
        first, rest = float(x[0]), float(x[1:] @ x[1:])
        excess = first * first + rest - 1
        gradient = (12 * excess + 8) * x
        gradient[0] -= 8 * first
        return 3 * excess * excess + 4 * rest, gradient

    def hessian(self, x: np.ndarray) -> Product:
        """Products with the Hessian at ``x``."""

        def product(v: np.ndarray) -> np.ndarray:
            result = (12 * (x @ x) - 4) * v + 24 * (x @ v) * x
            result[0] -= 8 * v[0]
            return result

        return product

    def rho1(self, height: float) -> float:
        """The bound on the Hessian's norm."""
        return 32 + 36 * math.sqrt(height / 3)

    def rho2(self, height: float) -> float:
        """The bound on the third derivative's."""
        return 72 * math.sqrt(1 + math.sqrt(height / 3))


def _real(matrix: Any, name: str, sides: int = 2) -> Any:
    matrix = sparse.csr_array(matrix) if sparse.issparse(matrix) else np.asarray(matrix)
    values = matrix.data if sparse.issparse(matrix) else matrix
    if matrix.ndim != sides or values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise InputError(f"{name} must be a {sides}-D array of real, finite numbers")
    if not values.any():
        raise InputError(f"{name} holds only zeros, so there is nothing to find")
    return matrix.astype(float, copy=False)


class SampledPhase(SelfBounding):
    """mean(((A w)² - y)²): real phase retrieval. Noise may make an intensity y negative."""

    def __init__(self, matrix: Any, intensities: np.ndarray) -> None:
        self.matrix, self.y = _real(matrix, "the matrix"), _real(intensities, "the data", 1)
        rows, size = self.matrix.shape
        if len(self.y) != rows:
            raise InputError(f"the matrix has {rows} rows, but there are {len(self.y)} intensities")
        self.shape, self._transposed = (size,), self.matrix.T
        squares = np.asarray((self.matrix * self.matrix).sum(1))
        self.magnitude = float(np.mean(self.y**2))
        self.length = math.sqrt(size * np.abs(self.y).mean() / squares.mean())
        self._k = _MARGIN * squares.max() * operator_norm(self._gram(1.0), size)
        self._base = _MARGIN * 8 * operator_norm(self._gram(self.y), size)

    def _gram(self, weights: Any) -> Product:
        return lambda v: self._transposed @ (weights * (self.matrix @ v)) / len(self.y)

    def both(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """The value and the gradient."""
        misfit = (seen := self.matrix @ x) ** 2 - self.y
        return float(misfit @ misfit) / len(seen), self._transposed @ (misfit * seen) * 4 / len(
            seen
        )

    def sample(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The gradient on a few rows."""
        rows = self.matrix[chosen := rng.integers(len(self.y), size=BATCH)]
        seen = rows @ x
        return rows.T @ ((seen**2 - self.y[chosen]) * seen) * 4 / BATCH

    def hessian(self, x: np.ndarray) -> Product:
        """Products with the Hessian at ``x``."""
        return self._gram(12 * (self.matrix @ x) ** 2 - 4 * self.y)

    def rho1(self, height: float) -> float:
        """The bound on the Hessian's norm."""
        return self._base + 12 * math.sqrt(self._k * height)

    def rho2(self, height: float) -> float:
        """The bound on the third derivative's."""
        return 24 * self._k**0.75 * math.sqrt(math.sqrt(height) + math.sqrt(self.magnitude))

    def spectral(self) -> np.ndarray:
        """The top eigenvector of A' diag(T(y)) A at its best length.

        T(y) = 1 - mean / y, bounded below, is far better than y itself where rows are few.
        """
        share = self.y.clip(0) / np.abs(self.y).mean()
        product = self._gram((share - 1) / (share + 0.25))
        vector = extreme_eigenpair(product, self.shape[0], largest=True, tolerance=1e-4).vector
        squares = (self.matrix @ vector) ** 2
        return vector * math.sqrt(max(squares @ self.y, 0) / (squares @ squares or 1))


class LowRank(SelfBounding):
    """|U U' - M|² / 2 over U with ``rank`` columns: PCA.

    Args:
        matrix: The symmetric M; or, with ``rows``, data whose second moments are M.
        rank: The components to find.
        rows: Whether ``matrix`` holds one example a row. Sparse data stays sparse.
        centre: Whether to take the means of such data off first.
    """

    def __init__(
        self, matrix: Any, rank: int = 1, *, rows: bool = False, centre: bool = True
    ) -> None:
        self.matrix, self._rows = _real(matrix, "the matrix"), rows
        count, size = self.matrix.shape
        if not 1 <= rank <= size:
            raise InputError(f"rank is {rank}, but must be from 1 to the {size} columns")
        if not rows and not is_symmetric(self.matrix):
            raise InputError(f"the matrix of shape {self.matrix.shape} is not symmetric")
        self.shape, self._means = (size, rank), np.zeros(size)
        if rows and centre and sparse.issparse(self.matrix):
            self._means = np.asarray(self.matrix.mean(0))
        elif rows and centre:
            self.matrix = self.matrix - self.matrix.mean(0)
        if rows and count >= size and not sparse.issparse(self.matrix):
            self.matrix, self._rows = self.matrix.T @ self.matrix / count, False
        self.magnitude = self._squared_norm() / 2
        self._norm = _MARGIN * operator_norm(self.times, size)
        if not self._norm:
            raise InputError("the data does not vary, so it has no components")
        self.length = math.sqrt(self._norm)

    def _squared_norm(self) -> float:
        x, mean = self.matrix, self._means
        if not self._rows:
            return float((x * x).sum())
        side = x if x.shape[0] < x.shape[1] else x.T.tocsr()
        grams = (side[i : i + 512] @ side.T for i in range(0, side.shape[0], 512))
        raw = sum(float((gram * gram).sum()) for gram in grams) / x.shape[0] ** 2
        return raw - 2 * norm(x @ mean) ** 2 / x.shape[0] + norm(mean) ** 4

    def times(self, u: np.ndarray) -> np.ndarray:
        """M times a vector or a matrix."""
        if not self._rows:
            return self.matrix @ u
        return self.matrix.T @ (self.matrix @ u - self._means @ u) / self.matrix.shape[0]

    def both(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """The value and the gradient. U U' is never formed."""
        u = x.reshape(self.shape)
        gram, moved = u.T @ u, self.times(u)
        value = np.vdot(gram, gram) / 2 - np.vdot(u, moved) + self.magnitude
        return float(value), 2 * (u @ gram - moved).ravel()

    def hessian(self, x: np.ndarray) -> Product:
        """Products with the Hessian at ``x``."""
        u = x.reshape(self.shape)

        def product(flat: np.ndarray) -> np.ndarray:
            cross = u.T @ (v := flat.reshape(self.shape))
            return 2 * (v @ (u.T @ u) + u @ (cross + cross.T) - self.times(v)).ravel()

        return product

    def rho1(self, height: float) -> float:
        """The bound on the Hessian's norm."""
        return 6 * math.sqrt(2 * height) + 4 * self._norm

    def rho2(self, height: float) -> float:
        """The bound on the third derivative's."""
        return 12 * math.sqrt(self._norm + math.sqrt(2 * height))

    def spectral(self) -> np.ndarray:
        """The global minimiser, from an eigensolver."""
        size, rank = self.shape
        if size <= max(DENSE_SIDE, 2 * rank):
            values, vectors = np.linalg.eigh(self.times(np.eye(size)))
        else:
            from scipy.sparse.linalg import LinearOperator, eigsh

            operator = LinearOperator((size, size), self.times, dtype=float)
            start = np.random.default_rng(0).standard_normal(size)
            values, vectors = eigsh(operator, rank, which="LA", v0=start)
        return (vectors * np.sqrt(values.clip(0)))[:, ::-1][:, :rank].ravel()


def is_symmetric(matrix: Any) -> bool:
    """Whether a matrix equals its transpose, but for rounding."""
    square = matrix.shape[0] == matrix.shape[1]
    return bool(square and abs(matrix - matrix.T).max() <= 1e-10 * abs(matrix).max())


def powers_diverge(power: int, starts: np.ndarray, steps: np.ndarray, rounds: int) -> np.ndarray:
    """Whether gradient descent on |A w|^power blows up, where A = diag(1/d, ..., 1/2, 1).

    ``starts`` is [..., d], and ``steps`` broadcasts against its leading axes.
    """
    squares = 1.0 / np.arange(starts.shape[-1], 0, -1) ** 2
    w, first = starts, starts**2 @ squares
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in range(rounds):
            pull = steps * power * (w**2 @ squares) ** (power / 2 - 1)
            w = w * (1 - pull[..., None] * squares)
        return ~(w**2 @ squares <= 100 * first)
