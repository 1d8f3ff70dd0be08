"""Draw the figures of a benchmark or a case."""

from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.patches import Patch

from optatlas.core.files import read_json
from optatlas.pipeline.step import Step
from optatlas.report.panels import panels
from optatlas.report.theme import INK, MUTED, Gallery
from optatlas.studies.mecefo.throughput import FREQUENT, PAPER_DROP, PAPER_PROBLEM

STATES = {"healthy": "#c9d6e0", "dead": INK, "doing more": "#d55e00", "idle": "#f2e3b3"}
AFTER = {"failure": "dead", "takeover": "doing more", "idle": "idle"}


def main(step: Step) -> None:
    gallery, metrics, curves = Gallery(step.public, step.labels), step.metrics(), step.curves()
    if len(lost := curves[curves["metric"] == "drop"]):
        micro_batches(gallery, lost)
    first = step.inputs("train")[0]
    problem, run = list(read_json(first / "runs.json")["runs"].items())[-1]
    caption = (
        f"Left: the ranks of {gallery.label(first.method)} ({problem}). Middle: progress on this "
        "machine. Right: validation loss, shaded where a rank is dead."
    )
    work = "tokens" if step.inputs("corpus") else "batches"
    with panels(gallery, "ranks", caption, 3, 3) as (left, middle, right):
        timeline(left, run)
        for axes, metric in ((middle, work), (right, "validation_loss")):
            rows = curves[(curves["problem"] == problem) & (curves["metric"] == metric)]
            if len(rows):
                sns.lineplot(**gallery.by_method(rows), x="x", y="value", ax=axes)
        middle.set(xlabel="wall time (s)", ylabel=f"{work} trained on")
        right.set(xlabel="step", ylabel="nats a token" if work == "tokens" else "loss")
        end = right.get_xlim()[1]
        for rank in range(run["ranks"]):
            for start, stop, state in spans(run, rank, "step", end):
                if state == "dead":
                    right.axvspan(start, stop, color=MUTED, alpha=0.12, linewidth=0)
    if step.inputs("parts"):
        costs(gallery, metrics, curves)


def micro_batches(gallery: Gallery, lost: pd.DataFrame) -> None:
    parts = {FREQUENT: lost[lost["problem"] == FREQUENT]}
    if len(real := lost[lost["problem"] != FREQUENT]):
        parts["real ranks beside the model"] = real
    caption = (
        "Lost throughput against the micro-batches in a step. The dotted line is the paper's "
        f"{PAPER_DROP}%. The time of real ranks is their passes' CPU time, put in pipeline order."
    )
    with panels(gallery, "throughput", caption, len(parts)) as grid:
        for axes, (title, rows) in zip(grid, parts.items(), strict=True):
            style = None if title == FREQUENT else "problem"
            given = gallery.by_method(rows)
            sns.lineplot(**given, x="x", y="value", style=style, marker="o", ax=axes)
            for line in axes.lines:  # seaborn lists the two columns' names as entries
                line.set_label("_" if line.get_label() in ("method", style) else line.get_label())
            axes.set_xscale("log", base=2)
            axes.set(title=title, xlabel="micro-batches a replica", ylabel="throughput lost (%)")
        grid[0].axhline(PAPER_DROP, color=INK, linestyle=":")


def spans(run: dict[str, Any], rank: int, clock: str, end: float) -> list[tuple[float, float, str]]:
    own = [e for e in run["events"] if e["rank"] == rank or e["event"] == "restart"]
    times = [0, *(event[clock] for event in own), end]
    states = ["healthy", *(AFTER.get(event["event"], "healthy") for event in own)]
    return list(zip(times, times[1:], states, strict=False))


def timeline(axes: Any, run: dict[str, Any]) -> None:
    for rank in range(run["ranks"]):
        for start, stop, state in spans(run, rank, "time_s", run["seconds"]):
            axes.barh(rank, stop - start, left=start, color=STATES[state], linewidth=0)
    axes.set(
        xlabel="wall time (s)", ylabel="rank", yticks=range(0, run["ranks"], 1 + run["ranks"] // 17)
    )
    axes.grid(False)
    keys = [Patch(color=colour, label=state) for state, colour in STATES.items()]
    key = axes.legend(handles=keys, ncols=4, loc="lower left", bbox_to_anchor=(0, 1), fontsize=7)
    axes.add_artist(key).set_clip_on(False)
    axes.legend_ = None  # or the figure's one legend would replace it


def costs(gallery: Gallery, metrics: pd.DataFrame, curves: pd.DataFrame) -> None:
    errors = curves[(curves["metric"] == "gradient_error") & (curves["method"] == "mecefo")]
    caption = (
        "Left: modelled throughput lost by 4 x 8 ranks, with the paper's figure for frequent "
        "failures. Next: the widest timed block, beside an exact one."
        + (" Right: the error of MeCeFO's gradient while it is degraded." if len(errors) else "")
    )
    with gallery.figure("costs", caption, 1, 2 + bool(len(errors)), size=(5, 4.4)) as grid:
        rows = metrics[metrics["problem"] == PAPER_PROBLEM]
        if len(rows):
            rows = rows.assign(failures=rows["metric"].str[5:].str.replace("_", " "))
            sns.barplot(**gallery.by_method(rows), x="failures", y="value", ax=grid[0])
        grid[0].axhline(PAPER_DROP, color=INK, linestyle="--", label=f"paper, {PAPER_DROP}%")
        grid[0].set(ylabel="throughput lost (%)")
        rows = metrics[metrics["metric"].isin(["time_share", "activation_share"])]
        rows = rows[rows["problem"] == rows["problem"].iloc[-1]]
        rows = rows.replace({"time_share": "time", "activation_share": "stored activations"})
        sns.barplot(rows, y="method", x="value", hue="metric", palette="crest", ax=grid[1])
        grid[1].set(xlabel="share of an exact block's", ylabel="")
        if len(errors):
            sns.scatterplot(errors, x="x", y="value", hue="problem", palette="flare", ax=grid[2])
            grid[2].set(xlabel="step", ylabel="squared relative error", ylim=(0, None))
        for axes in grid:
            axes.legend(title=None, fontsize=8, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
