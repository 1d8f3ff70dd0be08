import math

import numpy as np
import pytest
from scipy import stats

from optatlas.core import intervals

SAMPLES = np.random.default_rng(0).gamma(2, size=12)


def bounds(estimate):
    return pytest.approx((estimate.low, estimate.high))


def test_mean_agrees_with_scipy():
    assert tuple(stats.ttest_1samp(SAMPLES, 0).confidence_interval()) == bounds(
        intervals.mean_interval(SAMPLES)
    )


def test_proportion_agrees_with_scipy():
    assert tuple(stats.binomtest(7, 20).proportion_ci(method="wilson")) == bounds(
        intervals.proportion_interval(7, 20)
    )


def test_slope_agrees_with_scipy():
    x = np.arange(1.0, 13)
    fit, found = (
        stats.linregress(np.log(x), np.log(SAMPLES / x**2)),
        intervals.log_slope(x, SAMPLES / x**2),
    )
    half = stats.t.ppf(0.975, 10) * fit.stderr
    assert (fit.slope - half, fit.slope + half) == bounds(found)


def test_the_ratio_interval_covers_the_truth_95_times_in_100():
    rng = np.random.default_rng(1)
    shared = rng.gamma(4, size=(2000, 100))
    found = map(intervals.ratio_interval, 2 * shared + rng.normal(size=shared.shape), shared)
    assert np.mean([e.low <= 2 <= e.high for e in found]) == pytest.approx(0.95, abs=0.015)


def test_quartiles_count_diverged_runs():
    assert tuple(np.quantile(SAMPLES, [0.25, 0.75])) == bounds(intervals.median_quartiles(SAMPLES))
    found = intervals.median_quartiles([1, 2, math.inf])
    assert (found.value, found.low, found.high) == (2, 1.5, math.inf)


@pytest.mark.parametrize("estimate", [intervals.mean_interval, intervals.median_quartiles])
def test_one_sample_bounds_nothing(estimate):
    assert estimate([3.0]) == intervals.Estimate(3.0, -math.inf, math.inf)


def test_the_interval_of_a_mean_size_stops_at_zero():
    spread, tight = [1, 2, 30], [10, 11, 12]
    assert intervals.mean_interval(spread).low < intervals.size_interval(spread).low == 0
    assert intervals.size_interval(spread).high == intervals.mean_interval(spread).high
    assert intervals.size_interval(tight) == intervals.mean_interval(tight)


def test_no_successes_or_all_end_the_interval_exactly():
    for trials in range(1, 100):
        assert intervals.proportion_interval(0, trials).low == 0
        assert intervals.proportion_interval(trials, trials).high == 1
