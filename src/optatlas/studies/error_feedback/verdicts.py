"""The benchmark's claims."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from optatlas.core.intervals import exact, mean_interval, ratio_interval
from optatlas.report.claims import Claim, judge
from optatlas.report.metrics import values


def worst(found: pd.Series | None) -> float:
    return np.nan if found is None else float(found.max())


def theory_claims(table: pd.DataFrame, metrics: pd.DataFrame) -> Iterator[Claim]:
    grid = table.dropna(subset="formula")
    sdp, shares = grid["sdp"].fillna(np.inf), metrics.query("metric == 'worst_share_of_rate'")
    both = grid[["sdp", "search"]].unstack("method")
    apart = both.xs("ef", axis=1, level=1) - both.xs("ef21", axis=1, level=1)
    checks = {
        "valid": (
            "The SDP gives the stated rate for the stated Lyapunov function.",
            worst((sdp - grid["formula"]).abs()),
            1e-6,
        ),
        "tight": (
            "A one-dimensional instance attains each rate.",
            worst(grid["worst_case_error"]),
            1e-9,
        ),
        "never_worse": (
            "No round with a deterministic compressor has V+ / (rho* V) above 1.",
            worst(shares["value"]),
            1 + 1e-6,
        ),
        "optimal": (
            "No quadratic Lyapunov function, at or near the best step, beats the rate.",
            worst(grid["formula"] - grid["least_search"]),
            1e-5,
        ),
        "same_rate": ("EF and EF21 have the same worst-case rate.", apart.abs().max().max(), 1e-5),
    }
    for id, (statement, value, limit) in checks.items():
        yield judge(id, statement, "paper", exact(value), at_most=limit)
    statement = "With one worker CGD has the better guarantee, by a factor of at most 1 + 1/kappa."
    lead = grid["share_of_lead"].dropna()
    note = "The figure is kappa (log rho_CGD / log rho_EF - 1), at its least favourable."
    value = exact(lead.min() if lead.min() <= 0 else lead.max())
    yield judge("cgd_ahead", statement, "paper", value, at_least=0, at_most=1 + 1e-9, note=note)
    if "map_error" in table:
        statement = "At other steps, the search proves the rate that the worst parabola attains."
        error, note = exact(worst(table["map_error"])), "The figure is the search's largest excess."
        yield judge("any_step", statement, "ours", error, at_most=1e-4, note=note)


def practice(metrics: pd.DataFrame, alone: str, unlike: str) -> Iterator[Claim]:
    def lead(metric: str, problem: str, first: list[str], second: list[str]) -> np.ndarray:
        """The worst of ``first`` over the best of ``second``, for each seed."""
        found = [
            [values(metrics, metric, name, problem) for name in side] for side in (first, second)
        ]
        if not all(len(each) for side in found for each in side):
            return np.empty(0)
        with np.errstate(invalid="ignore"):
            return np.max(found[0], 0) / np.min(found[1], 0)

    ratios = {
        "certified_ranking": (
            "At the certified steps CGD needs fewer rounds than EF and EF21.",
            lead("certified_rounds", alone, ["cgd"], ["ef", "ef21"]),
        ),
        "tuned_ranking": (
            "At tuned steps the ranking turns round: EF and EF21 need fewer.",
            lead("tuned_rounds", alone, ["ef", "ef21"], ["cgd"]),
        ),
        "unlike_workers": (
            "On unlike workers EF21 gets nearer to the minimum than EF and CGD.",
            lead("final_gap", unlike, ["ef21"], ["ef", "cgd"]),
        ),
    }
    for id, (statement, ratio) in ratios.items():
        if len(ratio):
            note = "The figure is a ratio, which needs rounds enough for one side."
            yield judge(id, statement, "ours", mean_interval(ratio), at_most=0.99, note=note)


def hooks(metrics: pd.DataFrame) -> Iterator[Claim]:
    theirs = values(metrics, "test_loss", "torch PowerSGD")
    for id, hook in (("hook_power", "EF, power step"), ("hook_top_k", "EF, top-k")):
        statement = (
            f"At equal bytes, the loss of '{hook}' is within 5% of torch's PowerSGD's, or lower."
        )
        if len(theirs):
            ratio = ratio_interval(values(metrics, "test_loss", hook), theirs)
            yield judge(id, statement, "ours", ratio, at_most=1.05)
