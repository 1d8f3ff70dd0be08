"""Charts of revenue, learning and the generators' fit."""

import numpy as np
import pandas as pd
import seaborn as sns

from optatlas.auctions.buyers import Buyers
from optatlas.pipeline.step import Step
from optatlas.report.theme import INK, MUTED, Gallery
from optatlas.studies.auctions.comparison import ranking, revenue


def revenues(gallery: Gallery, step: Step, name: str, tests: dict[str, Buyers]) -> None:
    caption = "Revenue on held-out buyers, with 95% intervals. No menu can pass the dashed line."
    columns = min(2, len(tests))
    with gallery.figure(name, caption, -(-len(tests) // columns), columns) as panels:
        for axes, (problem, test) in zip(panels, tests.items(), strict=False):
            found = {gallery.label(m): revenue(step, problem, m) for m in ranking(step, problem)}
            labels, values = list(found), [estimate.value for estimate in found.values()]
            sns.barplot(
                x=values, y=labels, hue=labels, palette=gallery.palette, saturation=1, ax=axes
            )
            halves = np.nan_to_num([e.high - e.value for e in found.values()], posinf=0)
            axes.errorbar(values, labels, xerr=halves, fmt="none", ecolor=INK)
            axes.axvline(test.best_values().mean(), color=MUTED, ls="--", label="mean best bid")
            axes.set(title=problem, xlabel="revenue a buyer")
            axes.legend(loc="lower right", frameon=True)
        for axes in panels[len(tests) :]:
            axes.set_visible(False)


def learning(gallery: Gallery, step: Step, problem: str) -> None:
    curves = step.curves()
    if (curves := curves[curves["problem"] == problem]).empty:
        return
    # Each seed's clock differs, so a checkpoint is placed at its mean time.
    keys = ["method", "x_name", curves.groupby(["method", "x_name", "seed"]).cumcount()]
    curves = curves.assign(x=curves.groupby(keys)["x"].transform("mean"))
    caption = f"Validation revenue on {problem} during training: the mean and range over seeds."
    with gallery.figure("learning", caption, 1, 2, sharey=True) as panels:
        for axes, x_name in zip(panels, ("step", "seconds"), strict=True):
            data = gallery.by_method(curves[curves["x_name"] == x_name])
            sns.lineplot(
                **data, x="x", y="value", errorbar=("pi", 100), legend=x_name != "step", ax=axes
            )
            axes.set(xlabel=x_name, ylabel="revenue a buyer", xscale="log")
        sns.move_legend(panels[1], "upper left", bbox_to_anchor=(1, 1), title=None)


def by_items(gallery: Gallery, step: Step, tests: dict[str, Buyers]) -> None:
    metrics = step.metrics()
    rows = metrics[(metrics["metric"] == "revenue") & metrics["problem"].isin(list(tests))]
    rows = rows.assign(
        items=[len(tests[problem].items) for problem in rows["problem"]],
        share=rows["value"] / [tests[problem].best_values().mean() for problem in rows["problem"]],
    )
    caption = "Revenue as a share of the mean best bid: the mean and range over problems and seeds."
    with gallery.figure("items", caption, size=(8, 4)) as (axes,):
        sns.lineplot(
            **gallery.by_method(rows),
            x="items",
            y="share",
            marker="o",
            errorbar=("pi", 100),
            ax=axes,
        )
        axes.set(xscale="log", ylabel="revenue / mean best bid")
        sns.move_legend(axes, "upper left", bbox_to_anchor=(1, 1), title=None)


def ablations(gallery: Gallery, step: Step, problem: str, plain: set[str]) -> None:
    varied = [(job.problem, job.method) for job in step.inputs("train") if job.problem not in plain]
    if not varied:
        return
    caption = f"BundleFlow on {problem} with one setting changed, with 95% intervals."
    with gallery.figure("ablations", caption) as (axes,):
        for name, method in dict.fromkeys([*((problem, method) for _, method in varied), *varied]):
            found, label = revenue(step, name, method), name.removeprefix(f"{problem}, ")
            half = np.nan_to_num(found.high - found.value, posinf=0)
            label = gallery.label(method) if name == problem else label
            axes.errorbar([found.value], [label], xerr=half, fmt="o", color=gallery.colour(method))
        axes.set(xlabel="revenue a buyer")
        axes.invert_yaxis()


def generators(gallery: Gallery, misfits: pd.DataFrame) -> None:
    caption = "Our generators against the real CATS, a point for each of 16 settings."
    with gallery.figure("generators", caption) as (axes,):
        sns.stripplot(
            misfits, x="misfit", y="statistic", color=INK, alpha=0.6, jitter=False, ax=axes
        )
        axes.axvspan(-1, 1, color=MUTED, alpha=0.12)
        axes.set(xlabel="ours - CATS, in tolerances (the band is within tolerance)", ylabel="")
