"""A benchmark's measurements, as its claims and figures ask for them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from optatlas.pipeline.step import Step


class Results:
    def __init__(self, step: Step) -> None:
        self.step, self.metrics, self.curves = step, step.metrics(), step.curves()

    def settings(self, name: str, key: str = "problems") -> dict[str, Any]:
        """The problems that the jobs of one step were given."""
        return {k: v for job in self.step.inputs(name) for k, v in job.spec.settings[key].items()}

    def table(self, metric: str, problems: Iterable[str] | None = None) -> pd.DataFrame:
        """A column for each method, and a row for each problem and seed."""
        rows = self.metrics[self.metrics["metric"] == metric].fillna({"seed": 0})
        if problems is not None:
            rows = rows[rows["problem"].isin(list(problems))]
        return rows.pivot(index=["problem", "seed"], columns="method", values="value")

    def paired(
        self, metric: str, methods: Iterable[str], problems: Iterable[str] | None = None
    ) -> pd.DataFrame:
        """Those rows that all these methods have; none if one did not run."""
        return self.table(metric, problems).reindex(columns=list(methods)).dropna()

    def values(self, metric: str, method: str, problems: Iterable[str] | None = None) -> np.ndarray:
        return self.paired(metric, [method], problems).to_numpy(float).ravel()

    def curve(self, problem: str | None, metric: str, x_name: str) -> pd.DataFrame:
        rows = self.curves[(self.curves["metric"] == metric) & (self.curves["x_name"] == x_name)]
        return rows if problem is None else rows[rows["problem"] == problem]
