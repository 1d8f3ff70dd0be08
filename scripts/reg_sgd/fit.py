"""Run one method on the user's system or scan."""

import math
from dataclasses import asdict
from pathlib import Path

import numpy as np

from optatlas.core.files import write_json
from optatlas.firstorder.inverse.scan_files import write_image
from optatlas.firstorder.inverse.scans import Scan
from optatlas.firstorder.inverse.schedule import check
from optatlas.firstorder.inverse.system import System
from optatlas.firstorder.inverse.task import InverseMethod, Solution, solve, solve_validated
from optatlas.firstorder.meter import CONVERGED
from optatlas.firstorder.sets import norm
from optatlas.formats.account import unless_told
from optatlas.pipeline.step import Step
from optatlas.studies.reg_sgd import fitting
from optatlas.studies.reg_sgd.keys import InverseCase
from optatlas.studies.reg_sgd.reading import case_scan, case_system, is_system, needs_matrix
from optatlas.studies.shared.firstorder.runs import (
    ARTEFACTS,
    OUTCOME,
    skipping,
    trace,
    write_columns,
)

AMPLIFIED = 100


def main(step: Step) -> None:
    case, method = step.setting("case", InverseCase), step.method(InverseMethod)
    scan, noise = None, None if case.noise == "unknown" else case.noise
    with unless_told(step.setting("quiet", bool)):
        if is_system(case):
            system = System(*case_system(case), case.blocks)
            noise = 0.0 if case.noise is None else noise
        else:
            scan = case_scan(case)
            system = scan.system(stored=needs_matrix(case))
            noise = noise and noise / math.sqrt(scan.binning)  # averaging takes some away
    shape, options = fitting.shape_of(system), fitting.options(case, system)
    for seed in step.seeds():
        with skipping(step):
            if noise == 0:
                found = solve(system, method, seed=seed, **options)
            else:
                found = solve_validated(system, method, noise=noise, seed=seed, **options)
            save(step / ARTEFACTS, found, shape)
            exact = noise == 0 or found.status == CONVERGED
            record(step, system, scan, found, exact=exact, started=bool(case.start))


def save(folder: Path, found: Solution, shape: tuple[int, ...]) -> None:
    names = {"steps": "calls"} | {key: key for key in ("passes", "seconds", "residual", "norm")}
    write_columns(folder / "history.csv", {name: found.trace[key] for name, key in names.items()})
    np.save(folder / "solution.npy", found.x.reshape(shape))
    if len(shape) == 2:
        write_image(folder, found.x.reshape(shape))
    else:
        write_columns(folder / "solution.csv", {"x": found.x})


def record(
    step: Step, system: System, scan: Scan | None, found: Solution, *, exact: bool, started: bool
) -> None:
    rows, columns = system.matrix.shape
    notes = [scan.about if scan else f"{rows:,} equations in {columns:,} unknowns."]
    warnings: list[str] = []
    if schedule := found.schedule:
        promised, left = check(schedule, found.steps * started), schedule.shrinkage(found.steps)
        content = asdict(schedule) | {"guarantees": asdict(promised), "null_space_left": left}
        write_json(step / "outcome/schedule.json", content)
        warnings += promised.warnings
    gain = norm(found.x) * system.smoothness**0.5 / (norm(system.data) or 1) if exact else 0
    if gain > AMPLIFIED:
        warnings.append(
            f"The solution is {gain:,.0f} times as long as |b| / |A|. If the data is measured, "
            "that is amplified noise: set noise to its level, or to unknown."
        )
    figures = {"relative_residual": found.residual, "norm": norm(found.x), "steps": found.steps}
    figures |= {} if math.isnan(found.held_out) else {"held_out_residual": found.held_out}
    figures |= {"axis": scan.axis} if scan else {}
    figures |= {"weight": found.weight} if found.weight else {}
    for metric, value in figures.items():
        step.measure(metric, value)
    step.measure("time", found.trace["seconds"][-1], "s", timed=True)
    for metric in ("residual", "norm"):
        trace(step, metric, found.trace[metric], {"passes": found.trace["passes"]})
    write_json(
        step / OUTCOME, figures | {"status": found.status, "notes": notes, "warnings": warnings}
    )
