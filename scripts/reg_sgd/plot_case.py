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
        named = {gallery.label(method): image for method, image in found.items()}
        charts.slices(gallery, "images", "Each method's image, on one scale.", named, low, high)
        jobs = step.inputs("slice")
        if rows := [(row, job) for job in jobs for row in job.spec.settings["rows"]]:
            shown = [
                rows[k] for k in np.unique(np.linspace(0, len(rows) - 1, 6).round().astype(int))
            ]
            named = {f"Row {row}": np.load(job / f"slices/{row}.npy") for row, job in shown}
            charts.slices(gallery, "volume", "Slices of the volume.", named, low, high)
    with panels(gallery, "history", "The residual and the solution's norm.", 2) as grid:
        for axes, metric, floor in zip(grid, ("residual", "norm"), (1e-14, None), strict=True):
            ylabel = "relative residual" if floor else "norm"
            curves = results.curve(None, metric, "passes")
            convergence(gallery, axes, curves, floor, xlabel="passes", ylabel=ylabel)
