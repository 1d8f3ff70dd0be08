"""Figures of searches, for both studies' benchmarks."""

import pandas as pd

from optatlas.report.panels import bands, panels, quantiles
from optatlas.report.theme import Gallery
from optatlas.studies.shared.campaigns.comparison import BEST, RELOCATED


def best_so_far(gallery: Gallery, curves: pd.DataFrame, name: str, problems: list[str]) -> None:
    if not problems:
        return
    caption = "The best value so far: its median and quartiles over the seeds."
    with panels(gallery, name, caption, len(problems)) as grid:
        for axes, problem in zip(grid, problems, strict=True):
            own = curves[(curves["problem"] == problem) & curves["metric"].isin(BEST)]
            if (plain := problem.removesuffix(RELOCATED)) != problem and plain in problems:
                axes.sharey(grid[problems.index(plain)])
            bands(gallery, axes, quantiles(own, 0.25, 0.75))
            axes.set(title=problem, xlabel="evaluations", ylabel=f"{own['metric'].iloc[0]} value")
