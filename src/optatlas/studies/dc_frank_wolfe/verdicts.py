"""The benchmark's claims."""

import math

import pandas as pd

from optatlas.core.intervals import (
    Estimate,
    exact,
    log_slope,
    mean_interval,
    proportion_interval,
    ratio_interval,
)
from optatlas.report.claims import Claim, judge
from optatlas.report.wording import number
from optatlas.studies.shared.firstorder.results import Results


def theory(results: Results) -> list[Claim]:
    rise, share = (
        exact(results.values(m, "dcfw_saving")[0]) for m in ("largest_rise", "share_of_bound")
    )
    calls = results.curve("checks", "lmo_calls", "1/eps")
    slope = log_slope(calls["x"], calls["value"])
    return [
        judge("monotone", "With a line search, phi never rises.", "paper", rise, at_most=1e-12),
        judge(
            "outer_bound",
            "The least DC gap in T outer steps is below (phi(x1) - phi*)/T + eps/2.",
            "paper",
            share,
            at_most=1,
        ),
        judge(
            "lmo_rate",
            "LMO calls grow no faster than 1/eps².",
            "paper",
            slope,
            at_most=2.2,
            samples="accuracies",
        ),
    ]


def savings(results: Results) -> list[Claim]:
    kinds = {name: problem["kind"] for name, problem in results.settings("solve").items()}
    aligned = [name for name, kind in kinds.items() if kind == "alignment"]

    def ratio(metric: str, method: str, names: list[str], rival: str = "frank_wolfe") -> Estimate:
        pair = results.paired(metric, [method, rival], names)
        return ratio_interval(pair[method], pair[rival])

    def remark(text: str, found: Estimate) -> str:
        return (
            "Run both at quick size."
            if math.isnan(found.value)
            else text.format(number(found.value))
        )

    smooth = [name for name in kinds if name not in aligned]
    price = remark("It takes {} times the LMO calls.", ratio("lmo_calls", "dcfw_saving", smooth))
    plain = remark(
        "Against the step 2/(k+1), which the paper omits, it is {}.",
        ratio("dc_gap_at_most", "dcfw", aligned, "open_loop"),
    )
    return [
        judge(
            "gradient_saving",
            "The gradient-saving split needs at most a third of Frank-Wolfe's gradients.",
            "paper",
            ratio("gradients", "dcfw_saving", smooth),
            at_most=1 / 3,
            samples="runs",
            note=price,
        ),
        judge(
            "subgradient_saving",
            "On alignment DC-FW needs at most a tenth of Frank-Wolfe's subgradients.",
            "paper",
            ratio("gradients", "dcfw", aligned),
            at_most=0.1,
            samples="runs",
        ),
        judge(
            "alignment_gap",
            "It ends there with a DC gap no larger than Frank-Wolfe's.",
            "paper",
            ratio("dc_gap_at_most", "dcfw", aligned),
            at_most=1,
            samples="runs",
            note=plain,
        ),
    ]


def assignments(means: pd.DataFrame) -> list[Claim]:
    def lead(method: str, rival: str) -> pd.Series:
        pair = means.reindex(columns=[method, rival]).dropna()
        return pair[rival] - pair[method]

    won, lost = (int((sign * lead("dcfw", "frank_wolfe") > 0).sum()) for sign in (1, -1))
    share, note = proportion_interval(won, won + lost), f"It won on {won} and lost on {lost}."
    ahead = mean_interval(lead("dcfw_tabu", "faq_swaps"))
    return [
        judge(
            "better_local_solutions",
            "From one start, DC-FW rounds to a better permutation than Frank-Wolfe more often.",
            "paper",
            share,
            at_least=0.5,
            samples="instances",
            note=note,
        ),
        judge(
            "beats_faq",
            "At equal time, DC-FW with tabu search is no worse than FAQ with swaps.",
            "ours",
            ahead,
            at_least=0,
            samples="instances",
            note="It is the lead in percentage points.",
        ),
    ]
