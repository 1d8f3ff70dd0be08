"""Charts of descent, saddles and particles."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns

from optatlas.report.panels import bands, panels, quantiles
from optatlas.report.theme import INK, MUTED, Gallery

MOST_PROBLEMS = 5


def descent(gallery: Gallery, curves: pd.DataFrame) -> None:
    problems = curves["problem"].unique()[:MOST_PROBLEMS]
    caption = (
        "F and the gradient's norm against values, gradients and Hessian products: the median and "
        "quartiles over seeds. Dots mark the ends, and triangles the first seed's perturbations."
    )
    with panels(gallery, "descent", caption, 2 * len(problems)) as grid:
        for problem, left, right in zip(problems, grid[::2], grid[1::2], strict=True):
            rows = curves[curves["problem"] == problem]
            for axes, metric, label in ((left, "loss", "F"), (right, "gradient_norm", "|G|")):
                held = hold(rows[rows["metric"] == metric])
                positive = held["value"] > 0
                if log := (metric != "loss" and positive.any()) or positive.all():
                    held = held.assign(value=held["value"].where(positive))
                bands(gallery, axes, summary := quantiles(held, 0.25, 0.75))
                ends = summary.groupby("method").tail(1)
                axes.scatter(
                    ends["x"], ends["value"], c=[*map(gallery.colour, ends["method"])], s=16
                )
                axes.set(xscale="log", yscale="log" if log else "linear", ylabel=label)
                axes.set(title=problem, xlabel="evaluations")
            jumps = rows[(rows["metric"] == "loss_at_jump") & (rows["seed"] == rows["seed"].min())]
            colours = [gallery.colour(method) for method in jumps["method"]]
            left.scatter(jumps["x"], jumps["value"], c=colours, marker="v", s=22, zorder=3)


def hold(rows: pd.DataFrame) -> pd.DataFrame:
    """A run that has ended keeps its last value while its method's other seeds go on."""
    tables = {
        method: own.pivot(index="x", columns="seed", values="value").ffill().stack()
        for method, own in rows.groupby("method")
    }
    return pd.concat(tables, names=["method"]).rename("value").reset_index()


def saddle(gallery: Gallery, escapes: pd.DataFrame, saved: Any) -> None:
    caption = (
        "Left: steps to 90% of the saddle's F after one perturbation of equal norm, as the median "
        "and quartiles. Right: the full Hessian's eigenvalues for 20 particles."
    )
    with gallery.figure("saddle", caption, 1, 2, size=(4.8, 3.7)) as (left, right):
        style = {"estimator": "median", "errorbar": ("pi", 50), "marker": "o"}
        sns.lineplot(**gallery.by_method(escapes), x="x", y="value", ax=left, **style)
        left.set(title="Escape", xlabel="particles", ylabel="steps", xscale="log", ylim=(0, None))
        left.legend(left.get_legend_handles_labels()[0], ["Hessian noise", "Isotropic noise"])
        for values, name, colour in zip(
            saved["spectra"], ("saddle", "end"), (MUTED, INK), strict=True
        ):
            right.plot(values, ".", color=colour, label=f"at the {name}", markersize=4)
        right.axhline(-saved["delta"], color=INK, linestyle="--", linewidth=0.8, label="-δ")
        right.set(title="Spectrum", xlabel="rank", ylabel="eigenvalue")
        right.set_yscale("symlog", linthresh=0.1)
        right.yaxis.set_major_formatter("{x:g}")
        right.legend()


def trails(axes: Any, path: np.ndarray, colour: str) -> None:
    axes.plot(path[..., 0], path[..., 1], color=MUTED, linewidth=0.4, alpha=0.6)
    axes.scatter(*path[-1].T, color=colour, s=14, linewidths=0, zorder=3, label="end")
    spans = np.ptp(path, axis=(0, 1))
    axes.set_aspect("equal" if spans.max() < 5 * spans.min() else "auto")


def noise(gallery: Gallery, saved: Any) -> None:
    caption = (
        "Particles that fit a ring and a blob by MMD, with a sample of each noise at their start, "
        "magnified alike. Hessian noise is a smooth field; isotropic noise is independent jitter."
    )
    with gallery.figure("noise", caption, 1, 2, size=(4.6, 4.6)) as grid:
        kinds = (("Hessian noise", "pwgf"), ("Isotropic noise", "isotropic"))
        for axes, field, (title, method) in zip(grid, saved["noises"], kinds, strict=True):
            trails(axes, saved["path"], INK)
            style = {"angles": "xy", "scale_units": "xy", "scale": 0.025, "width": 0.005}
            axes.quiver(*saved["path"][0].T, *field.T, color=gallery.colour(method), **style)
            axes.set(title=title, xlabel="x", ylabel="y")


def particles(gallery: Gallery, saved: Any) -> None:
    path, points, names = saved["path"], saved["points"], saved["names"]
    caption = f"The paths of {path.shape[1]} particles in their first coordinates."
    with gallery.figure("particles", caption, size=(6.0, 4.6)) as (axes,):
        if path.shape[2] == 1:
            axes.plot(path[..., 0], color=gallery.colour("pwgf"), linewidth=0.6)
            axes.set(xlabel="snapshot", ylabel=names[0])
            return
        if len(points):
            axes.scatter(*points.T, color="#c5ccd3", s=6, linewidths=0, label="your points")
        axes.scatter(*path[0].T, color=INK, s=8, marker="+", linewidths=0.6, label="start")
        trails(axes, path, gallery.colour("pwgf"))
        axes.set(xlabel=names[0], ylabel=names[1])
        axes.figure.legend(loc="outside lower center", ncols=3)
