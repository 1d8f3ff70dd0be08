"""Draw a case's progress."""

import numpy as np
import pandas as pd
import seaborn as sns

from optatlas.pipeline.step import Step
from optatlas.report.panels import panels
from optatlas.report.theme import Gallery
from optatlas.studies.dc_frank_wolfe import charts
from optatlas.studies.shared.firstorder.charts import convergence
from optatlas.studies.shared.firstorder.results import Results


def main(step: Step) -> None:
    results, gallery = Results(step), Gallery(step.public, step.labels)
    if not (jobs := step.inputs("assign")):
        caption = "The objective and the Frank-Wolfe gap."
        with panels(gallery, "convergence", caption, 2) as grid:
            for axes, metric in zip(grid, ("objective", "gap"), strict=True):
                curves = results.curve(None, metric, "LMO calls")
                floor = 1e-12 * (curves["value"].max() or 1) if metric == "gap" else None
                convergence(gallery, axes, curves, floor, xlabel="LMO calls", ylabel=metric)
        return
    relaxed = [
        job / "outcome/relaxed.npy" for job in jobs if (job / "outcome/relaxed.npy").exists()
    ][:1]
    records = results.curve(None, "cost", "seconds")
    ends = records.groupby("method").tail(1).assign(x=results.table("time").max(axis=None))
    records = pd.concat([records, ends], ignore_index=True)
    with panels(gallery, "cost", "The best cost so far.", 1 + len(relaxed)) as grid:
        steps = {"drawstyle": "steps-post", "marker": "o", "markersize": 4, "estimator": None}
        sns.lineplot(
            **gallery.by_method(records.assign(x=records["x"].clip(1e-5))),
            x="x",
            y="value",
            ax=grid[0],
            **steps,
        )
        grid[0].set(xscale="log", xlabel="seconds", ylabel="cost")
        for path in relaxed:
            charts.draw_relaxed(grid[1], np.load(path))
