"""The measurements of the plays, as the claims and the figures need them."""

import math

import pandas as pd

from optatlas.bayesopt.theory import meets_condition
from optatlas.pipeline.step import Step
from optatlas.report.metrics import by_seed
from optatlas.studies.gp_ucb.keys import Paths


class Plays:
    """By problem, method and path."""

    def __init__(self, step: Step) -> None:
        self.paths = {
            job.problem: Paths(**job.spec.settings["paths"]) for job in step.inputs("generate")
        }
        self.curves, self._metrics = step.curves(), step.metrics()

    def table(self, problem: str, metric: str) -> pd.DataFrame:
        """Paths by methods."""
        return by_seed(self._metrics, problem, metric)

    def curve(self, problem: str, metric: str) -> pd.DataFrame:
        return self.curves.query("problem == @problem and metric == @metric")

    def information_ratio(self, problem: str, time: int) -> pd.Series:
        """GP-UCB's information gain as a share of that of maximum variance reduction."""
        rows = self.curve(problem, "information")
        gains = rows[rows["x"] == time].pivot(index="seed", columns="method", values="value")
        return gains["gp_ucb"] / gains["mvr"]

    def covered(self, problem: str) -> bool:
        return meets_condition(self.paths[problem].nu or math.inf, self.paths[problem].dimension)

    def with_methods(self, *methods: str) -> list[str]:
        """The problems that these were all played on, longest horizon first."""
        played = [name for name in self.paths if set(methods) <= set(self.table(name, "regret"))]
        return sorted(played, key=lambda name: -self.paths[name].steps)
