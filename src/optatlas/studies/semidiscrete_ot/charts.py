"""Charts of cells, masses, races and rates."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.ticker import LogLocator, NullLocator

from optatlas.report.panels import panels
from optatlas.report.theme import COLOURS, INK, MUTED, Gallery

FLOOR = 0.003
"""The least share of wrong points, in percent, that the scoring can tell from none."""


def cells(gallery: Gallery, name: str, problem: str, picture: Any) -> None:
    caption = (
        "The cells that keep to the sites' weights, beside those of the nearest site. A site's "
        "area shows its weight; a source that is not uniform is shaded."
    )
    extent, sites, weights = picture["extent"], picture["sites"], picture["weights"]
    shape = (extent[3] - extent[2]) / (extent[1] - extent[0])
    frame = {"extent": extent, "origin": "lower", "aspect": "equal" if 0.2 < shape < 5 else "auto"}
    tints = 0.6 + 0.4 * np.array(sns.color_palette(COLOURS))
    tints = tints[np.random.default_rng(0).integers(len(tints), size=len(sites))]
    tints = np.vstack([tints, np.ones(3)])  # for -1, where every site is banned
    size = (5.0, 1.1 + 4.6 * float(np.clip(shape, 0.4, 1)))
    with gallery.figure(name, caption, 1, 2, size=size, sharex=True, sharey=True) as grid:
        titles = ("Transport cells", "Voronoi cells")
        for axes, title, raster in zip(grid, titles, picture["cells"], strict=True):
            colours = tints[raster]
            colours[1:][np.diff(raster, axis=0) != 0] = 1
            colours[:, 1:][np.diff(raster, axis=1) != 0] = 1
            axes.imshow(colours, **frame)
            if (density := picture["density"]).any():
                shade = np.zeros((*density.shape, 4))
                shade[..., 3] = 0.45 * np.minimum(
                    density / np.quantile(density[density > 0], 0.95), 1
                )
                axes.imshow(shade, **frame)
            areas = np.minimum(weights * min(1200, 25 * len(sites)), 120)
            axes.scatter(*sites.T, s=areas, color=INK, linewidths=0)
            if len(picture["contours"]):  # a ball's units are not the sites'
                axes.set(xlim=extent[:2], ylim=extent[2:])
            axes.set(title=f"{title}: {problem}" if problem else title, xlabel=picture["names"][0])
            axes.grid(False)
        grid[0].set(ylabel=picture["names"][1])


def quantiles(gallery: Gallery, name: str, picture: Any) -> None:
    caption = "Quantile contours: the sites to which the ball's inner circles are sent."
    with gallery.figure(name, caption, size=(5.6, 4.6)) as (axes,):
        axes.scatter(*picture["sites"].T, color=MUTED, s=5, linewidths=0)
        for share, contour in zip(picture["quantiles"], picture["contours"], strict=True):
            axes.plot(*contour.T, label=f"{share:.0%} of the weight", linewidth=1.2)
        axes.set(xlabel=picture["names"][0], ylabel=picture["names"][1])
        axes.legend()


def masses(gallery: Gallery, found: dict[str, Any]) -> None:
    caption = "The share of the source that each site gets, against the share that it should."
    if ceilings := found["ceilings"]:
        caption = "The share of the source that each site gets, against the most that it may."
    with gallery.figure("masses", caption, size=(4.8, 4.4)) as (axes,):
        wanted, achieved = 100 * np.array(found["wanted"]), 100 * np.array(found["achieved"])
        ends = [0, 1.05 * max(wanted.max(), achieved.max())]
        axes.plot(ends, ends, color=MUTED, linestyle="--", label="full" if ceilings else "exact")
        sns.scatterplot(x=wanted, y=achieved, ax=axes, label="a site", linewidth=0, s=20, zorder=3)
        axes.set(xlabel="capacity (%)" if ceilings else "wanted (%)", ylabel="achieved (%)")


def race(gallery: Gallery, curves: pd.DataFrame) -> None:
    table = curves.pivot(index=["problem", "method", "x", "seed"], columns="metric", values="value")
    table["time"] = table.groupby(["problem", "method", "x"])["time"].transform("median")
    table = table.assign(misassigned=table["misassigned"].clip(lower=FLOOR)).reset_index()
    caption = (
        "Points sent to a wrong site against CPU time, at growing budgets: the mean and range "
        f"over seeds. Tuning is not timed. An exact answer is drawn at {FLOOR}%."
    )
    problems = curves["problem"].unique()
    with panels(gallery, "race", caption, len(problems), 3) as grid:
        for axes, problem in zip(grid, problems, strict=True):
            rows = gallery.by_method(table[table["problem"] == problem])
            sns.lineplot(
                **rows, x="time", y="misassigned", errorbar=("pi", 100), marker="o", ax=axes
            )
            axes.set(title=problem, xlabel="CPU seconds", ylabel="misassigned (%)")
            axes.set(xscale="log", yscale="log")


def rates(gallery: Gallery, curves: pd.DataFrame) -> None:
    problems = curves["problem"].unique()
    dashes = {"last iterate": "--", "no projection": ":"}
    kinds = (("map_error", "E |T - T*|²", -0.5), ("potential_error", "|g - g*|²", -1.0))
    for metric, label, power in kinds:
        caption = f"{label} against the samples: the mean over runs, with 95% intervals."
        with panels(gallery, metric, caption, len(problems), 3) as grid:
            for axes, problem in zip(grid, problems, strict=True):
                rows = curves[(curves["problem"] == problem) & (curves["metric"] == metric)]
                for method, own in rows.groupby("method", sort=False):
                    found = own.groupby("x")["value"].agg(["mean", "sem"])
                    spread = np.exp(1.96 * found["sem"] / found["mean"])
                    style = {"color": gallery.colour(method), "label": gallery.label(method)}
                    axes.plot(found["mean"], linestyle=dashes.get(method, "-"), **style)
                    band = found.index, found["mean"] / spread, found["mean"] * spread
                    axes.fill_between(*band, color=style["color"], alpha=0.15, linewidth=0)
                mean = rows[rows["method"] == "projected_sgd"].groupby("x")["value"].mean()
                predicted = mean.iloc[0] * (mean.index / mean.index[0]) ** power
                axes.plot(mean.index, predicted, color=INK, linewidth=0.8, label=f"slope {power:g}")
                axes.set(title=problem, xlabel="samples", ylabel=label, yscale="log")
                axes.set_xscale("log", base=4)
                if axes.get_ylim()[1] < 300 * axes.get_ylim()[0]:
                    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
                    axes.yaxis.set_major_formatter("{x:g}")
                    axes.yaxis.set_minor_locator(NullLocator())
