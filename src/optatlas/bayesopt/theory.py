"""What the regret theorems say."""

import math

import numpy as np
from numpy.typing import ArrayLike

from optatlas.core.intervals import Estimate, log_slope

_SLOPE_TIMES, _RESAMPLES = 12, 4000
_FEWEST_PATHS = 6  # the range of fewer holds the median less than 95% of the time


def meets_condition(nu: float, dimension: int) -> bool:
    """Whether Theorem 3 covers this kernel; infinite ``nu`` is the squared exponential."""
    return nu > 2 and 2 * nu + dimension <= nu * nu


def older_exponent(nu: float, dimension: int) -> float:
    """The exponent of T in the bound on regret that the theorem improves."""
    return 0.5 if math.isinf(nu) else (nu + dimension) / (2 * nu + dimension)


def regret_bound(
    steps: ArrayLike, beta: ArrayLike, information: ArrayLike, noise_variance: float
) -> np.ndarray:
    """sqrt(8 beta T I / ln(1 + 1/s^2)), which holds with probability 1 - delta on a grid."""
    return np.sqrt(8 * np.multiply(beta, steps) * information / math.log1p(1 / noise_variance))


def late_slope(curve: np.ndarray) -> float:
    """The exponent of a curve with one entry a step, from T/8 to T."""
    times = np.unique(np.geomspace(max(len(curve) / 8, 2), len(curve), _SLOPE_TIMES).round())
    return log_slope(times, np.maximum(curve[times.astype(int) - 1], 1e-300)).value


def median_interval(samples: ArrayLike) -> Estimate:
    """The median with a 95% bootstrap interval: the theorem is about most paths, not the mean."""
    values = np.asarray(samples, float)
    if len(values) < _FEWEST_PATHS:
        return Estimate(float(np.median(values)), -math.inf, math.inf, len(values))
    medians = np.median(np.random.default_rng(0).choice(values, (_RESAMPLES, len(values))), axis=1)
    low, high = np.quantile(medians, [0.025, 0.975])
    return Estimate(float(np.median(values)), float(low), float(high), len(values))
