"""Looking results up, for claims, the delivered model and figures alike."""

import numpy as np
import pandas as pd

from optatlas.pipeline.step import Step
from optatlas.report.metrics import best_first
from optatlas.studies.emulators.data import BASELINES, Data, datasets

LINEAR = ("stencil", "multiplier")
EQUATIONS = ("equation", "hybrid")
TIE, ROUNDING = 1.02, 1e-6


class Results:
    """What all the jobs of a run measured."""

    def __init__(self, step: Step) -> None:
        self.metrics: pd.DataFrame = step.metrics()
        self.data = datasets(step)
        self.labels = step.labels | BASELINES | {"reference": "Reference solver"}
        self.main = [name for name, data in self.data.items() if not data.about.get("variation")]

    def values(self, problem: str, method: str, metric: str) -> np.ndarray:
        """One value a seed; none if it was not measured."""
        table = self.metrics
        rows = (table["problem"] == problem) & (table["method"] == method)
        return table.loc[rows & (table["metric"] == metric), "value"].to_numpy()

    def ranking(self, problem: str) -> list[str]:
        """Methods and baselines, best first on validation states: the test chooses nothing."""
        rows = self.metrics[self.metrics["problem"] == problem]
        metric = "validation_xi" if "validation_xi" in set(rows["metric"]) else "validation_error"
        scores = best_first(rows, metric, average="median")
        # Of models that are as good, the equation carries over best to other states and grids.
        if "equation" in scores and scores["equation"] <= TIE * scores.iloc[0] + ROUNDING:
            return ["equation", *scores.index.drop("equation")]
        return list(scores.index)

    def trained(self, problem: str) -> list[str]:
        return [name for name in self.ranking(problem) if name not in BASELINES]

    def networks(self, problem: str) -> list[str]:
        return [name for name in self.trained(problem) if name not in (*LINEAR, *EQUATIONS)]

    def variations(self, problem: str, knob: str) -> dict[str, Data]:
        """The sweep of one knob, by the problems' labels."""
        found = {name: data.about.get("variation") or {} for name, data in self.data.items()}
        return {
            name: self.data[name]
            for name, variation in found.items()
            if (variation.get("of"), variation.get("knob")) == (problem, knob)
        }
