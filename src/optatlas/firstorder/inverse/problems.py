"""Generated inverse problems, and their solutions of least norm."""

import numpy as np
from scipy import linalg, sparse

from optatlas.core.errors import InputError
from optatlas.firstorder.inverse.radon import Geometry

CELLS, READINGS, MODES, MAX_GRAM = 256, 64, 100, 10_000


def even_scan(size: int, angles: int) -> Geometry:
    """Angles spread evenly over half a turn."""
    return Geometry(size, np.arange(angles) * np.pi / angles)


def ode_matrix() -> np.ndarray:
    """From a source x on 255 points to 64 values of u, where -u'' + u = x and u(0) = u(1) = 0."""
    inner = CELLS - 1
    second = (2 * np.eye(inner) - np.eye(inner, k=1) - np.eye(inner, k=-1)) * CELLS**2
    return np.linalg.inv(second + np.eye(inner))[1 :: CELLS // READINGS]


def ode_source(rng: np.random.Generator) -> np.ndarray:
    """A random sum of sines, with weights that fall like 1 / i²."""
    modes, points = np.arange(1, MODES + 1), np.arange(1, CELLS) / CELLS
    weights = rng.standard_normal(MODES) / modes**2 * 2**0.5 / np.pi
    return np.sin(np.pi * np.outer(points, modes)) @ weights


def least_norm(matrix: sparse.csr_array, x: np.ndarray) -> np.ndarray:
    """The shortest vector that A maps where it maps ``x``, by a direct solver.

    A tiny ridge makes the Gram matrix definite, and refinement takes its bias out again.
    """
    if min(matrix.shape) > MAX_GRAM:
        raise InputError(f"a benchmark's matrix needs a side of at most {MAX_GRAM:,}")
    wide = matrix.shape[0] <= matrix.shape[1]
    gram = (matrix @ matrix.T if wide else matrix.T @ matrix).toarray()
    gram[np.diag_indices_from(gram)] += 1e-13 * np.abs(gram).sum(0).max()
    factor, found = linalg.cho_factor(gram, overwrite_a=True), np.zeros_like(x)
    for _ in range(8):
        misfit = matrix @ (x - found)
        if wide:
            found += matrix.T @ linalg.cho_solve(factor, misfit, check_finite=False)
        else:
            found += linalg.cho_solve(factor, matrix.T @ misfit, check_finite=False)
    return found
