"""Comparing the searches of a benchmark."""

import pandas as pd

from optatlas.bayesopt.peers import PEER_LABELS
from optatlas.core.intervals import Estimate, mean_interval
from optatlas.pipeline.step import Step

RELOCATED = " relocated"
BEST = ("lowest", "highest")


class Searches:
    """Each search's best value, by problem, method and seed."""

    def __init__(self, step: Step) -> None:
        self.labels = step.labels | PEER_LABELS
        self.metrics = step.metrics()
        self._rows = self.metrics[self.metrics["metric"].isin(BEST)]
        self.problems = list(dict.fromkeys(self._rows["problem"]))

    def best(self, problem: str) -> pd.DataFrame:
        """Seeds by methods."""
        rows = self._rows[self._rows["problem"] == problem]
        table = rows.pivot(index="seed", columns="method", values="value")
        return table[list(dict.fromkeys(rows["method"]))]

    def maximises(self, problem: str) -> bool:
        return "highest" in set(self._rows.loc[self._rows["problem"] == problem, "metric"])

    def losses(self, problem: str) -> pd.DataFrame:
        """Likewise, with the sign that makes less better."""
        return -self.best(problem) if self.maximises(problem) else self.best(problem)

    def strongest(self, problem: str, besides: tuple[str, ...]) -> str | None:
        means = self.losses(problem).mean().drop(list(besides), errors="ignore")
        return str(means.idxmin()) if len(means) else None

    def lead(self, problem: str, method: str, other: str) -> Estimate:
        """By how much ``method`` is better, paired on the seeds that both ran."""
        losses = self.losses(problem)
        return mean_interval((losses[other] - losses[method]).dropna())
