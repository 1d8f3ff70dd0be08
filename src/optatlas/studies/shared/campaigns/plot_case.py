"""Draw a case's figures."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns

from optatlas.pipeline.step import Step
from optatlas.report.panels import panels
from optatlas.report.theme import INK, MUTED, Gallery
from optatlas.studies.shared.campaigns.plans import Plan, explained, read_plans, results

SHOWN_FACTORS, LABEL_LENGTH = 6, 26


def main(step: Step) -> None:
    gallery, plans = Gallery(step.public, step.labels), read_plans(step)
    method, plan = next(iter(plans.items()))
    if not plan["best"]:
        design(gallery, plan)
        return
    progress(gallery, plans if plan["searched"] else {method: plan})
    if plan["model"]:
        left_out(gallery, plan, gallery.colour(method))
        effects(gallery, plan, gallery.colour(method))


def short(label: object) -> str:
    text, half = str(label), LABEL_LENGTH // 2
    return text if len(text) <= LABEL_LENGTH else f"{text[:half]}…{text[1 - half :]}"


def design(gallery: Gallery, plan: Plan) -> None:
    rows = pd.DataFrame(plan["next"], columns=list(plan["headers"])).iloc[:, :SHOWN_FACTORS]
    caption = "The starting design: each suggested row's settings."
    with panels(gallery, "design", caption, rows.shape[1], 3) as grid:
        for axes, (name, values) in zip(grid, rows.items(), strict=True):
            shown = values if pd.api.types.is_numeric_dtype(values) else values.map(short)
            axes.scatter(np.arange(1, len(rows) + 1), shown, color=INK)
            axes.set(title=short(name), xlabel="row of next.csv")
            axes.locator_params(axis="x", integer=True)


def progress(gallery: Gallery, plans: dict[str, Plan]) -> None:
    caption = "Results in order, the best so far, and the suggestions' predictions (mean ± 2 sd)."
    method, plan = next(iter(plans.items()))
    with panels(gallery, "progress", caption, 1) as (axes,):
        for name, own in plans.items():
            values, colour = results(own), gallery.colour(name) if own["searched"] else MUTED
            runs = np.arange(1, len(values) + 1)
            best = (np.fmax if own["goal"] == "max" else np.fmin).accumulate(values)
            axes.scatter(runs, values, s=12, color=colour, alpha=0.6, linewidths=0)
            label = gallery.label(name) if own["searched"] else "best so far"
            axes.step(runs, best, where="post", color=colour, label=label)
        if plan["model"] and plan["next"]:
            mean, sd = np.array(plan["model"]["predictions"])
            at = len(plan["runs"]) + 1 + np.arange(len(mean))
            axes.errorbar(
                at, mean, 2 * sd, fmt="D", color=gallery.colour(method), label="suggested"
            )
        axes.set(title="Progress", xlabel="run", ylabel=short(plan["target"]))
        axes.locator_params(axis="x", integer=True)


def left_out(gallery: Gallery, plan: Plan, colour: str) -> None:
    caption = (
        "Each run predicted from the others (mean ± 2 sd). The kernel's parameters were fitted "
        "to all runs, which flatters a short sheet."
    )
    readings, (mean, sd) = plan["model"]["readings"], np.array(plan["model"]["left_out"])
    with gallery.figure("left_out", caption) as (axes,):
        axes.errorbar(readings, mean, 2 * sd, fmt="none", color=colour, alpha=0.25, linewidth=0.8)
        sns.scatterplot(x=readings, y=mean, color=colour, s=20, ax=axes)
        axes.axline((readings[0], readings[0]), slope=1, color=MUTED, linestyle="--")
        title, target = f"Leave one out: R² = {explained(plan):.2f}", short(plan["target"])
        axes.set(title=title, xlabel=f"measured {target}", ylabel=f"predicted {target}")


def effects(gallery: Gallery, plan: Plan, colour: str) -> None:
    caption = (
        "The predicted effect of each level, averaged over the runs, most relevant factor first."
    )
    ranked = sorted(plan["model"]["effects"], key=lambda e: -e["relevance"])[:SHOWN_FACTORS]
    reach = 1.1 * max(abs(change) for e in ranked for change in e["changes"]) or 1.0
    label = f"change in {short(plan['target'])}"
    with panels(gallery, "effects", caption, len(ranked), 3) as grid:
        for axes, effect in zip(grid, ranked, strict=True):
            levels: list[Any] = effect["levels"]
            if effect["numeric"] and len(levels) > 1:
                sns.lineplot(x=levels, y=effect["changes"], marker="o", color=colour, ax=axes)
                axes.set(xlabel=short(effect["factor"]), ylabel=label, ylim=(-reach, reach))
                axes.set_xscale("log" if effect["log"] else "linear")
            else:
                axes.barh(range(len(levels)), effect["changes"], color=colour)
                axes.set_yticks(
                    range(len(levels)), map(short, levels), size=min(9, 170 / len(levels))
                )
                axes.set(xlabel=label, xlim=(-reach, reach))
                axes.invert_yaxis()
            axes.set_title(f"{short(effect['factor'])} ({effect['relevance']:.0%})")
