"""Gaps to the best known cost."""

import pandas as pd

from optatlas.studies.shared.firstorder.results import Results


def best_costs(results: Results) -> pd.Series:
    """By instance: the published value, or the least that any run found if that is lower."""
    rows = results.metrics[results.metrics["metric"].isin(["cost", "best_known"])]
    return rows.groupby("problem")["value"].min()


def percent_above(costs: pd.DataFrame | pd.Series, best: pd.Series) -> pd.DataFrame:
    """``costs`` is indexed by problem first."""
    scale = best.abs().replace(0, 1) / 100
    return costs.sub(best, axis=0, level="problem").div(scale, axis=0, level="problem")


def gaps(results: Results) -> pd.DataFrame:
    """Percent above the best, with a column for each method and a row for each run."""
    costs = results.table("cost")
    return percent_above(costs, best_costs(results)) if len(costs) else costs
