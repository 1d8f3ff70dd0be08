"""Draw the benchmark's figures."""

import numpy as np

from optatlas.pipeline.step import Step
from optatlas.report.panels import panels
from optatlas.report.theme import Gallery
from optatlas.studies.dc_frank_wolfe import charts
from optatlas.studies.dc_frank_wolfe.comparison import gaps
from optatlas.studies.shared.firstorder.charts import convergence
from optatlas.studies.shared.firstorder.results import Results


def main(step: Step) -> None:
    results, gallery = Results(step), Gallery(step.public, step.labels)
    if len(runs := gaps(results)):
        charts.assignments(gallery, results, runs)
    if names := list(results.settings("solve")):
        caption = "The Frank-Wolfe gap against the dear calls and against LMO calls."
        with panels(gallery, "oracles", caption, 2 * len(names)) as grid:
            cells = [(name, x_name) for name in names for x_name in ("gradients", "LMO calls")]
            for axes, (name, x_name) in zip(grid, cells, strict=True):
                xlabel = x_name.replace("gradients", "gradients of phi, or subgradients of g")
                curves = results.curve(name, "gap", x_name)
                convergence(gallery, axes, curves, 1e-9, title=name, xlabel=xlabel, ylabel="gap q")
    relaxed = [job / "outcome/relaxed.npy" for job in step.inputs("solve", method="dcfw")]
    relaxed = [path for path in relaxed if path.exists()][:1]
    caption = "The DC gap of sin(pi x) cos(pi y) on a square under the two generic splits"
    caption += ", and DC-FW's matrix before rounding." if relaxed else "."
    with gallery.figure("splits", caption, 1, 2 + len(relaxed), size=(3.6, 3.0)) as grid:
        charts.split_maps(grid)
        for path in relaxed:
            charts.draw_relaxed(grid[2], np.load(path))
