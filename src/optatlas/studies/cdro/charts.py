"""Charts of accuracy, the selector and calibration."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns

from optatlas.report.panels import panels
from optatlas.report.theme import MUTED, Gallery
from optatlas.studies.cdro.comparison import UNTOUCHED
from optatlas.training.cdro.settings import Problem

MAIN = (UNTOUCHED, "cdro", "lora", "full")
SHARES = {
    "shifted_accuracy": "shifted accuracy",
    "accuracy": "accuracy",
    "revised_accuracy": "accuracy on counterfactuals",
    "both_right": "both of a pair right",
    "confident_wrong": "confidently wrong",
}


def tradeoff(gallery: Gallery, metrics: pd.DataFrame, problem: str) -> None:
    rows = metrics[metrics["problem"] == problem]
    wide = rows.pivot_table("value", ["method", "seed"], "metric").reset_index()
    caption = (
        "Left: shifted against in-distribution accuracy, a point for each seed. Right: shifted "
        "accuracy, as the mean and range over seeds."
    )
    with gallery.figure("accuracy", caption, 1, 2, size=(5.2, 3.9)) as (left, right):
        points = gallery.by_method(wide)
        sns.scatterplot(
            **points, x="accuracy", y="shifted_accuracy", alpha=0.8, legend=False, ax=left
        )
        left.set(xlabel="accuracy in distribution", ylabel="shifted accuracy", ylim=(-0.03, 1.03))
        sns.barplot(
            **points,
            x="shifted_accuracy",
            y="method",
            errorbar=("pi", 100),
            saturation=1,
            dodge=False,
            legend=False,
            ax=right,
        )
        right.set(xlabel="shifted accuracy", ylabel="", xlim=(0, 1.02))


def shares(gallery: Gallery, metrics: pd.DataFrame, names: list[str], caption: str) -> None:
    with panels(gallery, "shares", caption, len(names)) as grid:
        for axes, name in zip(grid, names, strict=True):
            rows = metrics[(metrics["problem"] == name) & metrics["metric"].isin(SHARES)]
            rows = rows.assign(metric=rows["metric"].map(SHARES))
            order = [label for label in SHARES.values() if label in set(rows["metric"])]
            sns.barplot(
                **gallery.by_method(rows),
                x="value",
                y="metric",
                order=order,
                errorbar=("pi", 100),
                saturation=1,
                ax=axes,
            )
            axes.set(title=name, xlabel="share", ylabel="", xlim=(0, 1.14))
            for bars in axes.containers:  # a share of 0 has no bar to see
                for bar in bars:
                    middle = bar.get_y() + bar.get_height() / 2
                    axes.text(1.04, middle, f"{bar.get_width():.2f}", va="center", fontsize=8)


def sweeps(
    gallery: Gallery, metrics: pd.DataFrame, problems: dict[str, Problem], first: str
) -> set[str]:
    """Draw the problems that differ from the first in one figure alone, and return their names."""
    base, drawn = problems[first], {}
    alike = {n: p for n, p in problems.items() if (p.task, p.model) == (base.task, base.model)}
    share = base.training.share
    levels = {
        "triples": {n: float(p.triples) for n, p in alike.items() if p.training.share == share},
        "share of the matrices trained": {
            n: p.training.share for n, p in alike.items() if p.triples == base.triples
        },
    }
    for label, at in levels.items():
        rows = metrics[(metrics["metric"] == "shifted_accuracy") & metrics["problem"].isin(at)]
        rows = rows[rows.groupby("method")["problem"].transform("nunique") > 1]
        if len(rows):
            drawn[label] = rows.assign(x=rows["problem"].map(at))
    if drawn:
        caption = "Shifted accuracy with fewer triples or other shares: mean and range over seeds."
        with panels(gallery, "levels", caption, len(drawn)) as grid:
            for axes, (label, rows) in zip(grid, drawn.items(), strict=True):
                sns.lineplot(
                    **gallery.by_method(rows),
                    x="x",
                    y="value",
                    marker="o",
                    errorbar=("pi", 100),
                    ax=axes,
                )
                axes.set(xscale="log", xlabel=label, ylabel="shifted accuracy")
    return {name for rows in drawn.values() for name in rows["problem"]}


def selector(gallery: Gallery, rounds: dict[str, Any]) -> None:
    caption = (
        "CdRO's selector in one run. Left: its probability for each matrix in the first and the "
        "last round; dots mark those trained. Right: its weights over the rounds."
    )
    table = pd.DataFrame(rounds["places"], columns=["layer", "kind"])
    height = max(3.6, 0.16 * table["layer"].nunique() + 1.8)
    with gallery.figure("selector", caption, 1, 3, size=(4.2, height)) as (*maps, right):
        for axes, i in zip(maps, (0, -1), strict=True):
            own = table.assign(p=np.array(rounds["scores"][i], float), on=rounds["chosen"][i])
            p, on = (own.pivot_table(k, "layer", "kind", sort=False) for k in ("p", "on"))
            marks = np.where(on.reindex_like(p) > 0, "•", "")
            key = {"label": "probability"}
            sns.heatmap(
                p,
                vmin=0,
                vmax=1,
                cmap="viridis",
                annot=marks,
                fmt="",
                cbar=bool(i),
                cbar_kws=key,
                ax=axes,
            )
            axes.set(title=f"step {rounds['step'][i]}", xlabel="")
            axes.tick_params(axis="y", rotation=0)
        names = [name.replace("_", " ") for name in [*rounds["names"], "intercept"]]
        weights = pd.DataFrame(rounds["weights"], rounds["step"], names, dtype=float)
        sns.lineplot(weights, palette="Dark2", dashes=False, marker="o", ax=right)
        right.set(xlabel="step", ylabel="weight")
        sns.move_legend(right, "center left", bbox_to_anchor=(1, 0.5), fontsize=8)


def reliability(gallery: Gallery, curves: pd.DataFrame, names: list[str]) -> None:
    caption = (
        "Accuracy against the answer's probability, by tenths; a benchmark shows its shifted sets. "
        "Below the diagonal a model is too sure. Some tenths hold few answers."
    )
    if curves["method"].nunique() > len(MAIN):
        curves = curves[curves["method"].isin(MAIN)]
    with panels(gallery, "reliability", caption, len(names)) as grid:
        for axes, name in zip(grid, names, strict=True):
            rows = curves[curves["problem"] == name]
            tenth = np.minimum(rows["x"] // 0.1, 9).rename("tenth")
            means = rows.groupby(["method", tenth])[["x", "value"]].mean().reset_index()
            axes.plot([0, 1], [0, 1], color=MUTED, linestyle=":", linewidth=1)
            sns.lineplot(**gallery.by_method(means), x="x", y="value", marker="o", ax=axes)
            axes.set(title=name, xlabel="probability of the answer", ylabel="accuracy")
