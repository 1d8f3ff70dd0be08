import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from optatlas.core.intervals import Estimate, exact, mean_interval
from optatlas.report.claims import judge
from optatlas.report.findings import compare


def verdict(estimate, **bounds):
    return judge("id", "A claim.", "ours", estimate, **bounds)


@pytest.mark.parametrize(
    ("estimate", "bounds", "expected"),
    [
        (Estimate(2, 1.5, 2.5), {"at_least": 1.5}, "holds"),
        (Estimate(2, 1.5, 2.5), {"at_least": 1.6}, "inconclusive"),
        (Estimate(2, 1.5, 2.5), {"at_least": 2.6}, "does not hold"),
        (Estimate(2, 1.5, 2.5), {"at_least": 1, "at_most": 3}, "holds"),
        (Estimate(2, 1.5, 2.5), {"at_least": 1, "at_most": 2}, "inconclusive"),
        (exact(0), {"at_most": 0}, "holds"),
        (exact(math.inf), {"at_most": 1}, "does not hold"),
        (exact(math.nan), {"at_most": 1}, "inconclusive"),
        (mean_interval([100]), {"at_least": 1}, "inconclusive"),
    ],
)
def test_verdicts(estimate, bounds, expected):
    assert verdict(estimate, **bounds).verdict == expected


def test_an_inconclusive_verdict_says_how_many_seeds_would_decide_it():
    assert "about 12 seeds" in verdict(Estimate(2, 1, 3, count=3), at_least=1.5).reason


@given(st.lists(st.floats(-10, 10), min_size=1, max_size=6), st.floats(-10, 10))
def test_a_claim_and_its_opposite_never_both_fail(samples, threshold):
    sides = [
        verdict(mean_interval(samples), **{side: threshold}) for side in ("at_least", "at_most")
    ]
    assert sorted(claim.verdict for claim in sides) != ["does not hold"] * 2


def test_outcomes_follow_the_interval_and_the_direction():
    assert compare(Estimate(2, 1.1, 3), 1) == "better"
    assert compare(Estimate(2, 1.1, 3), 1, higher_is_better=False) == "worse"
    assert compare(Estimate(2, 0.9, 3), 1) == "no clear difference"
