"""Run one method on the user's assignment problem."""

from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError
from optatlas.core.files import write_json
from optatlas.firstorder.assignment.files import read_solution, write_solution
from optatlas.firstorder.assignment.solver import solve
from optatlas.firstorder.dc.task import DcMethod
from optatlas.pipeline.step import Step
from optatlas.studies.dc_frank_wolfe.keys import DcCase
from optatlas.studies.dc_frank_wolfe.reading import read_assignment
from optatlas.studies.shared.firstorder.runs import ARTEFACTS, OUTCOME, log, skipping

SECONDS = 5.0


def main(step: Step) -> None:
    case = step.setting("case", DcCase)
    instance, known = read_assignment(case)
    if solution := step.optional("solution", Path):
        try:
            known = instance.cost(read_solution(solution, instance))
        except InputError as error:  # it was not asked for, so it must not stop the run
            log.warning("%s; it is not used", error)
    if case.best_known is not None or instance.maximise or case.fixed or case.linear:
        known = case.best_known
    method, seconds = step.method(DcMethod), case.seconds or SECONDS
    for seed in step.seeds():
        with skipping(step):
            found = solve(instance, method, seconds=seconds, calls=case.calls, seed=seed)
            write_solution(step / ARTEFACTS, instance, found.order)
            step.measure("cost", found.cost, timed=found.status == "time limit")
            step.measure("time", found.seconds, "s", timed=True)
            times, costs = zip(*found.history, strict=True)
            step.trace("cost", costs, x_name="seconds", x=times, timed=True)
            if found.relaxed is not None:
                np.save(step / "outcome/relaxed.npy", found.relaxed)
            about = f"{len(instance.items)} items and {len(instance.places)} places."
            outcome = {"value": found.cost, "status": found.status, "seconds": times[-1]}
            write_json(
                step / OUTCOME, outcome | {"known": known, "about": about, "warning": found.warning}
            )
