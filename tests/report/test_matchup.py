"""Choosing a method and its rival, and judging the two."""

import numpy as np
import pandas as pd
import pytest

from optatlas.core.intervals import Estimate, exact
from optatlas.report.findings import Findings, Headline
from optatlas.report.matchup import Matchup
from optatlas.report.metrics import best_first

ORDER = ["oracle", "variant", "newton", "paper", "sgd"]
PAIR, SWAPPED, ALONE = Matchup("a", "b"), Matchup("b", "a"), Matchup("a", None)
UNCLEAR = "no clear difference"


@pytest.mark.parametrize(
    ("ours", "besides", "expected"),
    [
        ((), (), ("oracle", "variant")),
        (("paper", "variant"), (), ("paper", "oracle")),
        (("paper", "variant"), ("oracle",), ("paper", "newton")),
        (("absent", "variant"), ("oracle",), ("variant", "newton")),
        (("absent",), ("oracle",), ("oracle", "variant")),
        (("sgd",), ORDER, ("sgd", None)),
    ],
)
def test_the_rival_is_the_best_method_that_is_not_ours(ours, besides, expected):
    assert Matchup.pick(iter(ORDER), ours, besides=besides) == expected


def test_a_lone_method_is_not_compared():
    assert (ALONE.names, PAIR.names) == (["a"], ["a", "b"])
    outcomes = {
        ALONE.by(lambda *_: exact(1), 0),
        ALONE.by_ratio({}),
        ALONE.by_difference({}),
        ALONE.by_value({}),
        ALONE.by_rank(len),
        ALONE.by_margin({}, 1.1),
    }
    assert outcomes == {"not compared"}


@pytest.mark.parametrize("judge", [Matchup.by_ratio, Matchup.by_difference])
def test_samples_are_paired(judge):
    # The seeds differ by far more than the methods do.
    losses = pd.DataFrame({"a": [10.0, 20, 30], "b": [12.0, 23, 34]})
    assert (judge(PAIR, losses), judge(SWAPPED, losses)) == ("better", "worse")
    assert judge(PAIR, losses.assign(b=[13.0, 18, 32])) == UNCLEAR
    assert judge(PAIR, losses[:1]) == UNCLEAR
    assert judge(PAIR, losses.assign(b=np.nan)) == "not compared"


@pytest.mark.parametrize(("lead", "outcome"), [(2.48, UNCLEAR), (2.49, "better")])
def test_a_difference_must_clear_students_interval(lead, outcome):
    # Three differences with a deviation of 1: the half width is 4.303 / sqrt(3) = 2.484.
    assert PAIR.by_difference({"a": np.zeros(3), "b": lead + np.array([-1, 0, 1])}) == outcome


def test_a_measure_gets_the_method_first():
    def measure(method, baseline):
        return {("a", "b"): Estimate(2, 1.5, 2.5)}[method, baseline]

    assert (PAIR.by(measure, 1), PAIR.by(measure, 2)) == ("better", UNCLEAR)
    assert PAIR.by(measure, 1, higher_is_better=False) == "worse"


def test_figures_without_an_interval():
    errors = {"a": 1.0, "b": 1.2}
    assert (PAIR.by_value(errors), SWAPPED.by_value(errors)) == ("better", "worse")
    assert PAIR.by_value({"a": 1, "b": 1}) == UNCLEAR
    assert (PAIR.by_margin(errors, 1.1), PAIR.by_margin(errors, 1.25)) == ("better", UNCLEAR)
    assert PAIR.by_rank({"a": (False, 9), "b": (True, 1)}.get) == "better"
    assert PAIR.by_rank({"a": (True, 1), "b": (True, 1)}.get) == UNCLEAR


def test_findings_name_the_two():
    headline, rest = Headline("Loss", exact(1)), {"notes": ["n"], "warnings": ["w"]}
    expected = Findings(headline, "a", "b", "worse", "So.", **rest)
    assert PAIR.findings(headline, "worse", "So.", **rest) == expected


def test_methods_are_ranked_on_one_metric_and_a_tie_keeps_their_order():
    losses = {"z": [3, 3, 3], "broken": [np.nan] * 3, "spiky": [1, 1, 10], "a": [2, 3, 4]}
    rows = [("p", name, "loss", value) for name, own in losses.items() for value in own]
    rows += [("q", "spiky", "loss", -12), ("p", "z", "time", 99)]
    metrics = pd.DataFrame(rows, columns=["problem", "method", "metric", "value"])
    means = best_first(metrics, "loss", "p")
    assert (list(means.index), list(means[:3])) == (["z", "a", "spiky", "broken"], [3, 3, 4])
    highest = best_first(metrics, "loss", "p", higher_is_better=True)
    assert list(highest.index) == ["spiky", "z", "a", "broken"]
    assert best_first(metrics, "loss", "p", average="median").index[0] == "spiky"
    assert best_first(metrics, "loss")["spiky"] == 0
    assert best_first(metrics, "absent").empty
