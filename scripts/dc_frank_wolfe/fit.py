"""Run one method on the user's regression, alignment or function."""

from pathlib import Path

import numpy as np

from optatlas.core.files import write_json
from optatlas.firstorder.dc import problems
from optatlas.firstorder.dc.embeddings import read_pair
from optatlas.firstorder.dc.methods import dc_gap
from optatlas.firstorder.dc.problem import Problem
from optatlas.firstorder.dc.task import DcMethod, minimize
from optatlas.firstorder.sets import polar
from optatlas.firstorder.weights import save_model
from optatlas.pipeline.step import Step
from optatlas.studies.dc_frank_wolfe.functions import function_problem
from optatlas.studies.dc_frank_wolfe.keys import DcCase
from optatlas.studies.dc_frank_wolfe.reading import read_rows
from optatlas.studies.shared.firstorder.runs import ARTEFACTS, OUTCOME, skipping, trace

SECONDS, PENALTY_SHARE, NUCLEAR_WEIGHT = 60.0, 0.01, 1e-4


def main(step: Step) -> None:
    case, folder = step.setting("case", DcCase), step / ARTEFACTS
    for _ in step.seeds():
        with skipping(step):
            if case.kind == "regression":
                x = regress(step, case)
            elif case.targets:
                source, target = read_pair(Path(case.input), case.targets)
                weight = NUCLEAR_WEIGHT if case.penalty is None else case.penalty
                seen = np.isfinite(target).mean()
                about = f"{len(source):,} pairs, with {seen:.0%} of the entries seen."
                x = run(step, case, problems.alignment(source, target, weight), about)
                np.save(folder / "rotation.npy", polar(x))
            else:
                x = run(step, case, *function_problem(case, step.device))
            np.save(folder / "solution.npy", x)


def regress(step: Step, case: DcCase) -> np.ndarray:
    fitted = read_rows(case)
    model, penalty = fitted.model, case.penalty
    if penalty is None:
        penalty = PENALTY_SHARE * float(np.abs(model.gradient(np.zeros(model.size))).max())
    problem = problems.sparse_regression(model, penalty, case.radius)
    about = f"Half the mean square plus {penalty:.4g} (|w|₁ - |w|₂), "
    about += f"with |w|₁ at most {problem.start[-1]:.4g}."
    if fitted.examples.target:
        about += f" The labels are column '{fitted.examples.target}'."
    weights = problems.signed(run(step, case, problem, about))
    step.measure("non_zero_weights", int(np.count_nonzero(weights)))
    intercept = model.intercept(weights) if case.intercept else None
    save_model(step / ARTEFACTS, fitted.examples, weights / fitted.scales, intercept, "squared")
    return weights / fitted.scales


def run(step: Step, case: DcCase, problem: Problem, about: str) -> np.ndarray:
    method, seconds = step.method(DcMethod), case.seconds or SECONDS
    found = minimize(problem, method, calls=case.calls, tolerance=case.tolerance, seconds=seconds)
    figures = {"objective": found.value, "frank_wolfe_gap": found.gap, **found.counts}
    for metric, value in figures.items():
        step.measure(metric, value)
    for metric in ("objective", "gap"):
        trace(step, metric, found.trace[metric], {"LMO calls": found.trace["calls"]})
    split = problem.gradient_saving() if problem.smoothness and not problem.g else problem
    ends = dc_gap(split, found.x, 50) if split.g else None
    write_json(step / ARTEFACTS / "gap.json", figures | {"dc_gap": ends, "status": found.status})
    outcome = {"value": found.value, "status": found.status, "seconds": found.trace["seconds"][-1]}
    outcome |= {"gap": found.gap, "first": found.trace["objective"][0], "about": about}
    write_json(step / OUTCOME, outcome)
    return found.x
