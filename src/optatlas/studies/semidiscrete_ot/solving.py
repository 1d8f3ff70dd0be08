"""Running one solver of a case, for the steps exact and solve."""

import time

import numpy as np
from scipy import sparse

from optatlas.core.errors import InputError
from optatlas.core.files import write_json
from optatlas.core.seeds import derive_seed
from optatlas.pipeline.step import Step
from optatlas.studies.semidiscrete_ot.problems import user_problem
from optatlas.transport.quality import mass_error, misplaced
from optatlas.transport.semidiscrete import Effort, Solver, Unsuited

MAX_VALIDATION_POINTS = 2**20


def solve(step: Step) -> None:
    """Save the job's solution and its mass error on fresh points, or why it does not apply."""
    problem, solver = user_problem(step)[1], step.method(Solver)
    samples, tolerance = step.optional("samples", int), step.optional("tolerance", float)
    for seed in step.seeds():
        effort, start = Effort(samples, tolerance, seed, step.device), time.process_time()
        try:
            solution = solver(problem, effort)
        except Unsuited as reason:
            write_json(step / "outcome/skipped.json", {"reason": str(reason)})
            return
        step.measure("time", time.process_time() - start, "s", timed=True)
        potentials = np.asarray(solution.potentials, float)
        if potentials.shape != (problem.count,):
            raise InputError(
                f"{step.method_name}: returned potentials of shape {potentials.shape} "
                f"for {problem.count} sites"
            )
        np.save(step / "outcome/potentials.npy", problem.levelled(potentials))
        if solution.plan is None:
            points = min(effort.budget(problem), MAX_VALIDATION_POINTS)
            error = mass_error(problem, potentials, points, derive_seed(seed, "validate"))
        else:
            sparse.save_npz(step / "outcome/plan.npz", solution.plan)
            error = misplaced(problem, solution.plan.sum(axis=0), potentials)
        step.measure("validation_mass_error", error)
        step.measure("samples", solution.samples)
        step.measure("exact", solution.exact)
