"""The benchmark's claims."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from optatlas.core.intervals import Estimate, exact, log_slope, mean_interval
from optatlas.report.claims import Claim, judge, untested
from optatlas.training.l1.theory import GAUSSIAN_DENSITY, gaussian_norms

LATE_FROM = 1024
DESCENDED = 0.5
"""The share of the first gradient's norm that a run's mean must be under to say anything of d."""


def slope(curves: pd.DataFrame, method: str, metric: str, axis: str) -> Estimate:
    rows = curves[
        (curves["method"] == method) & (curves["metric"] == metric) & (curves["x_name"] == axis)
    ]
    if metric == "late_l1" and rows.loc[rows["x"] >= LATE_FROM, "x"].nunique() > 1:
        rows = rows[rows["x"] >= LATE_FROM]  # shorter runs are still descending
    return mean_interval([log_slope(r["x"], r["value"]).value for _, r in rows.groupby("seed")])


def unless(vacuous: bool, claim: Claim, why: str) -> Claim:
    """A claim does not hold on a run in which an optimiser that never moves would pass it."""
    if vacuous and claim.verdict == "holds":
        return replace(claim, verdict="inconclusive", reason=f"{claim.reason} {why}")
    return claim


def rate_claims(curves: pd.DataFrame) -> Iterator[Claim]:
    statement = "The mean l1 norm falls at least as fast as K^(-1/4)."
    yield judge("rate_in_k", statement, "paper", slope(curves, "theorem", "l1", "K"), at_most=-0.22)
    statement = "Over runs' second halves it falls as K^(-1/4)."
    late = slope(curves, "theorem", "late_l1", "K")
    yield judge("noise_floor", statement, "ours", late, at_least=-0.3, at_most=-0.2)
    statement, growth = "It grows as the root of d.", slope(curves, "theorem", "l1", "d")
    claim = judge("rate_in_d", statement, "paper", growth, at_least=0.45, at_most=0.55)
    runs = _runs(curves[curves["x_name"] == "d"])
    why = "But so does the first gradient, whose norm these runs do not halve; raise at_steps."
    yield unless((runs["l1"] > DESCENDED * runs["first_l1"]).any(), claim, why)


def _runs(curves: pd.DataFrame) -> pd.DataFrame:
    """The theorem's runs, as means over the seeds: its bound is on an expectation."""
    own = curves[curves["method"] == "theorem"]
    table = own.pivot_table("value", ["problem", "x_name", "x"], "metric")
    return table.reindex(columns=["l1", "first_l1", "bound"])


def bounds(metrics: pd.DataFrame, curves: pd.DataFrame) -> Iterator[Claim]:
    runs = _runs(curves)
    telling = int((runs["bound"] < runs["first_l1"]).sum())
    statement = "At every K, d and noise level the mean l1 norm is within the bound."
    note = f"The bound is below the first gradient's norm in {telling} of {len(runs)} settings."
    worst = exact((runs["l1"] / runs["bound"]).max())
    claim = judge("bound", statement, "paper", worst, at_most=1, note=note)
    yield unless(not telling, claim, "It needs longer runs, as at standard size.")
    rest = metrics.loc[metrics["metric"] == "resting_point", "value"].mean()
    statement = "On (x - 5)² / 2 with decay 1, x stops at 1: a large decay blocks convergence."
    yield judge("large_decay", statement, "ours", exact(rest), at_least=0.99, at_most=1.01)
    least = (
        min(l1 / l2 / d**0.5 for d in range(1, 4097) for l1, l2 in [gaussian_norms(d)])
        / GAUSSIAN_DENSITY
    )
    draws = np.random.default_rng(0).standard_normal((20000, 16))
    sampled = np.abs(draws).sum() / np.linalg.norm(draws, axis=1).sum() / 4 / GAUSSIAN_DENSITY
    statement = "For a Gaussian vector, E l1 is at least sqrt(2d / pi) E l2."
    note = (
        "That is the least ratio in closed form up to d = 4,096; sampling "
        f"at d = 16 gives {sampled:.3f}."
    )
    yield judge("gaussian", statement, "paper", exact(min(least, sampled)), at_least=1, note=note)


def densities(metrics: pd.DataFrame) -> Iterator[Claim]:
    rows = metrics[metrics["problem"].str.startswith("width ")]
    table = rows.pivot_table("value", ["seed", "problem"], "metric")
    sizes = table["parameters"]
    slopes = mean_interval(
        [log_slope(t["parameters"], t["ratio"]).value for _, t in table.groupby("seed")]
    )
    statement = "In language models, l1 / l2 grows as the root of d."
    if sizes.nunique() < 4 or sizes.max() < 30 * sizes.min():
        reason = "It needs four widths that span 30 times in d, as at standard size."
        yield untested("real_slope", statement, "paper", reason)
    else:
        yield judge("real_slope", statement, "paper", slopes, at_least=0.35, at_most=0.65)
        least = mean_interval(table["least_density"].groupby("seed").min())
        statement = "Their gradients' density stays above 0.1."
        yield judge("real_density", statement, "ours", least, at_least=0.1)
