"""The benchmark's claims."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from optatlas.core.intervals import exact, ratio_interval
from optatlas.pipeline.step import Step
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
NEAR, DENOISING_BUDGET = 1.05, 20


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


def ablation_claims(step: Step) -> Iterator[Claim]:
    attempts = comparison.attempts(step)
    missing = "Add tokman to methods, and set ablation.clips above 0."
    for unit in ("steps", "seconds"):
        statement = (
            f"From the network's start, refinement gets within 5% of its converged cost in fewer "
            f"{unit} than from the drawn layout."
        )
        if attempts.empty:
            yield untested(f"faster_{unit}", statement, "paper", missing)
            continue
        warm, cold = (effort(attempts, start, unit) for start in ("network", "edges_only"))
        note = "The cost is L2 plus the weighted band. Training is not counted."
        yield judge(
            f"faster_{unit}",
            statement,
            "paper",
            ratio_interval(warm, cold),
            at_most=1,
            samples="clips",
            note=note,
        )
    statement = "After a short refinement, several denoising steps cost less than one."
    if attempts.empty:
        yield untested("denoising_helps", statement, "paper", missing)
        return
    budget = min(set(attempts["steps"]) - {0}, key=lambda steps: abs(steps - DENOISING_BUDGET))
    costs = attempts[attempts["steps"] == budget].pivot_table("cost", "seed", "method")
    found = ratio_interval(costs["network"], costs["regressor"])
    yield judge(
        "denoising_helps", statement, "paper", found, at_most=1, note=f"After {budget} steps."
    )


def effort(attempts: pd.DataFrame, start: str, unit: str) -> np.ndarray:
    """For each clip, the least budget that comes near the cold start's last cost."""
    means = attempts.groupby(["clip", "method", "steps"], as_index=False)[
        ["cost", "seconds"]
    ].mean()
    needed = []
    for _, clip in means.groupby("clip"):
        goal = NEAR * clip[clip["method"] == "edges_only"]["cost"].min()
        own = clip[clip["method"] == start]
        enough = own[own["cost"] <= goal]
        needed.append(enough[unit].iloc[0] if len(enough) else 2 * own[unit].max())
    return np.array(needed)


def seams(tables: dict[str, pd.DataFrame]) -> Claim:
    statement = "On a tiled layout, scored in other windows, TokMan leaves at most 40% of the L2."
    means = tables["field"].groupby("method")["l2_shifted"].mean() if "field" in tables else {}
    if "tokman" not in means or "uncorrected" not in means:
        reason = "Set field, as standard size does, and run tokman and uncorrected on it."
        return untested("whole_layout", statement, "ours", reason)
    found = exact(means["tokman"] / means["uncorrected"])
    return judge("whole_layout", statement, "ours", found, at_most=0.4)
