import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from optatlas.report.findings import Score
from optatlas.report.latex import escape, figure
from optatlas.report.pages import environment, span
from optatlas.report.race import best, chart
from optatlas.report.standings import Standings, own_claims, own_headline, ranking

LOSS = Score("loss", "Loss")
BASE = np.array([3.0, 9.0, 1.0, 6.0])
NOISE = np.array([0.01, -0.02, 0.03, 0.0])


def table(problem="p", **values):
    rows = [
        [problem, method, seed, "loss", value, "nats", False]
        for method, own in values.items()
        for seed, value in enumerate(own)
    ]
    columns = ["problem", "method", "seed", "metric", "value", "unit", "timed"]
    return pd.DataFrame(rows, columns=columns).astype({"seed": "Int64"})


def test_a_contrast_is_the_paired_t_interval():
    ranked = Standings(table(slow=BASE, fast=BASE - 0.5 + NOISE), LOSS)
    found = ranked.contrast(ranked.samples["fast"], ranked.samples["slow"])
    known = stats.ttest_rel(BASE - 0.5 + NOISE, BASE).confidence_interval()
    assert (found.low, found.high) == pytest.approx(known)
    assert (ranked.tools, ranked.outcome("fast", "slow")) == (["fast", "slow"], "better")


@pytest.mark.parametrize("average", ["mean", "geometric"])
@pytest.mark.parametrize("higher", [False, True])
@pytest.mark.parametrize(
    ("gain", "verdict"), [(0.5, "holds"), (-0.5, "does not hold"), (0.001, "inconclusive")]
)
def test_a_users_method_is_judged_and_headlined_by_what_it_did(average, higher, gain, verdict):
    sign = 1 if higher else -1
    metrics = table(
        mine=BASE * (1 + sign * gain * 0.1) ** (average == "geometric")
        + sign * gain * (average == "mean")
        + NOISE,
        builtin=BASE,
        oracle=BASE * 2.0**sign,
    )
    ranked = Standings(metrics, Score("loss", "Loss", (), higher, average, ["oracle"]))
    (claim,) = own_claims(ranked, ["mine"], {}, {"builtin": "Built in"})
    assert (claim.verdict, claim.statement[-9:]) == (verdict, "Built in.")
    top = own_headline(ranked, ["mine"], {}, {})
    if verdict != "inconclusive":
        assert top.get("outcome") == ("better" if gain > 0 else None)


@pytest.mark.parametrize(
    ("mine", "verdict"),
    [(BASE, "does not hold"), ([0.1], "inconclusive"), ([0.1, math.nan, 0, 0], "inconclusive")],
    ids=["a copy", "one seed", "a diverged seed"],
)
def test_what_shows_nothing_does_not_win(mine, verdict):
    ranked = Standings(table(mine=mine, builtin=BASE), LOSS)
    assert own_claims(ranked, ["mine"], {}, {})[0].verdict == verdict
    assert own_headline(ranked, ["mine"], {}, {}).get("outcome") != "better"


@pytest.mark.parametrize(
    ("mine", "builtin", "verdict"),
    [
        ([1e-14] * 3, [0.1] * 3, "holds"),
        ([1.0] * 3, [0.1] * 3, "does not hold"),
        ([math.inf] * 3, [13, 12, 14], "does not hold"),
        ([0.099] * 3, [0.1] * 3, "inconclusive"),
        ([1e-15] * 3, [1e-14] * 3, "inconclusive"),
        ([1e-14] * 2, [0.1] * 2, "inconclusive"),
    ],
)
def test_methods_that_no_seed_moves_are_judged_by_a_margin(mine, builtin, verdict):
    ranked = Standings(table(mine=mine, builtin=builtin), LOSS)
    assert own_claims(ranked, ["mine"], {}, {})[0].verdict == verdict
    assert ranking(ranked, {}, {}, ["mine"])["best"]["clear"] == (verdict != "inconclusive")
    if top := own_headline(ranked, ["mine"], {}, {}):
        assert span(top["headline"]["interval"]) == ""


