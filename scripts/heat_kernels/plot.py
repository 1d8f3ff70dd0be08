"""Draw the benchmark's figures."""

import numpy as np
import pandas as pd
import seaborn as sns

from optatlas.bayesopt.formulas import heat_correlation
from optatlas.core.intervals import mean_interval
from optatlas.pipeline.step import Step
from optatlas.report.panels import panels
from optatlas.report.theme import INK, MUTED, Gallery
from optatlas.studies.shared.campaigns.charts import best_so_far
from optatlas.studies.shared.campaigns.comparison import RELOCATED, Searches


def main(step: Step) -> None:
    found, curves = Searches(step), step.curves()
    gallery = Gallery(step.public, found.labels)
    twins = [p for p in found.problems if p + RELOCATED in found.problems]
    pairs = [name for problem in twins for name in (problem, problem + RELOCATED)]
    best_so_far(gallery, curves, "relocation", pairs[:2])
    best_so_far(gallery, curves, "relocation_others", pairs[2:])
    best_so_far(gallery, curves, "best_so_far", [p for p in found.problems if p not in pairs])
    cost(gallery, found, [p for p in found.problems if p + RELOCATED not in found.problems])
    kernels(gallery, step)


def cost(gallery: Gallery, found: Searches, problems: list[str]) -> None:
    caption = "The mean best value, with its 95% interval, against the time of one suggestion."
    times = found.metrics[found.metrics["metric"] == "suggestion_time"]
    seconds = times.groupby(["problem", "method"])["value"].mean()
    with panels(gallery, "cost", caption, len(problems), 3) as grid:
        for axes, problem in zip(grid, problems, strict=True):
            for method, values in found.best(problem).items():
                mean, name = mean_interval(values.dropna()), str(method)
                axes.errorbar(
                    max(1000 * seconds[problem, name], 0.04),
                    mean.value,
                    np.nan_to_num(mean.high - mean.value, posinf=0),
                    fmt="o",
                    color=gallery.colour(name),
                    label=gallery.label(name),
                )
            axes.set_xlim(0.03, max(100, 3000 * seconds.max()))
            side = "highest" if found.maximises(problem) else "lowest"
            axes.set(
                title=problem, xlabel="CPU ms a suggestion", ylabel=f"{side} value", xscale="log"
            )


def kernels(gallery: Gallery, step: Step) -> None:
    caption = (
        "Left: Gram entries of three published kernels against the heat kernel's. "
        "Right: the correlation between two levels of a factor."
    )
    grams = dict(np.load(step.input("identities") / "grams.npz"))
    heat = grams.pop("heat")[:4].ravel()
    with gallery.figure("kernels", caption, 1, 2, size=(4.8, 3.6)) as (left, right):
        left.axline((0, 0), slope=1, color=MUTED, linewidth=0.8)
        for (name, gram), marker, size in zip(grams.items(), "os.", (130, 40, 6), strict=True):
            style = {"facecolors": "none", "edgecolors": INK, "linewidths": 0.6}
            left.scatter(heat, gram[:4].ravel(), size, marker=marker, label=name, **style)
        left.set(title="Four kernels, one matrix", xlabel="heat kernel", ylabel="other kernel")
        left.legend()
        beta = np.linspace(0, 1.5, 100)
        table = pd.concat(
            pd.DataFrame({"beta": beta, "rho": heat_correlation(beta, g), "levels": str(g)})
            for g in (2, 3, 5, 11)
        )
        sns.lineplot(table, x="beta", y="rho", style="levels", color=INK, errorbar=None, ax=right)
        right.set(title="Correlation", xlabel="diffusion time beta", ylabel="rho")
