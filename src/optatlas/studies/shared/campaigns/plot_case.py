"""Draw a case's figures."""

import itertools
from typing import Any

import numpy as np
import pandas as pd

from optatlas.bayesopt.targets import Target
from optatlas.pipeline.step import Step
from optatlas.report.panels import panels
from optatlas.report.theme import INK, MUTED, Gallery
from optatlas.studies.shared.campaigns.artefacts import ranked, share
from optatlas.studies.shared.campaigns.plans import Plan, explained, read_plans, results

SHOWN_FACTORS, PAIRED_TARGETS, LABEL_LENGTH, NUMBERED_ROWS = 6, 4, 26, 12


def main(step: Step) -> None:
    gallery, plans = Gallery(step.public, step.labels), read_plans(step)
    method, plan = next(iter(plans.items()))
    if not plan["best"]:
        design(gallery, plan)
        return
    colour = gallery.colour(method)
    if len(plan["targets"]) > 1:
        front(gallery, plan, colour)
    progress(gallery, plans if plan["searched"] else {method: plan})
    if plan["models"]:
        left_out(gallery, plan, colour)
    for i, name in enumerate(plan["targets"].names):
        if name in plan["models"]:
            effects(gallery, f"effects_{i + 1}" if i else "effects", name, plan, colour)


def short(label: object) -> str:
    text, half = str(label) or "(blank)", LABEL_LENGTH // 2
    return text if len(text) <= LABEL_LENGTH else f"{text[:half]}…{text[1 - half :]}"


def bars(target: Target, mean: Any, reach: Any) -> np.ndarray:
    """Error bars that stop at the target's bounds."""
    return np.abs(np.clip([np.subtract(mean, reach), np.add(mean, reach)], *target.bounds) - mean)


def mark_wishes(line: Any, target: Target) -> None:
    for value in filter(np.isfinite, (target.at_least, target.at_most)):
        line(value, color=INK, linestyle="--", linewidth=0.9, label="requirement")
    if target.goal == "near":
        line(target.near, color=INK, linestyle=":", linewidth=0.9, label="wanted value")


def design(gallery: Gallery, plan: Plan) -> None:
    rows = pd.DataFrame(plan["next"], columns=list(plan["headers"])).iloc[:, :SHOWN_FACTORS]
    caption = "The starting design: each suggested row's settings."
    with panels(gallery, "design", caption, rows.shape[1], 3) as grid:
        for axes, (name, values) in zip(grid, rows.items(), strict=True):
            shown = values if pd.api.types.is_numeric_dtype(values) else values.map(short)
            axes.scatter(np.arange(1, len(rows) + 1), shown, color=INK)
            axes.set(title=short(name), xlabel="row of next.csv")
            axes.locator_params(axis="x", integer=True)


def front(gallery: Gallery, plan: Plan, colour: str) -> None:
    caption = (
        "Each pair of targets. A run is on the front if it meets the requirements and no other "
        "beats it all round. Suggestions are numbered as in next.csv, at their mean ± 1 sd."
    )
    targets, models, runs = plan["targets"], plan["models"], results(plan)
    best = np.array([own for _, own in plan["front"]]).reshape(-1, len(targets))
    shown = sorted(range(len(targets)), key=lambda i: i not in targets.goals)[:PAIRED_TARGETS]
    pairs = [list(pair) for pair in itertools.combinations(shown, 2)]
    with panels(gallery, "front", caption, len(pairs), 3) as grid:
        for axes, pair in zip(grid, pairs, strict=True):
            x, y = (targets[i] for i in pair)
            axes.scatter(*runs[:, pair].T, s=16, color=MUTED, alpha=0.6, linewidths=0, label="runs")
            axes.scatter(*best[:, pair].T, s=34, color=INK, linewidths=0, zorder=3, label="front")
            if plan["next"] and x.name in models and y.name in models:
                (mx, sx), (my, sy) = (models[own.name]["predictions"] for own in (x, y))
                reach = bars(y, my, sy), bars(x, mx, sx)
                axes.errorbar(
                    mx, my, *reach, fmt="D", color=colour, elinewidth=0.7, label="suggested"
                )
                for i, at in enumerate(list(zip(mx, my, strict=True))[:NUMBERED_ROWS], 1):
                    axes.annotate(str(i), at, (5, 5), textcoords="offset points", color=colour)
            mark_wishes(axes.axvline, x)
            mark_wishes(axes.axhline, y)
            axes.set(xlabel=f"{short(x.name)}: {x}", ylabel=f"{short(y.name)}: {y}")


