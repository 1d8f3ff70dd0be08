"""Closed forms of the kernels, as plain functions on arrays."""

import functools
import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, kve

_MATERN_POLYNOMIALS = {
    0.5: (1,),
    1.5: (1, 1),
    2.5: (1 / 3, 1, 1),
    3.5: (1 / 15, 2 / 5, 1, 1),
}


def heat_correlation(beta: ArrayLike, levels: ArrayLike) -> np.ndarray:
    """rho: the heat kernel between two different vertices of a complete graph, at time beta."""
    decay = np.exp(-np.multiply(beta, levels))
    return (1 - decay) / (1 + np.subtract(levels, 1) * decay)


def heat_time(rho: ArrayLike, levels: ArrayLike) -> np.ndarray:
    """The inverse of :func:`heat_correlation`."""
    return (np.log1p(np.subtract(levels, 1) * rho) - np.log1p(np.negative(rho))) / levels


def one_hot(points: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """[rows, factors] level numbers as [rows, all levels] indicators."""
    codes = np.zeros((len(points), int(levels.sum())))
    columns = (points + (np.cumsum(levels) - levels)).astype(np.intp)
    codes[np.arange(len(points))[:, None], columns] = 1
    return codes


def heat_kernel(a: ArrayLike, b: ArrayLike, beta: ArrayLike, levels: ArrayLike) -> np.ndarray:
    """The normalised heat kernel on a product of complete graphs.

    Args:
        a: [rows, factors] level numbers.
        b: Likewise.
        beta: The diffusion time, above 0: one, or one a factor.
        levels: Each factor's number of levels.
    """
    sizes = np.asarray(levels, int)
    weights = -np.log(heat_correlation(beta, sizes))
    left, right = one_hot(np.asarray(a), sizes), one_hot(np.asarray(b), sizes)
    return np.exp((left * weights.repeat(sizes)) @ right.T - weights.sum())


@functools.cache
def _path_spectrum(levels: int) -> tuple[np.ndarray, np.ndarray]:
    """A path's Laplacian is diagonal in the cosine basis."""
    angles = np.pi * np.arange(levels) / levels
    vectors = np.cos(np.outer(np.arange(levels) + 0.5, angles))
    return 2 - 2 * np.cos(angles), vectors / np.linalg.norm(vectors, axis=0)


def path_heat(beta: float, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """The heat kernel of a path, scaled to unit diagonal, and its derivative in ln beta."""
    rates, vectors = _path_spectrum(levels)
    decayed = vectors * np.exp(-beta * rates)
    heat, slope = decayed @ vectors.T, (decayed * (-beta * rates)) @ vectors.T
    root, drift = np.sqrt(heat.diagonal()), slope.diagonal() / heat.diagonal()
    scale = np.outer(root, root)
    return heat / scale, (slope - heat * (drift[:, None] + drift) / 2) / scale


def elementary_symmetric(terms: Iterable[np.ndarray], order: int) -> list[np.ndarray]:
    """The elementary symmetric polynomials e_0 to e_order of some arrays, entry by entry."""
    sums = [np.ones(1)] + [np.zeros(1)] * order
    for term in terms:
        for degree in range(order, 0, -1):
            sums[degree] = sums[degree] + term * sums[degree - 1]
    return sums


def matern(distance: ArrayLike, nu: float) -> np.ndarray:
    """The Matern kernel at distances in length scales; infinite nu is the squared exponential."""
    u = np.asarray(distance, float)
    if math.isinf(nu):
        return np.exp(-u * u / 2)
    a = math.sqrt(2 * nu) * u
    if nu in _MATERN_POLYNOMIALS:
        return np.polyval(_MATERN_POLYNOMIALS[nu], a) * np.exp(-a)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        values = np.exp((1 - nu) * math.log(2) - gammaln(nu) + nu * np.log(a) - a) * kve(nu, a)
    return np.where(np.isfinite(values), values, 1.0)  # the limit at distance 0
