"""Draw the figures of a benchmark or a case."""

import numpy as np
import pandas as pd
import seaborn as sns

from optatlas.pipeline.step import Step
from optatlas.report.panels import panels
from optatlas.report.theme import Gallery
from optatlas.studies.rods import case_charts, charts, sample_charts
from optatlas.studies.rods.pooled import Pool, pools


def main(step: Step) -> None:
    gallery = Gallery(step.public, step.labels)
    if step.inputs("deliver"):
        case_charts.draw(step, gallery)
        return
    found, curves = pools(step), step.curves()
    cost(gallery, found, step.metrics())
    caption = "Each detector on Euler's test samples, as the mean over models, with its AUC."
    with gallery.figure("detectors", caption, 1, len(found), size=(5.4, 4.2)) as grid:
        for axes, pool in zip(grid, found, strict=True):
            charts.roc(axes, {name: pool.scored(name) for name in pool.detectors})
            axes.set(title=pool.problem)
    profiles(gallery, found, curves[curves["metric"] == "auc_at_step"])
    for number, pool in enumerate(found):
        sample_charts.draw(gallery, pool, number)
    if len(swept := curves[curves["x_name"].str.endswith("_factor")]):
        sweeps(gallery, swept)


def cost(gallery: Gallery, found: list[Pool], metrics: pd.DataFrame) -> None:
    caption = (
        "The share of test seeds that end faulty, with Wilson's interval, against forward "
        "and backward passes. Lower and further left is better."
    )
    calls = metrics[metrics["metric"].isin(["forward_calls", "backward_calls"])]
    calls = (
        calls.groupby(["problem", "method", "metric"])["value"].mean().groupby(level=[0, 1]).sum()
    )
    with gallery.figure("cost", caption, len(found), size=(7.6, 3.9)) as grid:
        for axes, pool in zip(grid, found, strict=True):
            counted = [name for name in pool.methods if (pool.problem, name) in calls]
            for name, marker in zip(counted, "osD^vP<X>p*" * len(counted), strict=False):
                flags = pool[f"bad_{name}"]
                charts.rate_point(axes, calls[pool.problem, name], flags, marker, gallery, name)
            axes.set(title=pool.problem, xlabel="network passes a sample", ylabel="faulty (%)")
            axes.set_ylim(0, None)
            if counted:
                axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small")


def profiles(gallery: Gallery, found: list[Pool], aucs: pd.DataFrame) -> None:
    caption = (
        "On the tuning seeds. Left: the first model's index, as median and quartiles. Right: the "
        "AUC of each step alone, as the mean and range over models. The window is shaded."
    )
    with panels(gallery, "steps", caption, 2 * len(found)) as grid:
        for pool, left, right in zip(found, grid[::2], grid[1::2], strict=True):
            own = pool.trials[0].arrays
            kinds = np.where(own["profile_bad"], "hallucinated", "clean")
            charts.profile(left, own["sigmas"], own["profile"], kinds)
            rows = aucs[aucs["problem"] == pool.problem]
            colour = gallery.colour("rods")
            sns.lineplot(rows, x="x", y="value", errorbar=("pi", 100), color=colour, ax=right)
            right.axhline(0.5, **charts.REFERENCE)
            right.set(xscale="log", xlabel="noise level σ", ylabel="AUC")
            for axes in (left, right):
                axes.axvspan(*own["window"], color="#c5ccd3", alpha=0.35, linewidth=0)
                axes.set(title=pool.problem, xlim=(own["sigmas"][0], own["sigmas"][-1]))


def sweeps(gallery: Gallery, swept: pd.DataFrame) -> None:
    names = swept["metric"].str.extract(r"(\w+)_flagging_(.*)")
    swept = swept.assign(metric=names[0], **{"flag rate": names[1]})
    caption = (
        "RODS on the tuning seeds with its radius or its window multiplied: the mean and range "
        "over models."
    )
    groups = list(swept.groupby(["problem", "x_name", "metric"], sort=False))
    rates = sorted(set(names[1]), key=float)
    palette = dict(zip(rates, sns.color_palette("crest", len(rates)), strict=True))
    with panels(gallery, "sweeps", caption, len(groups)) as grid:
        for axes, ((problem, x_name, metric), rows) in zip(grid, groups, strict=True):
            for rate, own in rows.groupby("flag rate"):
                style = {"color": palette[rate], "label": f"flagging {rate}%", "marker": "o"}
                sns.lineplot(own, x="x", y="value", errorbar=("pi", 100), ax=axes, **style)
            axes.set_xscale("log")
            axes.set(
                title=problem,
                xlabel=x_name.replace("_", " "),
                ylabel=f"{metric.replace('_', ' ')} (%)",
            )
