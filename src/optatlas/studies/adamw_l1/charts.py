"""Charts of rates, and of the gradients' density in training and by layer."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import ticker

from optatlas.core.files import read_json
from optatlas.pipeline.step import Finished
from optatlas.report.theme import INK, MUTED, Gallery
from optatlas.training.l1.theory import GAUSSIAN_DENSITY

MAX_TENSORS = 40


def rates(gallery: Gallery, curves: pd.DataFrame, metrics: pd.DataFrame) -> None:
    curves = curves[curves["problem"] == curves["problem"].iloc[0]]
    caption = (
        "The true gradient's mean l1 norm over a run, with its range over seeds, against the run's "
        "length and the dimension; Adam's line can hide the theorem's. Right: l1 / l2 of language "
        "models' averaged gradients."
    )
    with gallery.figure("rates", caption, 1, 3, size=(4.8, 4.2)) as (*panels, right):
        for axes, axis, power in zip(panels, "Kd", (-0.25, 0.5), strict=True):
            rows = curves[curves["x_name"] == axis]
            norms = gallery.by_method(rows[rows["metric"] == "l1"])
            sns.lineplot(
                **norms,
                x="x",
                y="value",
                marker="o",
                errorbar=("pi", 100),
                legend=axis == "d",
                ax=axes,
            )
            bound = rows[rows["metric"] == "bound"].groupby("x")["value"].mean()
            x = bound.index.to_numpy()
            axes.plot(bound, color=INK, linestyle="--", label="bound")
            axes.plot(
                x,
                bound.iloc[0] / 4 * (x / x[0]) ** power,
                color=MUTED,
                linestyle=":",
                label=f"slope {power:g}",
            )
            axes.set(
                xscale="log",
                yscale="log",
                ylabel="mean l1 norm",
                xlabel={"K": "steps K", "d": "dimension d"}[axis],
            )
            axes.legend(title=None, fontsize=7)
        widths = metrics[metrics["problem"].str.startswith("width ")]
        table = widths.pivot_table("value", ["problem", "seed"], "metric")
        sns.lineplot(
            table,
            x="parameters",
            y="ratio",
            marker="o",
            errorbar=("pi", 100),
            color=INK,
            label="measured",
            ax=right,
        )
        d = np.unique(table["parameters"])
        right.plot(d, GAUSSIAN_DENSITY * d**0.5, color=MUTED, linestyle="--", label="Gaussian")
        right.set(xscale="log", yscale="log", xlabel="parameters d", ylabel="l1 / l2")
        right.legend()
        right.xaxis.set_major_formatter(ticker.EngFormatter())
        for axes in (*panels, right):
            axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        right.xaxis.set_minor_formatter(ticker.NullFormatter())
        right.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))


def training(gallery: Gallery, table: pd.DataFrame, job: Finished) -> None:
    whole = table[table["level"] == "model"]
    weights, root = whole["max_abs_x"].notna().any(), whole["d"].max() ** 0.5
    caption = "One probed model: l1 / l2 over training, and the entries of its last gradient."
    with gallery.figure("gradients", caption, 1, 2 + weights, size=(4.6, 3.8)) as panels:
        sns.lineplot(
            whole, x="step", y="ratio", hue="kind", marker="o", palette="crest", ax=panels[0]
        )
        for level, name, style in (
            (root, "√d", "-"),
            (root * GAUSSIAN_DENSITY, "Gaussian", "--"),
            (1, "one entry", ":"),
        ):
            panels[0].axhline(level, color=MUTED, linestyle=style, label=name)
        panels[0].set(yscale="log", ylabel="l1 / l2")
        if (job / "recording/histogram.npy").exists():
            x, shares = np.load(job / "recording/histogram.npy")
            panels[1].bar(x, shares, x[1] - x[0], color="#9db8cc", linewidth=0, label="gradient")
            panels[1].plot(x, np.exp(-x * x / 2) / np.sqrt(2 * np.pi), color=INK, label="Gaussian")
            panels[1].set(
                yscale="log",
                ylim=(1e-5, 5),
                xlabel="entry / root mean square",
                ylabel="probability density",
            )
        if weights:
            sns.lineplot(
                whole,
                x="step",
                y="max_abs_x",
                color=INK,
                label="largest weight",
                errorbar=None,
                ax=panels[2],
            )
            if decay := read_json(job / "recording/run.json")["recipe"]["weight_decay"]:
                panels[2].axhline(1 / decay, color=MUTED, linestyle="--", label="1 / decay")
            panels[2].set(ylabel="magnitude", ylim=(0, None))
        for axes in panels:
            axes.legend(title=None, fontsize=8)


def layers(gallery: Gallery, table: pd.DataFrame) -> None:
    rows = table[(table["kind"] == "mini-batch") & (table["level"] == "tensor")]
    if rows["group"].nunique() > MAX_TENSORS:
        rows = table[(table["kind"] == "mini-batch") & (table["level"] == "role")]
    grid = rows.pivot_table("density", "group", "step", sort=False)
    caption = "Density of each part's mini-batch gradient; a Gaussian has 0.80."
    with gallery.figure("layers", caption, size=(7, 2 + 0.17 * len(grid))) as (axes,):
        sns.heatmap(
            grid,
            vmin=0,
            vmax=1,
            cmap="viridis",
            yticklabels=True,
            cbar_kws={"label": "density"},
            ax=axes,
        )
        axes.set(ylabel="")
        axes.tick_params(labelsize=8)
