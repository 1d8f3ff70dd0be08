"""Draw the figures of a benchmark or a case."""

import numpy as np
import pandas as pd
import seaborn as sns

from optatlas.extent.settings import SHAPE_MODELS
from optatlas.pipeline.step import Step
from optatlas.report.panels import panels
from optatlas.report.theme import Gallery
from optatlas.studies.extent.charts import exact_shapes, kernel, predicted_shapes

FLOOR = 1e-4
AXES = (("size", "kernel size k"), ("points", "points n"))


def main(step: Step) -> None:
    gallery = Gallery(step.public, step.labels | SHAPE_MODELS)
    for job in step.inputs("deliver"):
        picture = np.load(job / "picture.npz")
        exact_shapes(gallery, picture)
        kernel(gallery, {str(picture["method"]): picture}, picture["names"])
    if not (jobs := step.inputs("evaluate")):
        return
    seed, metrics = jobs[0].seeds[0], step.metrics()
    first = [job for job in jobs if job.problem == jobs[0].problem and seed in job.seeds]
    kernel(gallery, {j.method: np.load(j / f"pictures/{seed}.npz") for j in first[:3]}, ["x", "y"])
    errors(gallery, step.curves(), metrics)
    if len(transfer := metrics[metrics["problem"] == "transfer"]):
        families(gallery, transfer)
    for job in step.inputs("shapes")[:1]:
        kinds = job.spec.settings["shapes"]["kinds"]
        predicted_shapes(gallery, {kind: np.load(job / f"pictures/{kind}.npz") for kind in kinds})


def errors(gallery: Gallery, curves: pd.DataFrame, metrics: pd.DataFrame) -> None:
    caption = (
        "Width error against the kernel's size, the cloud's size and the time for one cloud, with "
        f"two standard errors. A network has one size. No error is drawn below {FLOOR}."
    )
    problems = curves["problem"].unique()
    with panels(gallery, "errors", caption, 3 * len(problems), 3) as grid:
        for i, problem in enumerate(problems):
            row = grid[3 * i : 3 * i + 3]
            for axes, (x_name, label) in zip(row, AXES, strict=False):
                rows = curves[(curves["problem"] == problem) & (curves["x_name"] == x_name)]
                rows = gallery.by_method(rows.assign(value=rows["value"].clip(lower=FLOOR)))
                style = {"errorbar": ("se", 2), "marker": "o", "err_style": "bars"}
                sns.lineplot(**rows, x="x", y="value", ax=axes, **style)
                axes.set(xlabel=label)
            own = metrics[metrics["problem"] == problem]
            table = own.pivot_table("value", ["method", "seed"], "metric").reset_index()
            table["error"] = table["error_usual"].clip(lower=FLOOR)
            sns.scatterplot(
                **gallery.by_method(table), x="time", y="error", ax=row[2], legend=False
            )
            row[2].set(xlabel="milliseconds")
            for axes in row:
                axes.set(title=problem, ylabel="width error", xscale="log", yscale="log")


def families(gallery: Gallery, rows: pd.DataFrame) -> None:
    caption = "The published network's width error on whitened clouds, trained on one family."
    with gallery.figure("families", caption, size=(7.0, 3.4)) as (axes,):
        table = rows.pivot_table("value", "method", "metric", sort=False)
        sns.heatmap(table, annot=True, fmt=".3f", ax=axes, cbar_kws={"label": "width error"})
        axes.set(xlabel="tested on", ylabel="trained on")
        axes.tick_params(axis="y", rotation=0)
