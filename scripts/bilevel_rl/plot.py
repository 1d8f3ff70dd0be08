"""Draw the figures of a benchmark or a case."""

import numpy as np
import pandas as pd
import seaborn as sns

from optatlas.pipeline.step import Finished, Step
from optatlas.report.panels import bands, panels, quantiles
from optatlas.report.theme import INK, MUTED, Gallery
from optatlas.studies.bilevel_rl import charts
from optatlas.studies.bilevel_rl.names import LABELS, RANDOM

MOST_PROBLEMS = 2


def main(step: Step) -> None:
    gallery, curves = Gallery(step.public, step.labels | LABELS), step.curves()
    if step.inputs("theory"):
        charts.rates(gallery, curves)
        charts.regulator_figure(gallery, curves)
        charts.returns(gallery, step.metrics())
    for job in (*step.inputs("fit"), *step.inputs("deliver")):
        outcome(gallery, job)
    if len(training := curves[curves["metric"] == "reward"]):
        learning(gallery, training)
    saved = [job / "pictures/pendulum.safetensors" for job in step.inputs("race")]
    if path := next((path for path in saved if path.exists()), None):
        charts.pendulum_reward(gallery, path)


def learning(gallery: Gallery, curves: pd.DataFrame) -> None:
    problems = curves["problem"].unique()[:MOST_PROBLEMS]
    caption = (
        "The environment's own reward during training, with exploration noise, against environment "
        "steps and labels. With several seeds, the median and quartiles."
    )
    with panels(gallery, "learning", caption, 2 * len(problems)) as grid:
        for problem, left, right in zip(problems, grid[::2], grid[1::2], strict=True):
            rows = curves[curves["problem"] == problem]
            steps = rows[rows["x_name"] == "steps"]
            bands(gallery, left, quantiles(steps.assign(x=steps["x"] / 1000), 0.25, 0.75))
            labels = rows[(rows["x_name"] == "labels") & (rows["x"] > 0)]
            labels = labels.drop_duplicates(["method", "seed", "x"], keep="last")
            if len(labels):
                bands(gallery, right, quantiles(labels, 0.25, 0.75))
            left.set(
                title=problem, xlabel="environment steps (thousands)", ylabel="reward per step"
            )
            right.set(title=problem, xlabel="labels", ylabel="reward per step")


def outcome(gallery: Gallery, job: Finished) -> None:
    if (job / "pictures/pairs.npy").exists():
        logits, labels = np.load(job / "pictures/pairs.npy")
        names = {0: "a is better", 0.5: "tie", 1: "b is better"}
        table = pd.DataFrame({"logit": logits, "label": [names[label] for label in labels]})
        caption = "The labelled pairs, by how much the delivered reward prefers segment b to a."
        with gallery.figure("pairs", caption) as (axes,):
            order = [name for name in names.values() if name in set(table["label"])]
            sns.boxplot(table, x="logit", y="label", order=order, color=MUTED, fill=False, ax=axes)
            axes.axvline(0, color=INK, linewidth=1)
            axes.set(xlabel="log-odds that b is better", ylabel="label")
    if (job / "pictures/returns.npz").exists():
        saved, (learned, own) = (
            np.load(job / "pictures/returns.npz"),
            np.load(job / "pictures/rewards.npy"),
        )
        table = pd.DataFrame(saved["values"].T, columns=saved["names"]).melt(var_name="method")
        table["method"] = table["method"].replace(RANDOM, "Random actions")
        caption = (
            "The environment's own return in each test episode, and the learned reward against its "
            "own at their steps. Preferences fix neither a reward's offset nor, if they never err, "
            "its scale."
        )
        with panels(gallery, "returns", caption, 2) as (left, right):
            sns.stripplot(**gallery.by_method(table), x="value", y="method", alpha=0.6, ax=left)
            left.set(xlabel="return", ylabel="")
            left.locator_params("x", nbins=5)
            sns.scatterplot(x=own, y=learned, s=8, alpha=0.4, color=MUTED, linewidth=0, ax=right)
            right.set(xlabel="the environment's reward", ylabel="learned reward")
