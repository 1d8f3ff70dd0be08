"""Draw a case's descent."""

import numpy as np

from optatlas.pipeline.step import Step
from optatlas.report.panels import panels
from optatlas.report.theme import Gallery
from optatlas.studies.shared.firstorder.charts import convergence
from optatlas.studies.shared.firstorder.results import Results


def main(step: Step) -> None:
    results, gallery = Results(step), Gallery(step.public, step.labels)
    caption = "The loss and the gradient's norm at the points tried, rejected ones included."
    with panels(gallery, "descent", caption, 2) as grid:
        for axes, metric in zip(grid, ("loss", "gradient_norm"), strict=True):
            curves = results.curve(None, metric, "oracle calls")
            values = curves["value"][np.isfinite(curves["value"])]
            floor = None if metric == "loss" else 1e-12 * (values.max() or 1)
            if metric == "loss":  # a rejected trial would flatten all else
                curves = curves.assign(value=curves.groupby("method")["value"].cummin())
            labels = {
                "xlabel": "oracle calls",
                "ylabel": "least loss" if floor is None else "gradient's norm",
            }
            convergence(gallery, axes, curves, floor, **labels)
