"""Draw the benchmark's figures."""

from typing import Any

import numpy as np
import seaborn as sns

from optatlas.firstorder.convex.problems import spread_quadratic
from optatlas.pipeline.step import Step
from optatlas.report.panels import panels
from optatlas.report.theme import INK, MUTED, Gallery
from optatlas.studies.online_to_batch.instances import FLAT
from optatlas.studies.shared.firstorder.charts import convergence
from optatlas.studies.shared.firstorder.results import Results

# These would hide the curves that they equal, or nearly so; the tables have them.
TWINS = {"tight": "nag", "nag_restart": "restart"}


def main(step: Step) -> None:
    results, gallery = Results(step), Gallery(step.public, step.labels)
    problems = results.settings("solve")
    kappas = {name: p["kappa"] for name, p in problems.items() if p["kappa"]}
    shown = [
        name for name in [*problems, *results.settings("solve", "files")] if name not in kappas
    ]
    shown, ran = shown or list(kappas), set(results.metrics["method"])
    hidden = [twin for twin, other in TWINS.items() if other in ran]
    for x_name, names in (("gradients", shown), ("seconds", shown[1:3] or shown)):
        caption = f"The gap against {x_name}: the median and quartiles over the seeds."
        with panels(gallery, x_name, caption, len(names), 3 if len(names) > 4 else 2) as grid:
            for axes, name in zip(grid, names, strict=True):
                curves = results.curve(name, "relative_gap", x_name)
                labels = {"title": name, "xlabel": x_name, "ylabel": "gap / gap at the start"}
                convergence(gallery, axes, curves[~curves["method"].isin(hidden)], 1e-11, **labels)
                flat = problems.get(name, {}).get("loss") == "quadratic" and name not in kappas
                if flat and x_name == "gradients":
                    guides(axes, problems[name]["calls"])

    caption = (
        "Distance from NAG's iterates; gradients to a gap of 1e-6 when L, or the universal form's "
        "radius, is mis-set (a missing point did not get there); 30 rounds in a valley; and "
        "gradients against the condition number."
    )
    with gallery.figure("conversion", caption, 2, 2, size=(4.8, 3.4)) as grid:
        apart = results.curve(None, "distance_to_nag", "round")
        apart = apart.assign(value=apart["value"].clip(lower=1e-17))
        sns.lineplot(
            apart, x="x", y="value", style="problem", color=gallery.colour("convex"), ax=grid[0]
        )
        grid[0].set(title="The same as NAG", xlabel="round", ylabel="distance", yscale="log")
        counted(gallery, grid[1], results.curve(None, "gradients_to_target", "factor"))
        grid[1].set(title="A mis-set constant", xlabel="given value / right value", ylim=(10, 2000))
        path(grid[2], np.load(step.input("probe") / "path.npy"))
        rows = results.metrics[results.metrics["metric"] == "gradients_to_target"]
        counted(gallery, grid[3], rows.assign(x=rows["problem"].map(kappas)).dropna(subset="x"))
        grid[3].set(title="Strong convexity", xlabel="kappa")
        for axes in grid:
            if axes.get_legend():
                axes.legend(fontsize="x-small")


def guides(axes: Any, calls: int) -> None:
    t, first = np.geomspace(10, max(calls, 11)), spread_quadratic(FLAT).value(np.zeros(400))
    axes.plot(t, 4 / (t * (t + 1)) / first, "--", color=INK, label="bound for step 1/(4L): 1/T²")
    axes.plot(t, 2 / t, ":", color=MUTED, label="1/T")


def counted(gallery: Gallery, axes: Any, rows: Any) -> None:
    if len(rows := rows[np.isfinite(rows["value"])]):
        sns.lineplot(
            **gallery.by_method(rows), x="x", y="value", marker="o", errorbar=None, ax=axes
        )
        axes.set(xscale="log", yscale="log", ylabel="gradients")


def path(axes: Any, points: np.ndarray) -> None:
    u, v = np.meshgrid(np.linspace(-0.8, 1.1), np.linspace(-1.4, 2.1))
    axes.contour(u, v, np.sqrt(u**2 + 0.1 * v**2), 8, colors="#c5ccd3", linewidths=0.7)
    styles = ("learner x", ":.", MUTED), ("look-ahead z", "x", "#d55e00"), ("output b", "-o", INK)
    for (label, style, colour), track in zip(styles, points.swapaxes(0, 1), strict=True):
        axes.plot(*track.T, style, color=colour, markersize=3.5, linewidth=1, label=label)
    axes.set(title="Three sequences", xlabel="steep coordinate", ylabel="flat coordinate")
    axes.grid(False)
    axes.legend()
