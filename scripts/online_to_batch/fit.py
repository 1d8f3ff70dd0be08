"""Run one method on the user's data or function."""

from pathlib import Path

import numpy as np

from optatlas.core.files import read_json, write_json
from optatlas.firstorder.convex.problems import describe
from optatlas.firstorder.convex.task import ConvexMethod, Problem, Solution, minimize
from optatlas.firstorder.linear import CLASSIFYING
from optatlas.firstorder.objectives import Combined, Objective, Quadratic
from optatlas.firstorder.sets import region_of
from optatlas.firstorder.starts import read_start, user_objective
from optatlas.firstorder.weights import WEIGHTS, save_model
from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Step
from optatlas.studies.online_to_batch.held_out import VALIDATION
from optatlas.studies.online_to_batch.keys import ConvexCase
from optatlas.studies.online_to_batch.reading import read_case
from optatlas.studies.shared.firstorder.runs import (
    ARTEFACTS,
    OUTCOME,
    skipping,
    trace,
    write_columns,
)


def main(step: Step) -> None:
    case = step.setting("case", ConvexCase)
    for _ in step.seeds():
        with skipping(step):
            if isinstance(case.input, Path):
                fit_file(step, case, case.input)
            else:
                fit_function(step, case)


def fit_file(step: Step, case: ConvexCase, file: Path) -> None:
    chosen = read_json(step.input("validate") / VALIDATION)["l2"] if case.l2 == "auto" else None
    fitted = read_case(case, file, chosen)
    model, count = fitted.model, len(fitted.by_class) or 1
    start = np.zeros(count * model.size)
    if case.start:
        start = (read_start(case.start, (model.size, count)).T * fitted.scales).ravel()
    found = solve(step, case, fitted.objective, start, model.smoothness, model.l2, describe(fitted))
    weights, intercepts = fitted.coefficients(found.x)
    classes = fitted.examples.classes() if model.loss in CLASSIFYING else None
    offsets = intercepts if case.intercept else None
    save_model(step / ARTEFACTS, fitted.examples, weights, offsets, model.loss, classes)


def fit_function(step: Step, case: ConvexCase) -> None:
    start = read_start(case.start, case.shape) if case.start else np.zeros(case.shape or ())
    mu, function = float(case.l2 or 0), user_objective(str(case.input), start, step.device)
    objective = Combined(function, mu, Quadratic(1.0)) if mu else function
    smoothness = case.smoothness and case.smoothness + mu
    about = f"Your function, with l2 = {mu:g}. A certified gap assumes that it is convex."
    found = solve(step, case, objective, start.ravel(), smoothness, mu, about)
    write_table(step / ARTEFACTS / WEIGHTS, ["feature", "weight"], enumerate(found.x.tolist(), 1))
    np.save(step / ARTEFACTS / "solution.npy", found.x.reshape(start.shape))


def solve(
    step: Step,
    case: ConvexCase,
    objective: Objective,
    start: np.ndarray,
    smoothness: float | None,
    mu: float,
    about: str,
) -> Solution:
    region = region_of(case.constraint, start.shape) if case.constraint else None
    problem = Problem(objective, start, smoothness, mu, region)
    found = minimize(problem, step.method(ConvexMethod), calls=case.calls, tolerance=case.tolerance)
    points = found.trace
    step.measure("objective", found.value)
    step.measure("certified_gap", found.value - found.bound)
    step.measure("gradients", found.calls)
    step.measure("converged", found.converged)
    step.measure("time", points["seconds"][-1], "s", timed=True)
    against = {"gradients": points["calls"], "seconds": points["seconds"]}
    trace(step, "objective", values := points["objective"], against)
    gaps = {"objective": values, "certified_gap": values - points["bound"]}
    write_columns(step / ARTEFACTS / "trace.csv", against | gaps)
    kept = ("value", "bound", "status", "converged", "calls", "warnings")
    keys = {key: getattr(found, key) for key in kept}
    write_json(step / OUTCOME, keys | {"about": about, "first": points["objective"][0]})
    return found
