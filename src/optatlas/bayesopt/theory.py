"""What the regret theorems say."""

import math

import numpy as np
from numpy.typing import ArrayLike

from optatlas.core.intervals import log_slope

_SLOPE_TIMES = 12


def meets_condition(nu: float, dimension: int) -> bool:
    """Test whether Theorem 3 covers a kernel.

    Args:
        nu: The Matern kernel's smoothness; infinity is the squared exponential.
        dimension: The number d of inputs.

    Returns:
        Whether nu > 2 and 2 nu + d <= nu².
    """
    return nu > 2 and 2 * nu + dimension <= nu * nu


def older_exponent(nu: float, dimension: int) -> float:
    """The exponent of T in the bound on regret that the theorem improves."""
    return 0.5 if math.isinf(nu) else (nu + dimension) / (2 * nu + dimension)


def regret_bound(
    steps: ArrayLike, beta: ArrayLike, information: ArrayLike, noise_variance: float
) -> np.ndarray:
    """sqrt(8 beta T I / ln(1 + 1/s^2)), which holds with probability 1 - delta on a grid.

    Args:
        steps: T, a number or an array.
        beta: The squared confidence width at T.
        information: I, the information gain after T steps, in nats.
        noise_variance: s^2, the variance of a reading's noise.

    Returns:
        The bound on the cumulative regret, in the arguments' broadcast shape.
    """
    return np.sqrt(8 * np.multiply(beta, steps) * information / math.log1p(1 / noise_variance))


def late_slope(curve: np.ndarray) -> float:
    """The exponent of a curve with one entry a step, from T/8 to T."""
    times = np.unique(np.geomspace(max(len(curve) / 8, 2), len(curve), _SLOPE_TIMES).round())
    return log_slope(times, np.maximum(curve[times.astype(int) - 1], 1e-300)).value
