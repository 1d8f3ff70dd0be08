"""The benchmark's claims."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from optatlas.core.intervals import Estimate, exact, log_slope, mean_interval
from optatlas.report.claims import Claim, Source, judge, untested
from optatlas.training.l1.theory import GAUSSIAN_DENSITY, gaussian_norms

LATE_FROM = 1024
SLOPES: tuple[tuple[str, str, Source, str, str, float, float], ...] = (
    (
        "rate_in_k",
        "The mean l1 norm falls at least as fast as K^(-1/4).",
        "paper",
        "l1",
        "K",
        -np.inf,
        -0.22,
    ),
    (
        "noise_floor",
        "Over runs' second halves it falls as K^(-1/4).",
        "ours",
        "late_l1",
        "K",
        -0.3,
        -0.2,
    ),
    ("rate_in_d", "It grows as the root of d.", "paper", "l1", "d", 0.45, 0.55),
)


def slope(curves: pd.DataFrame, method: str, metric: str, axis: str) -> Estimate:
    rows = curves[
        (curves["method"] == method) & (curves["metric"] == metric) & (curves["x_name"] == axis)
    ]
    if metric == "late_l1" and rows.loc[rows["x"] >= LATE_FROM, "x"].nunique() > 1:
        rows = rows[rows["x"] >= LATE_FROM]  # shorter runs are still descending
    return mean_interval([log_slope(r["x"], r["value"]).value for _, r in rows.groupby("seed")])


def rate_claims(curves: pd.DataFrame) -> Iterator[Claim]:
    for id, statement, source, metric, axis, low, high in SLOPES:
        found = slope(curves, "theorem", metric, axis)
        yield judge(id, statement, source, found, at_least=low, at_most=high)


def bounds(metrics: pd.DataFrame) -> Iterator[Claim]:
    own = metrics[metrics["method"] == "theorem"].groupby("metric")["value"].max()
    statement = "At every K, d and noise level the mean l1 norm is within the bound."
    yield judge("bound", statement, "paper", exact(own.get("share_of_bound", np.nan)), at_most=1)
    statement = "No weight's magnitude reaches 1 / decay."
    yield judge(
        "weights", statement, "paper", exact(own.get("weight_times_decay", np.nan)), at_most=1
    )
    rest = metrics.loc[metrics["metric"] == "resting_point", "value"].mean()
    statement = "On (x - 5)² / 2 with decay 1, x stops at 1: a large decay blocks convergence."
    yield judge("large_decay", statement, "paper", exact(rest), at_least=0.99, at_most=1.01)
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
    growth = (
        "real_slope",
        "In language models, l1 / l2 grows as the root of d.",
    )
    dense = "real_density", "Their gradients' density stays above 0.1."
    if sizes.nunique() < 4 or sizes.max() < 30 * sizes.min():
        reason = "It needs four widths that span 30 times in d, as at standard size."
        yield from (untested(id, statement, "paper", reason) for id, statement in (growth, dense))
    else:
        yield judge(*growth, "paper", slopes, at_least=0.35, at_most=0.65)
        least = mean_interval(table["least_density"].groupby("seed").min())
        yield judge(*dense, "paper", least, at_least=0.1)