def test_a_method_that_skipped_the_hard_problem_is_not_ranked():
    metrics = pd.concat([table("easy", a=BASE, b=BASE / 2), table("hard", a=BASE * 9)])
    assert Standings(metrics, Score("loss", "Loss", ["easy", "hard"])).tools == ["a"]
    assert Standings(metrics, LOSS).score.problems == ["easy"]


def test_the_best_tool_need_not_be_the_papers():
    ranked = Standings(table(paper=BASE, plain=BASE - 1 + NOISE, other=BASE + 1), LOSS)
    findings = {"method": "paper", "baseline": "plain", "outcome": "worse"}
    expected = {"label": "plain", "next": "paper", "clear": True}
    summary = findings | ranking(ranked, findings, {})
    assert expected.items() <= best(summary).items()
    for outcome, words in (
        ("worse", "plain</strong>, clearly"),
        ("no clear difference", "but not"),
    ):
        stored = findings | {"outcome": outcome}
        assert words in str(environment().get_template("base.html").module.best_tool(stored))
    assert best(findings) == expected  # as an earlier release stored it
    assert [row["method"] for row in chart(summary | {"method": "other"}, 2)["rows"]] == [
        "plain",
        "other",
    ]


@given(st.lists(st.floats(-1e300, 1e300) | st.sampled_from([None, "Infinity"]), min_size=2))
def test_every_dot_is_on_the_chart(values):
    rows = [{"method": str(v), "value": v, "interval": [v, "Infinity"]} for v in values]
    for row in chart({"method": "", "standings": {"rows": rows}}, 6)["rows"]:
        assert row["at"] is None or 0 <= row["low"] <= row["at"] <= row["high"] <= 100


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("50% of a_b & $x$ #1", r"50\% of a\_b \& \$x\$ \#1"),
        ("\\input{x}\n\n", r"{\textbackslash}input\{x\}"),
        ("[1, 2]", "{[1, 2]}"),
        ("ξ<1", r"\ensuremath{\xi}\ensuremath{<}1"),
        ("a|b---c", r"a{\textbar}b-{}-{}-c"),
    ],
)
def test_text_stays_text_in_latex(text, latex):
    assert escape(text) == latex


def test_figures_are_set_as_mathematics():
    assert figure(-2.5e-7, -1234.0, math.inf) == r"$-2.5 \times 10^{-7}$ $[-1{,}234, \infty]$"


def test_one_seed_decides_only_by_an_exact_score_or_the_studys_own_pairs():
    def verdict(score, **findings):
        ranked = Standings(table(mine=[1.0], builtin=[2.0]), score)
        return own_claims(ranked, ["mine"], findings, {})[0].verdict

    assert verdict(Score("loss", "Loss", exact=True)) == "holds"
    assert verdict(LOSS, method="builtin", baseline="mine", outcome="worse") == "holds"
    assert verdict(LOSS, method="builtin", baseline="mine", outcome="better") == "inconclusive"


def test_seeds_that_share_their_test_data_do_not_make_a_lead_clear():
    ranked = Standings(table(mine=[1.99] * 3, builtin=[2.0] * 3), LOSS)
    assert own_claims(ranked, ["mine"], {}, {})[0].verdict == "inconclusive"
    assert ranked.table()["low"].isna().all()
    ranked = Standings(table(mine=BASE - 1 + NOISE, builtin=BASE), LOSS)
    assert own_claims(ranked, ["mine"], {"leads": []}, {})[0].verdict == "inconclusive"


def test_what_trails_a_beaten_method_is_beaten():
    ranked = Standings(table(builtin=[1.0], near=[1.06], far=[1.86]), LOSS)
    findings = {"method": "builtin", "baseline": "near", "outcome": "better"}
    verdicts = [claim.verdict for claim in own_claims(ranked, ["near", "far"], findings, {})]
    assert verdicts == ["does not hold"] * 2


def test_one_run_without_a_seed_decides_nothing():
    ranked = Standings(table(mine=[1.0], builtin=[5.0]).assign(seed=None), LOSS)
    assert own_claims(ranked, ["mine"], {}, {})[0].verdict == "inconclusive"


def test_a_geometric_mean_of_one_seed_has_no_interval():
    ranked = Standings(table(a=[2560.0]), Score("loss", "Loss", average="geometric"))
    assert ranked.table()[["low", "high"]].isna().all(axis=None)
