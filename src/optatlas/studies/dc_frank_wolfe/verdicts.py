"""The benchmark's claims."""

import math
from collections.abc import Iterator

import pandas as pd

from optatlas.core.intervals import (
    Estimate,
    exact,
    geometric_interval,
    log_slope,
    mean_interval,
    proportion_interval,
)
from optatlas.report.claims import Claim, judge
from optatlas.report.wording import number
from optatlas.studies.shared.firstorder.results import Results

LEAST_LEAD = 0.01
"""In percentage points of cost, so that a tie is no lead."""


def theory(results: Results) -> Iterator[Claim]:
    rise, share = (
        exact(results.values(m, "dcfw_saving")[0]) for m in ("largest_rise", "share_of_bound")
    )
    text = "With a line search, DC-FW reaches each accuracy and the objective never rises."
    yield judge("monotone", text, "paper", rise, at_most=1e-12)
    text = "The least DC gap in T outer steps is below (phi(x1) - phi*)/T + eps/2."
    yield judge("outer_bound", text, "paper", share, at_most=1)
    for id, metric, text, most in (
        ("lmo_rate", "lmo_calls", "The LMO calls to a gap of eps grow at most as 1/eps².", 2.2),
        ("gradient_rate", "gradients", "With the saving split, the gradients grow as 1/eps.", 1.1),
    ):
        counts = results.curve("checks", metric, "1/eps")
        reached = counts["value"].max() < math.inf
        slope = log_slope(counts["x"], counts["value"]) if reached else exact(math.inf)
        note = "The figure is the exponent. A run can agree with a bound, but cannot prove it."
        yield judge(id, text, "paper", slope, at_most=most, samples="accuracies", note=note)


def to_equal_gap(results: Results, names: list[str], x_name: str, *pair: str) -> Estimate:
    """One method's calls over another's, up to the least Frank-Wolfe gap that both reach."""
    ratios = []
    for name in names:
        for _, runs in results.curve(name, "gap", x_name).groupby("seed"):
            both = [runs[runs["method"] == method] for method in pair]
            if all(map(len, both)):
                level = max(run["value"].min() for run in both)
                own, other = (max(run.loc[run["value"] <= level, "x"].min(), 1) for run in both)
                ratios.append(own / other)
    return geometric_interval(ratios)


def savings(results: Results) -> Iterator[Claim]:
    kinds = {name: problem["kind"] for name, problem in results.settings("solve").items()}
    aligned = [name for name, kind in kinds.items() if kind == "alignment"]
    smooth = [name for name in kinds if name not in aligned]

    def remark(text: str, found: Estimate) -> str:
        ran = not math.isnan(found.value)
        return text.format(number(found.value)) if ran else "Run its rivals too, as at quick size."

    pair = "dcfw_saving", "frank_wolfe"
    text = "For an equal gap, the saving split needs at most a third of Frank-Wolfe's gradients."
    found, price = (to_equal_gap(results, smooth, x, *pair) for x in ("gradients", "LMO calls"))
    note = remark("It takes {} times the LMO calls.", price)
    yield judge("gradient_saving", text, "paper", found, at_most=1 / 3, samples="runs", note=note)

    text = "On each alignment, DC-FW needs a tenth of Frank-Wolfe's subgradients for an equal gap."
    each = {n: to_equal_gap(results, [n], "gradients", "dcfw", "frank_wolfe") for n in aligned}
    found = max(each.values(), key=lambda ratio: ratio.value, default=exact(math.nan))
    plain = to_equal_gap(results, aligned, "gradients", "dcfw", "open_loop")
    note = "".join(f"On {name} it is {number(ratio.value)}. " for name, ratio in each.items())
    note += remark("Against the step 2/(k+1), which the paper omits, it is {}.", plain)
    yield judge("subgradient_saving", text, "paper", found, at_most=0.1, samples="runs", note=note)


def assignments(means: pd.DataFrame) -> Iterator[Claim]:
    def lead(method: str, rival: str) -> pd.Series:
        pair = means.reindex(columns=[method, rival]).dropna()
        return pair[rival] - pair[method]

    def record(ahead: pd.Series) -> str:
        return f"It won on {(ahead > 0).sum()} and lost on {(ahead < 0).sum()} of {len(ahead)}."

    ahead = lead("dcfw", "frank_wolfe")
    yield judge(
        "better_local_solutions",
        "From one start, DC-FW rounds to a better permutation than Frank-Wolfe more often.",
        "paper",
        proportion_interval(int((ahead > 0).sum()), int((ahead != 0).sum())),
        at_least=0.5,
        samples="instances",
        note=record(ahead),
    )
    for rival, starts in (("tabu", "random"), ("frank_wolfe_tabu", "frank_wolfe")):
        ahead = lead("dcfw_tabu", rival)
        yield judge(
            f"beats_{starts}_starts",
            "With the same tabu search and the same time, DC-FW's starts end lower than "
            + ("random ones." if starts == "random" else "Frank-Wolfe's."),
            "ours",
            mean_interval(ahead),
            at_least=LEAST_LEAD,
            samples="instances",
            note=f"The figure is the lead in percentage points. {record(ahead)}",
        )