def progress(gallery: Gallery, plans: dict[str, Plan]) -> None:
    caption = "Results in order, the best so far, and the suggestions' predictions (mean ± 2 sd)."
    method, plan = next(iter(plans.items()))
    with panels(gallery, "progress", caption, len(plan["targets"]), 3) as grid:
        for i, (axes, target) in enumerate(zip(grid, plan["targets"], strict=True)):
            for name, own in plans.items():
                values = results(own)[:, i]
                colour = gallery.colour(name) if own["searched"] else MUTED
                runs = np.arange(1, len(values) + 1)
                axes.scatter(runs, values, s=12, color=colour, alpha=0.6, linewidths=0)
                if target.goal in ("max", "min"):
                    best = target.sign * np.fmax.accumulate(target.sign * values)
                    label = gallery.label(name) if own["searched"] else "best so far"
                    axes.step(runs, best, where="post", color=colour, label=label)
            if target.name in plan["models"] and plan["next"]:
                mean, sd = np.array(plan["models"][target.name]["predictions"])
                at, reach = len(plan["runs"]) + 1 + np.arange(len(mean)), bars(target, mean, 2 * sd)
                axes.errorbar(
                    at, mean, reach, fmt="D", color=gallery.colour(method), label="suggested"
                )
            mark_wishes(axes.axhline, target)
            axes.set(title="Progress", xlabel="run", ylabel=short(target.name))
            axes.locator_params(axis="x", integer=True)


def left_out(gallery: Gallery, plan: Plan, colour: str) -> None:
    caption = (
        "Each run predicted from the others (mean ± 2 sd). The kernel's parameters were fitted "
        "to all runs, which flatters a short sheet."
    )
    targets = plan["targets"]
    with panels(gallery, "left_out", caption, len(plan["models"]), 3) as grid:
        for axes, (name, model) in zip(grid, plan["models"].items(), strict=True):
            readings, (mean, sd) = model["readings"], np.array(model["left_out"])
            reach = bars(targets[targets.index(name)], mean, 2 * sd)
            axes.errorbar(
                readings, mean, reach, fmt="none", color=colour, alpha=0.25, linewidth=0.8
            )
            axes.scatter(readings, mean, color=colour, s=16)
            axes.axline((readings[0], readings[0]), slope=1, color=MUTED, linestyle="--")
            axes.set_title(f"Leave one out: R² = {explained(model):.2f}")
            axes.set(xlabel=f"measured {short(name)}", ylabel=f"predicted {short(name)}")


def effects(gallery: Gallery, figure: str, target: str, plan: Plan, colour: str) -> None:
    caption = (
        f"The effect of each level on {target}, averaged over the other factors. Titles give each "
        "factor's share of these effects. All intervals are 90%."
    )
    shown = ranked(plan["models"][target])[:SHOWN_FACTORS]
    reach = 1.05 * max(abs(end) for own in shown for end in own["low"] + own["high"]) or 1.0
    label = f"change in {short(target)}"
    with panels(gallery, figure, caption, len(shown), 3) as grid:
        for axes, effect in zip(grid, shown, strict=True):
            levels, changes, low, high = (effect[k] for k in ("levels", "changes", "low", "high"))
            if effect["numeric"] and len(levels) > 1:
                axes.fill_between(levels, low, high, color=colour, alpha=0.18, linewidth=0)
                axes.plot(levels, changes, marker="o", markersize=4, color=colour)
                axes.axhline(0, color=MUTED, linewidth=0.8)
                axes.set(xlabel=short(effect["factor"]), ylabel=label, ylim=(-reach, reach))
                axes.set_xscale("log" if effect["log"] else "linear")
            else:
                at = range(len(levels))
                axes.axvline(0, color=MUTED, linewidth=0.8)
                axes.hlines(at, low, high, color=colour, alpha=0.5, linewidth=2.5)
                axes.scatter(changes, at, color=colour, s=min(30, 500 / len(levels)), zorder=3)
                axes.set_yticks(at, map(short, levels), size=min(9, 170 / len(levels)))
                axes.set(xlabel=label, xlim=(-reach, reach), ylim=(len(levels) - 0.5, -0.5))
            axes.set_title(f"{short(effect['factor'])}: {share(effect)}")
