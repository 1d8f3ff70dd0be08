"""The files of a case: the next experiments, the best runs so far and the factors' effects."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from optatlas.bayesopt.columns import predicted_columns
from optatlas.formats.tables import write_table
from optatlas.report.findings import Listing
from optatlas.report.wording import number
from optatlas.studies.shared.campaigns.plans import Model, Plan, best_run

_EFFECTS = ("factor", "relevance", "level", "effect", "low", "high")
_SHOWN_ROWS = 50


def cells(plan: Plan, row: dict[str, object], results: Sequence[object] = ()) -> list[object]:
    """A row in the sheet's own columns."""
    named = {plan["headers"][name]: value for name, value in row.items()}
    named |= dict(zip(plan["targets"].names, results, strict=False))
    return [named.get(column) for column in plan["columns"]]


def _shown(values: Iterable[float | None]) -> list[str]:
    return ["" if v is None or math.isnan(v) else number(v) for v in values]


def write_next(folder: Path, plan: Plan) -> Listing:
    targets, models = plan["targets"], plan["models"]
    unknown = {"predictions": np.full((2, len(plan["next"])), np.nan), "chances": np.nan}
    columns = [own for name in targets.names for own in models.get(name, unknown)["predictions"]]
    if targets.plain:
        bound = columns[0] + 2 * targets[0].sign * np.array(columns[1])
        columns.append(bound.clip(*targets[0].bounds))
    elif required := [models.get(t.name, unknown)["chances"] for t in targets if t.required]:
        columns.append(math.prod(required, start=np.ones(len(plan["next"]))).round(3))
    guesses = [[float(f"{v:.7g}") for v in own] for own in zip(*columns, strict=True)]
    names, pairs = predicted_columns(targets), list(zip(plan["next"], guesses, strict=True))
    header, rows = [*plan["columns"], *names], [cells(plan, row) + own for row, own in pairs]
    write_table(folder / "next.csv", header, rows)
    if plan["workbook"]:
        write_workbook(folder / "next.xlsx", header, rows)
    shown = [[*map(str, row.values()), *_shown(own)] for row, own in pairs]
    return Listing("Next experiments", [*plan["headers"].values(), *names], shown)


def write_workbook(path: Path, header: list[str], rows: list[list[Any]]) -> None:
    """Numbers stay numbers, and text stays text even where it looks like a formula."""
    from openpyxl import Workbook  # slow to import
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font

    book = Workbook()
    sheet = book.active
    sheet.title, sheet.freeze_panes = "next", "A2"
    for j, column in enumerate(zip(header, *rows, strict=True), 1):
        for i, value in enumerate(column, 1):
            if isinstance(value, str) and value:
                sheet.cell(i, j, ILLEGAL_CHARACTERS_RE.sub("", value)).data_type = "s"
            elif isinstance(value, int | float) and not math.isnan(value):
                sheet.cell(i, j, value)
        top, longest = sheet.cell(1, j), max(len(str(value)) for value in column)
        top.font, sheet.column_dimensions[top.column_letter].width = (
            Font(b=True),
            min(longest + 3, 50),
        )
    book.save(path)


def write_runs(folder: Path, plan: Plan) -> None:
    """What a search tried, as a sheet."""
    runs = ((row, ["failed" if v is None else v for v in own]) for row, own in plan["runs"])
    write_table(folder / "runs.csv", plan["columns"], (cells(plan, *run) for run in runs))


def write_best(folder: Path, plan: Plan) -> Listing:
    best, names = plan["best"], plan["targets"].names
    top, readings = plan["runs"][best_run(plan)]
    rows: list[list[Any]] = [
        ["recommended", *best["row"].values(), best["reading"], best["mean"], best["sd"]]
    ]
    rows.append(["best reading", *top.values(), readings[0], None, None])
    header = ["choice", *plan["headers"].values(), names[0], "predicted_mean", "predicted_sd"]
    write_table(folder / "best.csv", header, rows)
    return Listing("Best so far", header, [[*map(str, r[:-3]), *_shown(r[-3:])] for r in rows])


def write_front(folder: Path, plan: Plan) -> Listing:
    header = [*plan["headers"].values(), *plan["targets"].names]
    write_table(folder / "front.csv", header, ([*r.values(), *own] for r, own in plan["front"]))
    shown = [[*map(str, row.values()), *_shown(own)] for row, own in plan["front"][:_SHOWN_ROWS]]
    return Listing("The front: the best trade-offs so far", header, shown)


def ranked(model: Model) -> list[dict[str, Any]]:
    """A target's effects, the most relevant factor first."""
    return sorted(model["effects"], key=lambda effect: -effect["relevance"])


def share(effect: dict[str, Any]) -> str:
    mean, low, high = (effect[f"relevance{end}"] for end in ("", "_low", "_high"))
    return f"{mean:.0%} ({low:.0%} to {high:.0%})"


def write_effects(folder: Path, plan: Plan) -> Listing:
    effects = [(name, own) for name, model in plan["models"].items() for own in ranked(model)]
    rows = [
        [own["factor"], own["relevance"], *level, own["relevance_low"], own["relevance_high"], name]
        for name, own in effects
        for level in zip(own["levels"], own["changes"], own["low"], own["high"], strict=True)
    ]
    write_table(
        folder / "effects.csv", [*_EFFECTS, "relevance_low", "relevance_high", "target"], rows
    )
    shown = [[name, own["factor"], share(own)] for name, own in effects]
    return Listing(
        "Relevance", ["target", "factor", "share of the main effects (90% interval)"], shown
    )
