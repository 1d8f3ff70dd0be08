"""Draw the benchmark's figures."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns

from optatlas.pipeline.step import Step
from optatlas.report.panels import panels
from optatlas.report.theme import INK, MUTED, Gallery
from optatlas.studies.generalized_smoothness.step_grid import SCALES, STEPS
from optatlas.studies.generalized_smoothness.verdicts import where
from optatlas.studies.shared.firstorder.charts import convergence
from optatlas.studies.shared.firstorder.results import Results

# Their colours repeat those of others; the tables have them.
HIDDEN = ("clipped_gd", "backtracking", "sgd")


def main(step: Step) -> None:
    results, gallery = Results(step), Gallery(step.public, step.labels)
    probe = np.load(step.input("probe") / "probe.npz")
    caption = (
        "Population phase retrieval from a start orthogonal to the signal: three methods' paths, "
        "and the loss and least eigenvalue along perturbed GD's, with its perturbations dotted."
    )
    with gallery.figure("escape", caption, 1, 2, size=(4.8, 3.6)) as grid:
        paths(gallery, grid[0], probe)
        run = probe["perturbed_gd"]
        grid[1].plot(run[:, 2], color=gallery.colour("perturbed_gd"), label="loss")
        grid[1].plot(run[:, 3], color=INK, label="least eigenvalue")
        for call in np.flatnonzero(run[:, 4]):
            grid[1].axvline(call, color=MUTED, linestyle=":")
        grid[1].set(title="Perturbed GD", xlabel="gradients")
        grid[1].legend()

    problems = results.settings("solve")
    names = [n for n, p in problems.items() if p["start"] != "saddle" and not p["noise"]] or list(
        problems
    )[:4]
    caption = "The loss against oracle calls: the median and quartiles over the seeds."
    with panels(gallery, "convergence", caption, len(names)) as grid:
        for axes, name in zip(grid, names, strict=True):
            curves = results.curve(name, "loss", "oracle calls")
            labels = {"title": name, "xlabel": "oracle calls", "ylabel": "loss"}
            convergence(gallery, axes, curves[~curves["method"].isin(HIDDEN)], 1e-9, **labels)

    caption = (
        "Hessian norms (dots) under rho_1 (lines); gradients to leave a saddle, by dimension; the "
        "share of starts from which GD diverges on |A w|⁴; and recovery in sampled phase retrieval."
    )
    with gallery.figure("regularity", caption, 2, 2, size=(4.8, 3.4)) as grid:
        for kind, colour in (("population", INK), ("sampled", "#8c6d31"), ("pca", "#17becf")):
            rows = probe[kind][probe[kind][:, 0].argsort()]
            grid[0].plot(rows[:, 0], rows[:, 1], ".", markersize=2, color=colour)
            grid[0].plot(rows[:, 0], rows[:, 2], linewidth=1, color=colour, label=kind)
        grid[0].set(title="Self-bounding", xlabel="loss", ylabel="norm of the Hessian")
        grid[0].set(xscale="log", yscale="log")
        grid[0].locator_params(axis="x", numticks=5)
        grid[0].legend()
        saddles = where(results, kind="population", start="saddle", noise=0)
        against(gallery, grid[1], results, "first_call", {n: problems[n]["size"] for n in saddles})
        grid[1].set(
            title="Escape", xscale="log", xlabel="dimension", ylabel="gradients", ylim=(0, None)
        )
        table = pd.DataFrame(probe["diverged"], [f"{s:.0e}" for s in STEPS], SCALES.round(1))
        sns.heatmap(
            table[::-1], cmap="Reds", yticklabels=6, cbar_kws={"label": "share"}, ax=grid[2]
        )
        grid[2].set(title="Divergence", xlabel="scale of the start", ylabel="step")
        grid[2].tick_params(rotation=0)
        sampled = where(results, kind="sampled")
        first = where(results, kind="sampled", size=problems[sampled[0]]["size"]) if sampled else []
        against(gallery, grid[3], results, "recovered", {n: problems[n]["rows"] for n in first})
        grid[3].set(title="Recovery", xlabel="rows / dimension", ylabel="share", ylim=(0, 1.05))


def paths(gallery: Gallery, axes: Any, probe: Any) -> None:
    along, across = np.meshgrid(np.linspace(0, 1.3), np.linspace(0, 1.3))
    loss = 3 * (along**2 + across**2 - 1) ** 2 + 4 * across**2
    axes.contour(along, across, loss**0.5, 14, colors="#c5ccd3", linewidths=0.7)
    for method, size in (("quasi_newton", 5), ("perturbed_gd", 3), ("level_gd", 5)):
        run, style = probe[method], {"color": gallery.colour(method), "markersize": size}
        run = run[run[:, 2] <= np.minimum.accumulate(run[:, 2]) + 1e-6]  # no rejected trials
        axes.plot(
            abs(run[:, 0]), run[:, 1], "-o", linewidth=1, label=gallery.label(method), **style
        )
    axes.set(
        title="Past the saddle", xlabel="|<w, w*>|", ylabel="orthogonal norm", xlim=(-0.05, 1.3)
    )
    axes.grid(False)
    axes.legend(fontsize="x-small")


def against(gallery: Gallery, axes: Any, results: Results, metric: str, x: dict[str, Any]) -> None:
    rows = results.metrics[results.metrics["metric"] == metric]
    if len(rows := rows.assign(x=rows["problem"].map(x)).dropna(subset="x")):
        sns.lineplot(
            **gallery.by_method(rows), x="x", y="value", marker="o", errorbar="se", ax=axes
        )
        axes.legend(fontsize="x-small")
