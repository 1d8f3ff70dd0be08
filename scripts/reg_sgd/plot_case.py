"""Draw a case's solutions and progress."""

import numpy as np

from optatlas.pipeline.step import Step
from optatlas.report.panels import panels
from optatlas.report.theme import Gallery
from optatlas.studies.reg_sgd import charts
from optatlas.studies.shared.firstorder.charts import convergence
from optatlas.studies.shared.firstorder.results import Results
from optatlas.studies.shared.firstorder.runs import ARTEFACTS


def main(step: Step) -> None:
    results, gallery = Results(step), Gallery(step.public, step.labels)
    files = {job.method: job / ARTEFACTS / "solution.npy" for job in step.inputs("fit")}
    found = {method: np.load(file) for method, file in files.items() if file.exists()}
    if next(iter(found.values())).ndim == 2:
        low, high = np.median([np.quantile(x, [0.001, 0.999]) for x in found.values()], axis=0)
        caption = "Each method's image, on one scale."
        with gallery.figure("images", caption, 1, len(found), size=(3.6, 3.3)) as grid:
            for axes, (method, image) in zip(grid, found.items(), strict=True):
                shown = charts.picture(axes, image, gallery.label(method), low, high)
            grid[0].figure.colorbar(
                shown, ax=grid, shrink=0.8, label="attenuation per detector pixel"
            )
    with panels(gallery, "history", "The residual and the solution's norm.", 2) as grid:
        for axes, metric, floor in zip(grid, ("residual", "norm"), (1e-14, None), strict=True):
            ylabel = "relative residual" if floor else "norm"
            curves = results.curve(None, metric, "passes")
            convergence(gallery, axes, curves, floor, xlabel="passes", ylabel=ylabel)
