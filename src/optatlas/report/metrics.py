"""Looking values up in ``metrics.csv``, and the page's tables of it."""

import math
from typing import Literal

import numpy as np
import pandas as pd

from optatlas.core.intervals import mean_interval
from optatlas.report.findings import Listing
from optatlas.report.wording import number


def values(
    metrics: pd.DataFrame, metric: str, method: str, problem: str | None = None
) -> np.ndarray:
    """One value a seed, in the seeds' order."""
    rows = metrics[(metrics["metric"] == metric) & (metrics["method"] == method)]
    rows = rows if problem is None else rows[rows["problem"] == problem]
    return rows.sort_values("seed")["value"].to_numpy()


def by_seed(metrics: pd.DataFrame, problem: str, metric: str) -> pd.DataFrame:
    """One metric of one problem, as seeds by methods."""
    rows = metrics[(metrics["problem"] == problem) & (metrics["metric"] == metric)]
    return rows.pivot(index="seed", columns="method", values="value")


def best_first(
    metrics: pd.DataFrame,
    metric: str,
    problem: str | None = None,
    *,
    higher_is_better: bool = False,
    average: Literal["mean", "median"] = "mean",
) -> pd.Series:
    """Each method's average of one metric, best first. A tie keeps the table's order."""
    rows = metrics[metrics["metric"] == metric]
    rows = rows if problem is None else rows[rows["problem"] == problem]
    averages = rows.groupby("method", sort=False)["value"].agg(average)
    return averages.sort_values(ascending=not higher_is_better, kind="stable")


def metric_listings(metrics: pd.DataFrame, labels: dict[str, str]) -> list[Listing]:
    """One table a problem: methods by metrics, as the mean over seeds and its 95% interval."""
    listings = []
    for problem, rows in metrics.groupby("problem", sort=False):
        units = dict(zip(rows["metric"], rows["unit"], strict=True))
        columns = [
            str(metric).replace("_", " ") + (f" ({unit})" if unit else "")
            for metric, unit in units.items()
        ]
        body = []
        for method, own in rows.groupby("method", sort=False):
            cells = {metric: _summary(seeds) for metric, seeds in own.groupby("metric")["value"]}
            name = labels.get(str(method), str(method)) or "all"
            body.append([name, *(cells.get(metric, "") for metric in units)])
        listings.append(Listing(str(problem), ["method", *columns], body))
    return listings


def _summary(seeds: pd.Series) -> str:
    estimate = mean_interval(seeds.to_numpy())
    half = estimate.high - estimate.value
    spread = math.isfinite(half) and half > 1e-12 * abs(estimate.value)
    return number(estimate.value) + (f" ± {number(float(f'{half:.2g}'))}" if spread else "")
