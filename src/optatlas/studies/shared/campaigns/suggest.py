"""One method's next experiments, from the user's sheet or after searching their objective."""

import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from optatlas.bayesopt.campaign import Campaign, SpaceUsedUp
from optatlas.bayesopt.effects import factor_effects
from optatlas.bayesopt.factors import describe
from optatlas.bayesopt.loop import optimize
from optatlas.bayesopt.optimizer import Optimizer
from optatlas.bayesopt.sheets import Sheet, read_sheet
from optatlas.bayesopt.space import Row
from optatlas.bayesopt.task import SearchMethod, Task
from optatlas.bayesopt.wcnf import read_wcnf
from optatlas.core.errors import InputError, listing
from optatlas.core.files import write_json
from optatlas.pipeline.step import Step
from optatlas.studies.shared.campaigns.keys import Experiments
from optatlas.studies.shared.campaigns.objectives import load_objective

SHEET_BATCH = 5


def suggest(step: Step, method: SearchMethod) -> None:
    case = step.setting("case", Experiments)
    sheet, objective = read_input(case)
    warnings = assumptions(case, sheet)
    goal = sheet.goal or ("max" if case.is_sheet else "min")
    campaign = method(Task(sheet.space, goal, case.seed, case.initial))
    batch = case.batch or (SHEET_BATCH if case.is_sheet else 1)
    if objective:
        trials = optimize(objective, campaign, case.evaluations, batch=batch)
        sheet = replace(sheet, runs=list(zip(trials.rows, trials.values.tolist(), strict=True)))
        if not len(campaign.gains):
            raise InputError(f"{case.input}: every run failed; it must return a finite number")
    else:
        sheet.tell(campaign)
    rows: list[Row] = []
    try:
        rows = campaign.ask(batch)
        if len(rows) < batch:
            warnings.append(f"Only {len(rows)} allowed rows were left: the space is now used up.")
    except SpaceUsedUp as error:
        warnings.append(f"There is nothing to suggest, because {error}.")
    content = {
        "searched": not case.is_sheet,
        "target": sheet.target,
        "goal": goal,
        "columns": sheet.columns,
        "headers": sheet.headers,
        "factors": [[factor.name, describe(factor)] for factor in sheet.space.factors],
        "runs": sheet.runs,
        "pending": len(sheet.pending),
        "next": rows,
        "warnings": warnings,
    }
    write_json(step / "plan.json", content | insight(campaign, sheet, rows))


def read_input(case: Experiments) -> tuple[Sheet, Any]:
    """The space and any past runs; and the objective, if there is one."""
    if isinstance(case.input, Path) and not case.is_sheet:
        instance, target = read_wcnf(case.input), case.target or "unsatisfied_weight"
        space = instance.space()
        sheet = Sheet(space, target, "min", [*space.names, target], {n: n for n in space.names})
        return sheet, lambda row: instance.cost(space.encode([row])[0])
    keys = {key: getattr(case, key) for key in ("space", "candidates", "target", "goal", "factors")}
    if isinstance(case.input, Path):
        return read_sheet(case.input, **keys), None
    sheet = read_sheet(None, **keys)
    return sheet, load_objective(case.input, sheet.space.names)


def assumptions(case: Experiments, sheet: Sheet) -> list[str]:
    """What had to be guessed."""
    said = []
    if sheet.goal is None:
        way, other = ("maximised", "min") if case.is_sheet else ("minimised", "max")
        said.append(
            f"No goal was given, so {sheet.target} is {way}; set goal={other} if that is wrong."
        )
    if case.is_sheet and not case.space and not case.candidates:
        said.append(
            f"No space was given, so suggestions vary {listing(sheet.space.names)} within what the "
            "sheet shows. Set space, candidates or factors to change that."
        )
    return said


def insight(campaign: Campaign, sheet: Sheet, rows: list[Row]) -> dict[str, Any]:
    """What the model says. A method that has none borrows the heat kernel's."""
    own = isinstance(campaign, Optimizer)
    optimizer = (
        campaign if isinstance(campaign, Optimizer) else Optimizer(sheet.space, campaign.goal)
    )
    if not own:
        sheet.tell(optimizer)
    found: dict[str, Any] = {"best": asdict(optimizer.best()) if len(optimizer.gains) else None}
    designed = max(optimizer.initial - len(sheet.runs) - len(sheet.pending), 0)
    if not optimizer.has_model:
        return found | {"model": None, "designed": len(rows)}
    mean, sd = optimizer.model().leave_one_out()
    return found | {
        "designed": min(designed, len(rows)) if own else 0,
        "model": {
            "predictions": optimizer.predict(rows),
            "readings": [value for _, value in sheet.runs if not math.isnan(value)],
            "left_out": [optimizer.sign * mean, sd],
            "noise_sd": optimizer.model().noise_sd,
            "effects": [asdict(effect) for effect in factor_effects(optimizer)],
        },
    }
