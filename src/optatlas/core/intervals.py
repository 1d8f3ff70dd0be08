"""Estimates with intervals. All are 95% two-sided, except the quartiles."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from optatlas.core.errors import InputError

UPPER = 0.975
_RESAMPLES = 4000
_FEWEST = 6  # the range of fewer samples holds the median less than 95% of the time


@dataclass(frozen=True)
class Estimate:
    """A value and the interval around it; one sample gives an unbounded interval."""

    value: float
    """The point estimate."""
    low: float
    """The lower end of the 95% interval."""
    high: float
    """Its upper end."""
    count: int = 1
    """The number of samples behind it."""


def exact(value: float) -> Estimate:
    """A quantity with no sampling error, such as a count of violations."""
    return Estimate(float(value), float(value), float(value))


def _student(value: float, error: float, freedom: int, count: int) -> Estimate:
    if freedom < 1 or not math.isfinite(value) or not math.isfinite(error):
        return Estimate(value, -math.inf, math.inf, count)
    half = float(stdtrit(freedom, UPPER)) * error
    return Estimate(value, value - half, value + half, count)


def mean_interval(samples: ArrayLike) -> Estimate:
    """The mean, with Student's interval. For a paired comparison, pass the differences.

    Args:
        samples: Independent measurements, of any shape.

    Returns:
        The mean and its 95% interval.
    """
    values = np.asarray(samples, float).ravel()
    count = len(values)
    with np.errstate(invalid="ignore"):
        error = float(values.std(ddof=1)) / math.sqrt(count) if count > 1 else math.nan
        return _student(float(values.mean()) if count else math.nan, error, count - 1, count)


def size_interval(samples: ArrayLike) -> Estimate:
    """The mean of sizes, such as errors. Its interval stops at 0, as they do."""
    mean = mean_interval(samples)
    return replace(mean, low=max(mean.low, 0.0)) if math.isfinite(mean.low) else mean


def ratio_interval(numerators: ArrayLike, denominators: ArrayLike) -> Estimate:
    """The ratio of two paired means, with the delta method's interval.

    Args:
        numerators: [n] measurements.
        denominators: [n] measurements, paired with those.

    Returns:
        The ratio and its 95% interval.

    Raises:
        ValueError: The counts differ.
    """
    top, bottom = np.asarray(numerators, float).ravel(), np.asarray(denominators, float).ravel()
    if top.shape != bottom.shape:
        raise InputError(f"a paired ratio needs equal counts, not {len(top)} and {len(bottom)}")
    if not len(top):
        return mean_interval(top)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = top.mean() / bottom.mean()
        spread = mean_interval((top - ratio * bottom) / bottom.mean())
    half = spread.high - spread.value
    return Estimate(float(ratio), *_around(float(ratio), half), len(top))


def geometric_interval(ratios: ArrayLike) -> Estimate:
    """The geometric mean of positive ratios, which suits those that span orders of magnitude.

    Args:
        ratios: Independent ratios, of any shape.

    Returns:
        The geometric mean, with Student's 95% interval on the logarithms.
    """
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        logs = mean_interval(np.log(np.asarray(ratios, float)))
        value, low, high = np.exp([logs.value, logs.low, logs.high]).tolist()
    return Estimate(value, low, high, logs.count)


def _around(value: float, half: float) -> tuple[float, float]:
    return (value - half, value + half) if math.isfinite(half) else (-math.inf, math.inf)


def median_quartiles(samples: ArrayLike) -> Estimate:
    """The median and quartiles. A diverged run counts, as infinity."""
    values = np.sort(np.asarray(samples, float).ravel())
    count = len(values)
    if not count or np.isnan(values).any():
        return Estimate(math.nan, -math.inf, math.inf, count)

    def quantile(share: float) -> float:  # numpy's gives NaN beside an infinity
        below, weight = divmod(share * (count - 1), 1)
        low = float(values[int(below)])
        return (1 - weight) * low + weight * float(values[int(below) + 1]) if weight else low

    if count == 1:
        return Estimate(quantile(0.5), -math.inf, math.inf)
    return Estimate(quantile(0.5), quantile(0.25), quantile(0.75), count)


def median_interval(samples: ArrayLike) -> Estimate:
    """The median with a 95% bootstrap interval.

    Args:
        samples: [n] independent measurements.

    Returns:
        The median and its interval, which is unbounded for fewer than six samples.
    """
    values = np.asarray(samples, float)
    if len(values) < _FEWEST:
        return Estimate(float(np.median(values)), -math.inf, math.inf, len(values))
    medians = np.median(np.random.default_rng(0).choice(values, (_RESAMPLES, len(values))), axis=1)
    low, high = np.quantile(medians, [0.025, 0.975])
    return Estimate(float(np.median(values)), float(low), float(high), len(values))


def proportion_interval(successes: int, trials: int) -> Estimate:
    """A share of trials, with Wilson's interval.

    Args:
        successes: How many trials succeeded.
        trials: How many there were.

    Returns:
        The share and its 95% interval. With no trials it is NaN, between 0 and 1.
    """
    if not trials:
        return Estimate(math.nan, 0.0, 1.0, 0)
    share, z = successes / trials, float(ndtri(UPPER))
    weight = z * z / trials
    centre = (share + weight / 2) / (1 + weight)
    half = z * math.sqrt((share * (1 - share) + weight / 4) / trials) / (1 + weight)
    # Without rounding, the interval ends exactly at a share of 0 or 1.
    return Estimate(
        share, centre - half if share else 0.0, centre + half if share < 1 else 1.0, trials
    )


def log_slope(x: ArrayLike, y: ArrayLike) -> Estimate:
    """The exponent p of y ~ x^p, by least squares on logarithms.

    The interval treats points as independent. Points of one trajectory are not: fit each seed
    alone and pass the slopes to :func:`mean_interval`.

    Args:
        x: [n] positive values.
        y: [n] positive values, one at each x.

    Returns:
        The exponent and its 95% interval.
    """
    u, v = np.log(np.asarray(x, float).ravel()), np.log(np.asarray(y, float).ravel())
    u, v, count = u - u.mean(), v - v.mean(), len(u)
    slope = float(u @ v / (u @ u))
    error = math.sqrt(((v - slope * u) ** 2).sum() / max(count - 2, 1) / (u @ u))
    return _student(slope, error, count - 2, count)
