"""Charts of errors and rates, and pictures of solutions."""

import math
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns

from optatlas.report.panels import panels
from optatlas.report.theme import INK, MUTED, Gallery
from optatlas.studies.shared.firstorder.charts import convergence
from optatlas.studies.shared.firstorder.results import Results


def errors(gallery: Gallery, results: Results) -> None:
    problems = results.settings("solve")
    names = [*problems, *results.settings("solve", "files")]
    caption = (
        "The error against the work: the median and quartiles over the seeds. On noisy data it is "
        "to the truth, and a cross marks the stop at the noise level."
    )
    with panels(gallery, "errors", caption, len(names), 3 if len(names) > 4 else 2) as grid:
        for axes, name in zip(grid, names, strict=True):
            metric = "error_to_truth" if problems.get(name, {}).get("data_noise") else "error"
            labels = {"title": name, "xlabel": "passes", "ylabel": metric.replace("_", " ")}
            convergence(gallery, axes, results.curve(name, metric, "passes"), 1e-3, **labels)
            stops = [
                results.table(f"{m}_when_stopped", [name]).median() for m in ("passes", metric)
            ]
            for method, passes in stops[0].items():
                axes.plot(passes, stops[1][method], "X", color=gallery.colour(str(method)))


def rates(gallery: Gallery, results: Results, probe: Any) -> None:
    caption = (
        "On (x1 + x2 - 1)² / 2 with noisy gradients: the exact mean squared distance, with each "
        "guaranteed slope dotted; two paths; and that distance's measured and guaranteed exponents."
    )
    with gallery.figure("rates", caption, 2, 2, size=(4.8, 3.7)) as grid:
        decay(grid[0], results)
        grid[1].axline((0, 1), slope=-1, color=MUTED, linewidth=1, label="minimisers")
        for method in ("sgd", "reg_sgd"):
            style = {"color": gallery.colour(method), "label": gallery.label(method)}
            grid[1].plot(*probe[method].T, ".-", linewidth=0.8, markersize=3, **style)
        grid[1].plot(0.5, 0.5, "*", color=INK, markersize=10, label="least norm")
        grid[1].set(title="Along the minimisers", xlabel="x1", ylabel="x2")
        grid[1].legend(fontsize="x-small")
        table = pd.DataFrame(probe["grid"][:, :4], columns=["p", "q", "Measured", "Guaranteed"])
        for axes, title in zip(grid[2:], ("Measured", "Guaranteed"), strict=True):
            cells = table.round({"p": 2, "q": 2}).pivot(index="q", columns="p", values=title)[::-1]
            sns.heatmap(
                cells, vmin=-0.5, vmax=0.5, cmap="RdBu", cbar_kws={"label": "exponent"}, ax=axes
            )
            axes.set(title=title, facecolor="#e6eaee")
            axes.tick_params(rotation=0)
            axes.grid(False)


def source(gallery: Gallery, found: dict[str, np.ndarray]) -> None:
    with gallery.figure("source", "The equation's source, from a random start.") as (axes,):
        for key, x in reversed(found.items()):
            colour, dashes = (INK, "--") if key == "Truth" else (gallery.colour(key), "-")
            axes.plot(
                np.arange(1, len(x) + 1) / (len(x) + 1),
                x,
                dashes,
                color=colour,
                linewidth=1.2,
                label=gallery.label(key),
            )
        axes.set(xlabel="position", ylabel="source")
        axes.legend()


def images(gallery: Gallery, found: dict[str, np.ndarray]) -> None:
    caption = (
        "Reconstructions, the stochastic ones from a random start, over their distances from "
        "the solution of least norm."
    )
    side = math.isqrt(len(least := found["Least norm"]))
    with gallery.figure("images", caption, 2, len(found), size=(2.3, 2.3)) as grid:
        for top, bottom, (key, x) in zip(grid, grid[len(found) :], found.items(), strict=False):
            shown = picture(top, x.reshape(side, side), gallery.label(key), 0, 1)
            error = picture(bottom, np.abs(x - least).reshape(side, side), "", 0, 0.5, "magma")
        grid[0].figure.colorbar(shown, ax=grid[: len(found)], shrink=0.8, label="density")
        grid[0].figure.colorbar(error, ax=grid[len(found) :], shrink=0.8, label="distance")


def slices(
    gallery: Gallery, name: str, caption: str, found: dict[str, np.ndarray], low: float, high: float
) -> None:
    rows = 1 + (len(found) > 3)
    with gallery.figure(name, caption, rows, math.ceil(len(found) / rows), size=(3.9, 3.5)) as grid:
        for axes, (title, image) in zip(grid, found.items(), strict=False):
            shown = picture(axes, image, title, low, high)
        for axes in grid[len(found) :]:
            axes.set_axis_off()
        grid[0].figure.colorbar(shown, ax=grid, shrink=0.8, label="attenuation per detector pixel")


def decay(axes: Any, results: Results) -> None:
    curves = results.curve(None, "squared_distance", "steps")
    colours = dict(zip(curves["problem"].unique(), sns.color_palette("Dark2"), strict=False))
    sns.lineplot(curves, x="x", y="value", hue="problem", palette=colours, ax=axes)
    for (name, _), rate in results.table("distance_guaranteed")["reg_sgd"].items():
        end = curves[curves["problem"] == name].iloc[-1]
        axes.plot(
            [end["x"] / 100, end["x"]],
            [end["value"] * 100**rate, end["value"]],
            ":",
            color=colours[name],
        )
    axes.set(title="Rates", xscale="log", yscale="log", xlabel="steps", ylabel="squared distance")
    axes.locator_params(axis="x", numticks=4)
    axes.legend(fontsize="x-small")


def picture(
    axes: Any, image: np.ndarray, title: str, low: float, high: float, colours: str = "gray"
) -> Any:
    axes.set_title(title, fontsize="small")
    axes.set_axis_off()
    return axes.imshow(image, vmin=low, vmax=high, cmap=colours)
