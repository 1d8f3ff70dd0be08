"""The benchmark's claims."""

import math
from collections.abc import Iterator

import pandas as pd

from optatlas.core.intervals import Estimate, exact, ratio_interval
from optatlas.report.claims import Claim, Source, judge, untested
from optatlas.studies.lithography import comparison
from optatlas.studies.lithography.comparison import ratio

PAPERS = ("tokman", "network")
PIXELS = ("multilevel_ilt", "simple_ilt")
RATIOS: tuple[tuple[str, Source, str, tuple[str, ...], str, float, str], ...] = (
    ("learns_without_labels", "paper", "network", ("uncorrected",), "l2", 0.5,
     "The network alone, trained with no labels, halves the uncorrected L2 on unseen clips."),
    ("best_fidelity", "paper", "tokman", PIXELS, "epe_mean", 0.8,
     "TokMan's mean EPE distance is at least 20% under the best pixel ILT's."),
    ("fewer_shots", "paper", "tokman", PIXELS, "shots", 0.25,
     "TokMan's masks take at most a quarter of the shots of the most frugal pixel ILT."),
    ("lower_l2", "ours", "tokman", PIXELS, "l2", 1.0,
     "TokMan's rule-clean masks have a lower L2 than the best pixel ILT's, which keep no rules."),
)  # fmt: skip
GOAL_STEPS, DENOISING_BUDGET = 100, 10
AS_GOOD, NEAR = 1.02, 1.05
"""A cost within the first factor of another is as good, and within the second nearly converged."""


def clean(table: pd.DataFrame) -> Claim:
    statement = "Every TokMan mask is Manhattan, binary and within the mask rules."
    if not len(own := table[table["method"].isin(PAPERS)]):
        return untested("manufacturable", statement, "paper", "Add tokman to methods.")
    return comparison.manufacturable(own, statement)


def ratio_claims(table: pd.DataFrame) -> Iterator[Claim]:
    for id, source, method, rivals, metric, bound, statement in RATIOS:
        means = table.groupby("method")[metric].mean()
        present = means[means.index.isin(rivals)]
        if method not in means or present.empty:
            yield untested(id, statement, source, f"Add {method} and {rivals[0]} to methods.")
            continue
        found = ratio(table, metric, method, str(present.idxmin()))
        yield judge(id, statement, source, found, at_most=bound, samples="clips")


def ablation_claims(attempts: pd.DataFrame) -> Iterator[Claim]:
    """From a row for each start, seed, clip and number of refinement steps."""
    goal = f"the cost of edge ILT's {GOAL_STEPS} steps"
    wanted: dict[str, tuple[str, Source]] = {
        "network_cost": (
            f"With no refinement, the network's masks are within 2% of {goal}.",
            "ours",
        ),
        "third_of_the_time": (
            f"TokMan comes within 2% of {goal} in a third of their time.",
            "ours",
        ),
        "faster_seconds": (
            f"From the network's start, refinement comes within 5% of {goal} sooner.",
            "paper",
        ),
        "denoising_helps": ("After a short refinement, many passes cost less than one.", "paper"),
    }
    if attempts.empty or GOAL_STEPS not in set(attempts["steps"]):
        reason = f"It needs tokman, and {GOAL_STEPS} among ablation.budgets, as at quick size."
        yield from (untested(id, *about, reason) for id, about in wanted.items())
        return
    cost, seconds = (
        attempts.pivot_table(name, "clip", ["method", "steps"]) for name in ("cost", "seconds")
    )
    rival = "edge_ilt", GOAL_STEPS

    def fewest(start: str, factor: float) -> int | None:
        totals = cost[start].sum()
        return next(iter(totals.index[totals <= factor * cost[rival].sum()]), None)

    def claim(id: str, found: Estimate, most: float, note: str) -> Claim:
        return judge(id, *wanted[id], found, at_most=most, samples="clips", note=note)

    found = ratio_interval(cost["network", 0], cost[rival])
    yield claim("network_cost", found, AS_GOOD, "The cost is L2 plus the weighted band.")
    races = [("third_of_the_time", AS_GOOD, GOAL_STEPS, 1 / 3)]
    races += [("faster_seconds", NEAR, fewest("edge_ilt", NEAR) or GOAL_STEPS, 1)]
    for id, factor, cold, most in races:
        found, note = exact(math.inf), "No budget reaches that cost."
        if (warm := fewest("network", factor)) is not None:
            found = ratio_interval(seconds["network", warm], seconds["edge_ilt", cold])
            note = f"That is {warm} steps of refinement against {cold}. All but training is timed."
        yield claim(id, found, most, note)
    budget = min(set(attempts["steps"]) - {0}, key=lambda steps: abs(steps - DENOISING_BUDGET))
    found = ratio_interval(cost["network", budget], cost["regressor", budget])
    yield claim("denoising_helps", found, 0.99, f"That is after {budget} steps.")


def seams(tables: dict[str, pd.DataFrame]) -> Claim:
    statement = "On a tiled layout, scored in other windows, TokMan leaves at most 40% of the L2."
    means = tables["field"].groupby("method")["l2_shifted"].mean() if "field" in tables else {}
    if "tokman" not in means or "uncorrected" not in means:
        reason = "Set field, as standard size does, and run tokman and uncorrected on it."
        return untested("whole_layout", statement, "ours", reason)
    found = exact(means["tokman"] / means["uncorrected"])
    return judge("whole_layout", statement, "ours", found, at_most=0.4)
