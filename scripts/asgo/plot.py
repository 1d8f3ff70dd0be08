"""Draw the figures of a benchmark or a case."""

import numpy as np
import pandas as pd
import seaborn as sns

from optatlas.pipeline.step import Step
from optatlas.report.theme import MUTED, Gallery


def main(step: Step) -> None:
    gallery, metrics, curves = Gallery(step.public, step.labels), step.metrics(), step.curves()
    curves = curves[np.isfinite(curves["value"])]
    learning(gallery, metrics, curves)
    costs(gallery, metrics, curves)
    if step.inputs("convex") and (curves["metric"] == "root_error").any():
        theory(gallery, metrics, curves)


def loss_label(curves: pd.DataFrame) -> str:
    return "validation loss" + " (nats a token)" * bool((curves["unit"] == "nats").any())


def learning(gallery: Gallery, metrics: pd.DataFrame, curves: pd.DataFrame) -> None:
    losses = curves[curves["metric"] == "validation_loss"]
    each = metrics[metrics["metric"] == "step_time"].set_index("method")["value"] / 1e3
    if each.empty:  # a lone method is not raced
        totals = metrics[metrics["metric"] == "training_time"].groupby("method")["value"]
        each = totals.mean() / losses["x"].max()
    losses = losses.assign(seconds=losses["x"] * losses["method"].map(each))
    caption = "Validation loss at the tuned settings: the mean and range over seeds."
    with gallery.figure("learning", caption, 1, 2, sharey=True) as panels:
        for axes, x, name in zip(
            panels, ("x", "seconds"), ("step", "training time (s)"), strict=True
        ):
            sns.lineplot(
                **gallery.by_method(losses),
                x=x,
                y="value",
                errorbar=("pi", 100),
                legend=x == "x",
                ax=axes,
            )
            axes.set(xlabel=name, ylabel=loss_label(losses))
        panels[0].legend(title=None)


def costs(gallery: Gallery, metrics: pd.DataFrame, curves: pd.DataFrame) -> None:
    caption = "The rates tried (diverged trials are left out), and what each optimiser costs."
    raced = (metrics["metric"] == "state_size").any()
    with gallery.figure("tuning", caption, 1, 3 if raced else 1, size=(4.6, 3.8)) as (left, *bars):
        trials = gallery.by_method(curves[curves["metric"] == "trial_loss"])
        sns.lineplot(**trials, x="x", y="value", marker="o", legend=False, ax=left)
        left.set(xscale="log", xlabel="peak rate", ylabel=f"final {loss_label(curves)}")
        names = {"optimizer_time": "time in the optimiser (ms a step)", "state_size": "state (MB)"}
        for axes, (metric, name) in zip(bars, names.items(), strict=False):
            rows = gallery.by_method(metrics[metrics["metric"] == metric])
            sns.barplot(
                **rows, x="value", y="method", saturation=1, dodge=False, legend=False, ax=axes
            )
            axes.set(xlabel=name, ylabel="")


def theory(gallery: Gallery, metrics: pd.DataFrame, curves: pd.DataFrame) -> None:
    caption = (
        "Left: tuned mean gaps on convex problems. Middle: the spectrum of the first block's "
        "gradients early in training. Right: the error of the float32 Newton-Schulz root."
    )
    with gallery.figure("theory", caption, 1, 3, size=(4.6, 4.0)) as (left, middle, right):
        rows = metrics[metrics["problem"].str.startswith("rank ")]
        rows = rows.assign(rank=rows["problem"].str[5:].astype(int))
        colours = {
            "ASGO, left": gallery.colour("asgo"),
            "Shampoo, summed": gallery.colour("shampoo"),
        }
        colours |= {"AdaGrad, diagonal": "#882255", "AdaGrad, scalar": "#8c6d31"}
        gaps, bound = (rows[rows["metric"] == name] for name in ("mean_gap", "bound"))
        sns.lineplot(
            gaps,
            x="rank",
            y="value",
            hue="method",
            palette=colours,
            marker="o",
            errorbar=("pi", 100),
            ax=left,
        )
        sns.lineplot(
            bound,
            x="rank",
            y="value",
            color=MUTED,
            linestyle="--",
            label="ASGO's bound",
            errorbar=None,
            ax=left,
        )
        left.set(xscale="log", yscale="log", xlabel="rank of the gradients", ylabel="mean gap")
        rows = curves[curves["metric"] == "singular_value"]
        sns.lineplot(rows, x="x", y="value", hue="method", palette="cubehelix", ax=middle)
        middle.set(
            yscale="log", ylim=(1e-5, 1.5), xlabel="index", ylabel="singular value / largest"
        )
        rows = curves[curves["metric"] == "root_error"].rename(
            columns={"problem": "matrix", "method": "coefficients"}
        )
        sns.lineplot(
            rows, x="x", y="value", hue="matrix", style="coefficients", palette="flare", ax=right
        )
        right.set(yscale="log", xlabel="iterations", ylabel="relative error")
        for axes in (left, middle, right):
            axes.legend(title=None, fontsize=8)
