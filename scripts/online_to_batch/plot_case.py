"""Draw a case's convergence."""

from optatlas.pipeline.step import Step
from optatlas.report.panels import panels
from optatlas.report.theme import Gallery
from optatlas.studies.shared.firstorder.charts import convergence
from optatlas.studies.shared.firstorder.results import Results


def main(step: Step) -> None:
    results, gallery = Results(step), Gallery(step.public, step.labels)
    least = results.table("objective").min(axis=None)
    caption = "The objective above the least that any method found."
    with panels(gallery, "convergence", caption, 2) as grid:
        for axes, x_name in zip(grid, ("gradients", "seconds"), strict=True):
            curves = results.curve(None, "objective", x_name)
            curves = curves.assign(value=curves["value"] - least)
            floor = 1e-12 * (curves["value"].iloc[0] or 1)
            convergence(
                gallery, axes, curves, floor, xlabel=x_name, ylabel="objective - least found"
            )
