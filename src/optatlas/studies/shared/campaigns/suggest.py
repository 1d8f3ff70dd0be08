"""One method's next experiments, from the user's sheet or after searching their objective."""

import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from optatlas.bayesopt.campaign import Campaign, SpaceUsedUp
from optatlas.bayesopt.effects import factor_effects
from optatlas.bayesopt.factors import describe
from optatlas.bayesopt.loop import optimize
from optatlas.bayesopt.optimizer import Optimizer
from optatlas.bayesopt.sheets import Sheet
from optatlas.bayesopt.space import Goal, Row
from optatlas.bayesopt.targets import Target, Targets
from optatlas.bayesopt.task import SearchMethod, Task
from optatlas.core.errors import InputError
from optatlas.core.files import write_json
from optatlas.formats.account import unless_told
from optatlas.formats.workbook_cells import is_workbook
from optatlas.pipeline.step import Step
from optatlas.studies.shared.campaigns.keys import Experiments
from optatlas.studies.shared.campaigns.objectives import load_objective
from optatlas.studies.shared.campaigns.reading import assumptions, read_input

SHEET_BATCH = 5


def suggest(step: Step, method: SearchMethod) -> None:
    case = step.setting("case", Experiments)
    with unless_told(bool(step.optional("quiet", bool))):
        sheet, objective = read_input(case)
    goal: Goal = sheet.goal or ("max" if case.is_sheet else "min")
    wishes, warnings = sheet.wishes(goal), assumptions(case, sheet)
    targets, space = Targets(wishes), sheet.space
    if not isinstance(case.input, Path):
        objective = load_objective(case.input, space.names, targets)
    replicates = False if case.replicates == "auto" and not case.is_sheet else case.replicates
    campaign = method(
        Task(space, goal, case.seed, case.initial, targets=wishes, replicates=replicates)
    )
    if not targets.plain and list(campaign.targets) != list(targets):
        raise InputError("the method must pass targets=task.targets to its Campaign or Optimizer")
    batch = case.batch or (SHEET_BATCH if case.is_sheet else 1)
    if objective:
        trials = optimize(objective, campaign, case.evaluations, batch=batch)
        sheet = replace(sheet, runs=list(zip(trials.rows, trials.values.tolist(), strict=True)))
        if not len(campaign.results):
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
        "workbook": isinstance(case.input, Path) and is_workbook(case.input),
        "wishes": [(target.name, target.stated()) for target in targets],
        "columns": sheet.columns,
        "headers": sheet.headers,
        "factors": [
            [factor.name, describe(factor) + ", with descriptors" * (i in space.graphs)]
            for i, factor in enumerate(space.factors)
        ],
        "constraints": [[own.name, own.text] for own in space.constraints],
        "runs": [(row, targets.values(result)) for row, result in sheet.runs],
        "pending": len(sheet.pending),
        "next": rows,
        "repeats": [
            i for i, own in enumerate(space.encode(rows)) if (campaign.points == own).all(1).any()
        ],
        "front": [(row, list(own.values())) for row, own in campaign.front()],
        "warnings": warnings,
    }
    write_json(step / "plan.json", content | insight(campaign, sheet, wishes, rows))


def insight(
    campaign: Campaign, sheet: Sheet, wishes: dict[str, Any], rows: list[Row]
) -> dict[str, Any]:
    """What the models say. A method that has none borrows the heat kernel's."""
    if own := isinstance(campaign, Optimizer):
        optimizer, campaign.targets = campaign, Targets(wishes)  # with names and bounds
    else:
        sheet.tell(optimizer := Optimizer(sheet.space, targets=wishes))
    designed = max(optimizer.initial - len(sheet.runs) - len(sheet.pending), 0)
    modelled = [target for target in optimizer.targets if target.name in optimizer.modelled]
    return {
        "best": asdict(optimizer.best()) if len(optimizer.results) else None,
        "designed": min(designed, len(rows)) * own if modelled else len(rows),
        "models": {target.name: learnt(optimizer, target, rows) for target in modelled},
    }


def learnt(optimizer: Optimizer, target: Target, rows: list[Row]) -> dict[str, Any]:
    model, space = optimizer.model(target.name), optimizer.space
    mean, sd = model.predict(space.scaled(space.encode(rows)))
    left_out, doubt = model.leave_one_out()
    readings = optimizer.results[:, optimizer.targets.index(target.name)]
    return {
        "predictions": optimizer.predict(rows, target.name),
        # The requirement is on what will be measured, so the noise counts.
        "chances": target.chance(target.sign * mean, np.hypot(sd, model.noise_sd)),
        "readings": [value for value in readings.tolist() if not math.isnan(value)],
        "left_out": [(target.sign * left_out).clip(*target.bounds), doubt],
        "noise_sd": model.noise_sd,
        "effects": [asdict(effect) for effect in factor_effects(optimizer, target.name)],
    }
