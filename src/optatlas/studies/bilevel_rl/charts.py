"""The figures that only a benchmark has."""

from pathlib import Path

import numpy as np
import pandas as pd
import seaborn as sns

from optatlas.bilevel.models import Reward
from optatlas.bilevel.pendulum import observe, true_reward
from optatlas.report.panels import bands, panels, quantiles
from optatlas.report.theme import INK, MUTED, Gallery
from optatlas.studies.bilevel_rl.names import BATCHES, COMMON, SMALL, regulator


def rates(gallery: Gallery, curves: pd.DataFrame) -> None:
    rows = curves[curves["x_name"] == "eps"]
    table = rows.pivot_table("value", ["problem", "method", "x"], "metric").reset_index()
    problems = rows["problem"].unique()
    palette = {BATCHES: gallery.colour("penalty"), SMALL: INK, COMMON: "#882255"}
    caption = (
        "Samples against the error that they achieved, the mean squared gradient of Phi. Dotted "
        "lines have slopes 2, 3 (this paper's bound) and 6 (the earlier one)."
    )
    with panels(gallery, "rates", caption, len(problems)) as grid:
        for problem, axes in zip(problems, grid, strict=True):
            own = table[table["problem"] == problem].sort_values("x")
            style = {"hue": "method", "palette": palette, "marker": "o", "sort": False}
            sns.lineplot(own, x="error", y="samples", ax=axes, **style)
            main = own[own["method"] == BATCHES]
            first, gain = main.iloc[-1], main["error"].max() / main["error"].min()
            for power in (2, 3, 6):
                reach = gain ** min(1, 3.5 / power)
                x, y = first["error"] / reach, first["samples"] * reach**power
                axes.plot([first["error"], x], [first["samples"], y], ":", color=MUTED)
                axes.annotate(f" {power}", (x, y), color=MUTED)
            axes.set(xscale="log", yscale="log", title=problem, xlabel="achieved error")
            axes.invert_xaxis()


def regulator_figure(gallery: Gallery, curves: pd.DataFrame) -> None:
    rows = curves[curves["problem"] == regulator(1)]
    bias, phi, paths = (rows[rows["metric"] == metric] for metric in ("bias", "phi", "p"))
    caption = (
        "The one-state regulator. The penalty gradient's error against s, beside a slope of 1; the "
        "designer's cost, with the first seed's iterates; and p by step, as the median and range "
        "over seeds, with the best p dotted."
    )
    with panels(gallery, "regulator", caption, 3, 3) as grid:
        colour = gallery.colour("penalty")
        sns.lineplot(bias, x="x", y="value", marker="o", color=colour, ax=grid[0])
        grid[0].plot(bias["x"], bias["x"] * (bias["value"] / bias["x"]).iloc[0], ":", color=MUTED)
        grid[0].set(xscale="log", yscale="log", xlabel="s", ylabel="error of the gradient")
        sns.lineplot(phi, x="x", y="value", color=MUTED, ax=grid[1])
        first = paths.query("method == 'penalty' and seed == 0")["value"]
        grid[1].scatter(
            first, np.interp(first, phi["x"], phi["value"]), s=14, color=colour, zorder=3
        )
        grid[1].set(xlabel="p", ylabel="Phi(p)")
        for axes in grid[2:]:
            bands(gallery, axes, quantiles(paths, 0, 1))
            axes.axhline(phi["x"][phi["value"].idxmin()], linestyle=":", color=INK)
            axes.set(xlabel="outer step", ylabel="p")


def returns(gallery: Gallery, metrics: pd.DataFrame) -> None:
    rows = metrics[metrics["metric"].isin(["return", "random_return"])]
    table = rows.pivot_table("value", ["problem", "method", "seed"], "metric", sort=False)
    table = table.reset_index()
    # Variants of one environment share the return of random actions.
    groups = [own for _, own in table.groupby("random_return", sort=False)]
    caption = "The mean return in Gymnasium's test episodes: a dot for each seed."
    height = 1.6 + 0.55 * max(own["problem"].nunique() for own in groups)
    with gallery.figure("returns", caption, 1, len(groups), size=(5.6, height)) as grid:
        for own, axes in zip(groups, grid, strict=True):
            given = gallery.by_method(own)
            sns.stripplot(
                **given, x="return", y="problem", dodge=True, jitter=False, alpha=0.7, ax=axes
            )
            axes.set(
                ylabel="", xlabel=f"return (random actions: {own['random_return'].iloc[0]:,.0f})"
            )
            sns.move_legend(axes, "lower center", bbox_to_anchor=(0.5, 1), ncols=2, title=None)


def pendulum_reward(gallery: Gallery, path: Path) -> None:
    angle, speed = np.meshgrid(np.linspace(-np.pi, np.pi, 61), np.linspace(-8, 8, 61))
    true = true_reward(angle, speed, 0.0)
    learned = Reward.load(path)(observe(angle, speed), np.zeros((*angle.shape, 1)))
    caption = "Pendulum's reward at zero torque. The learned one is shifted to the same mean."
    with gallery.figure("reward", caption, 1, 2, size=(4.4, 3.3)) as grid:
        images = {"True": true, "Learned": learned - learned.mean() + true.mean()}
        for axes, (title, values) in zip(grid, images.items(), strict=True):
            box = (-np.pi, np.pi, -8, 8)
            image = axes.imshow(
                values, origin="lower", extent=box, aspect="auto", vmin=true.min(), vmax=0
            )
            axes.set(title=title, xlabel="angle (rad)", ylabel="speed (rad/s)")
            axes.grid(False)
        grid[0].figure.colorbar(image, ax=grid, label="reward per step")
