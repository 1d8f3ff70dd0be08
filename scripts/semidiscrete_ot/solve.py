"""Run one solver on the user's problem, and validate it on fresh points."""

import time

import numpy as np

from optatlas.core.errors import InputError
from optatlas.core.files import write_json
from optatlas.core.seeds import derive_seed
from optatlas.pipeline.step import Step
from optatlas.studies.semidiscrete_ot.problems import user_problem
from optatlas.transport.quality import mass_error
from optatlas.transport.semidiscrete import Effort, Solver, Unsuited

MAX_VALIDATION_POINTS = 2**20


def main(step: Step) -> None:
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
        np.save(step / "outcome/potentials.npy", potentials - potentials.mean())
        points = min(effort.budget(problem), MAX_VALIDATION_POINTS)
        error = mass_error(problem, potentials, points, derive_seed(seed, "validate"))
        step.measure("validation_mass_error", error)
        step.measure("samples", solution.samples)
