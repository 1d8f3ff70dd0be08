"""Charts of assignments, splits and the relaxed matrix."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns

from optatlas.report.panels import panels
from optatlas.report.theme import Gallery
from optatlas.studies.dc_frank_wolfe.comparison import best_costs, percent_above
from optatlas.studies.dc_frank_wolfe.spec import TIMED
from optatlas.studies.shared.firstorder.results import Results

GAP = "above the best known cost (%)"


def assignments(gallery: Gallery, results: Results, runs: pd.DataFrame) -> None:
    caption = (
        "Each instance's mean gap; the share of runs within a gap; and the mean gap so far of the "
        "methods that run to a time limit."
    )
    long = runs.melt(ignore_index=False).dropna().reset_index()
    records = results.curve(None, "cost", "seconds").query(
        "method in @TIMED", local_dict={"TIMED": TIMED}
    )
    with panels(gallery, "assignments", caption, 2 + bool(len(records)), 3) as grid:
        means = long.groupby(["problem", "method"], as_index=False)["value"].mean()
        sns.stripplot(
            **gallery.by_method(means),
            x="value",
            y="problem",
            dodge=True,
            jitter=False,
            size=3.5,
            ax=grid[0],
        )
        grid[0].tick_params(axis="y", labelsize=min(9, 150 / means["problem"].nunique()))
        sns.ecdfplot(**gallery.by_method(long), x="value", legend=False, ax=grid[1])
        for axes, ylabel in zip(grid, ("", "share of runs"), strict=False):
            axes.set_xscale("symlog", linthresh=0.1)
            axes.set(xlabel=GAP, ylabel=ylabel, xlim=(-0.01, 1.5 * max(long["value"].max(), 1)))
        for axes in grid[2:]:
            sns.lineplot(
                **gallery.by_method(so_far(records, best_costs(results))),
                x="x",
                y="value",
                errorbar=None,
                legend=False,
                ax=axes,
            )
            axes.set_yscale("symlog", linthresh=0.1)
            axes.set(xscale="log", xlabel="seconds", ylabel=GAP, ylim=(0, None))


def so_far(records: pd.DataFrame, best: pd.Series) -> pd.DataFrame:
    """Each run's record at common times, from when every run has one."""
    records = records.set_index(["problem", "seed", "method"])
    runs = records.assign(value=percent_above(records["value"], best)).groupby(level=[0, 1, 2])
    first = runs["x"].min().max()
    times = np.geomspace(first, max(records["x"].max(), 2 * first), 40).clip(first)
    parts = [
        pd.DataFrame(
            {
                "method": key[2],
                "x": times,
                "value": run["value"].to_numpy()[np.searchsorted(run["x"], times, "right") - 1],
            }
        )
        for key, run in runs
    ]
    return pd.concat(parts, ignore_index=True)


def split_maps(grid: list[Any]) -> None:
    """Both gaps by brute force, with L = pi²."""
    u, v = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-np.pi, np.pi, 37)] * 2))
    phi, du, dv = np.sin(u) * np.cos(v), u[:, None] - u, v[:, None] - v
    linear = (np.cos(u) * np.cos(v))[:, None] * du - (np.sin(u) * np.sin(v))[:, None] * dv
    falls = {"Gradient-saving": linear, "Proximal": phi[:, None] - phi}
    for axes, (title, fall) in zip(grid, falls.items(), strict=False):
        gap = (fall - (du**2 + dv**2) / 2).max(1).reshape(37, 37)
        image = axes.imshow(
            gap, origin="lower", extent=(-1, 1, -1, 1), vmin=0, vmax=1.2, interpolation="bilinear"
        )
        axes.figure.colorbar(image, ax=axes, shrink=0.8, label="DC gap")
        axes.set(title=title, xlabel="x", ylabel="y")
        axes.grid(False)


def draw_relaxed(axes: Any, matrix: np.ndarray) -> None:
    ends = (0.5, len(matrix) + 0.5)
    image = axes.imshow(matrix, vmin=0, vmax=1, cmap="Blues", extent=(*ends, *ends[::-1]))
    axes.figure.colorbar(image, ax=axes, shrink=0.8, label="share")
    axes.set(title="Before rounding", xlabel="place", ylabel="item")
    axes.locator_params(integer=True)
    axes.grid(False)
