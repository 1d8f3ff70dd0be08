"""Write the next experiments, the best run so far and the factors' effects."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from optatlas.core.intervals import exact
from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Step
from optatlas.report.findings import Findings, Headline, Listing, compare
from optatlas.report.wording import number
from optatlas.studies.shared.campaigns.plans import (
    Plan,
    best_run,
    explained,
    lead,
    read_plans,
    results,
)

log = logging.getLogger("optatlas.experiments")
WEAK_FIT = 0.1


def deliver(step: Step, remarks: Sequence[str] = ()) -> None:
    plans = read_plans(step)
    (method, plan), *others = plans.items()
    for name, own in plans.items():
        step.measure("runs", len(own["runs"]), problem=own["target"], method=name)
        if own["model"]:
            step.measure("leave_one_out_r2", explained(own), problem=own["target"], method=name)
            step.measure("noise_sd", own["model"]["noise_sd"], problem=own["target"], method=name)
    warnings, notes = list(plan["warnings"]), list(remarks)
    if plan["designed"]:
        notes.append(
            f"{plan['designed']} of the rows are a starting design, spread over the space."
        )
    elif plan["model"] and explained(plan) < WEAK_FIT:
        warnings.append(
            "The model does not yet predict runs that it has not seen; trust it little."
        )
    if not plan["model"] and np.isfinite(results(plan)).sum() > 1:
        warnings.append("Every result is the same, so the suggestions only spread out.")
    for warning in warnings:
        log.warning("%s", warning)

    tables = [write_next(step.public, plan), *write_what_is_known(step.public, plan)]
    tables.append(Listing("The space", ["factor", "values"], plan["factors"]))
    baseline = min(dict(others), key=lambda name: lead(plan, plans[name]).value, default=None)
    failed = int(np.isnan(results(plan)).sum())
    sentence = (
        f"{step.labels[method]} suggests {len(plan['next'])} rows from "
        f"{len(plan['runs']) - failed} results, {failed} failed and {plan['pending']} pending runs."
    )
    if baseline and plan["searched"]:
        found, other = (number(results(p)[best_run(p)]) for p in (plan, plans[baseline]))
        sentence += f" Its search reached {found}; {step.labels[baseline]} reached {other}."
    elif plan["model"]:
        sentence += f" It predicts left-out runs with R² = {explained(plan):.2f}"
        rival = f"; {step.labels[baseline]}, {explained(plans[baseline]):.2f}" if baseline else ""
        sentence += rival + "."
    headline = Headline("Rows to try", exact(len(plan["next"])))
    if plan["searched"]:
        headline = Headline(f"Best {plan['target']} found", exact(results(plan)[best_run(plan)]))
    elif plan["best"]:
        headline = Headline(
            f"{plan['target']} of the recommended run", exact(plan["best"]["reading"])
        )
    outcome = compare(lead(plan, plans[baseline]), 0) if baseline else "not compared"
    Findings(
        headline, method, baseline, outcome, sentence, notes=notes, warnings=warnings, tables=tables
    ).save(step.public)


def cells(plan: Plan, row: dict[str, object], result: object = None) -> list[object]:
    """A row in the sheet's own columns."""
    named = {plan["headers"][name]: value for name, value in row.items()}
    return [(named | {plan["target"]: result}).get(column) for column in plan["columns"]]


def write_next(folder: Path, plan: Plan) -> Listing:
    sign, bound = (1, "upper_bound") if plan["goal"] == "max" else (-1, "lower_bound")
    unknown = [[math.nan] * len(plan["next"])] * 2
    mean, sd = np.array(plan["model"]["predictions"] if plan["model"] else unknown)
    guesses = [
        [float(f"{v:.7g}") for v in row] for row in zip(mean, sd, mean + 2 * sign * sd, strict=True)
    ]
    names, pairs = (
        ["predicted_mean", "predicted_sd", bound],
        list(zip(plan["next"], guesses, strict=True)),
    )
    write_table(
        folder / "next.csv", [*plan["columns"], *names], (cells(plan, r) + g for r, g in pairs)
    )
    shown = [
        [*map(str, r.values()), *(number(v) if plan["model"] else "" for v in g)] for r, g in pairs
    ]
    return Listing("Next experiments", [*plan["headers"].values(), *names], shown)


def write_what_is_known(folder: Path, plan: Plan) -> list[Listing]:
    tables, target, best = [], plan["target"], plan["best"]
    if plan["searched"]:
        runs = (cells(plan, row, "failed" if v is None else v) for row, v in plan["runs"])
        write_table(folder / "runs.csv", plan["columns"], runs)
    if best:
        top, reading = plan["runs"][best_run(plan)]
        rows = [["recommended", *best["row"].values(), best["reading"], best["mean"], best["sd"]]]
        rows.append(["best reading", *top.values(), reading, None, None])
        names = ["choice", *plan["headers"].values(), target, "predicted_mean", "predicted_sd"]
        write_table(folder / "best.csv", names, rows)
        shown = [
            [*map(str, r[:-3]), *("" if v is None else number(v) for v in r[-3:])] for r in rows
        ]
        tables.append(Listing("Best so far", names, shown))
    if plan["model"]:
        effects = sorted(plan["model"]["effects"], key=lambda effect: -effect["relevance"])
        levels = [
            (e, *pair) for e in effects for pair in zip(e["levels"], e["changes"], strict=True)
        ]
        rows = [[e["factor"], e["relevance"], level, change] for e, level, change in levels]
        write_table(folder / "effects.csv", ["factor", "relevance", "level", "effect"], rows)
        shown = [[effect["factor"], f"{effect['relevance']:.0%}"] for effect in effects]
        tables.append(Listing("Relevance", ["factor", "share of the main effects"], shown))
    return tables
