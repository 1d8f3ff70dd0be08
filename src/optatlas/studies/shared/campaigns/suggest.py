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
from optatlas.bayesopt.sheets import Sheet
from optatlas.bayesopt.space import Row
from optatlas.bayesopt.task import SearchMethod, Task
from optatlas.core.errors import InputError
from optatlas.core.files import write_json
from optatlas.formats.account import unless_told
from optatlas.pipeline.step import Step
from optatlas.studies.shared.campaigns.keys import Experiments
from optatlas.studies.shared.campaigns.objectives import load_objective
from optatlas.studies.shared.campaigns.reading import assumptions, read_input

SHEET_BATCH = 5


def suggest(step: Step, method: SearchMethod) -> None:
    case = step.setting("case", Experiments)
    with unless_told(bool(step.optional("quiet", bool))):
        sheet, objective = read_input(case)
    if not isinstance(case.input, Path):
        objective = load_objective(case.input, sheet.space.names)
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
