"""Run one solver at growing budgets. Tuning, warm-up and scoring are off the clock."""

import time

import numpy as np

from optatlas.pipeline.step import Step
from optatlas.studies.semidiscrete_ot.problems import user_problem
from optatlas.transport.instances import make_law
from optatlas.transport.pot_peers import tune_pot
from optatlas.transport.quality import Reference, mass_error
from optatlas.transport.semidiscrete import Effort, Problem, Solver
from optatlas.transport.settings import Instance

MAX_TUNING_ENTRIES = 2**24


def main(step: Step) -> None:
    answer = np.load(step.input("generate") / "answer.npz")
    if instance := step.optional("instance", Instance):
        problem = Problem(make_law(instance), answer["sites"], answer["weights"], instance.power)
    else:
        problem = user_problem(step)[1]
    reference, solver = Reference(problem, answer["potentials"]), step.method(Solver)
    most = step.setting("samples", int)
    budgets = [max(most // 4**i, 1) for i in reversed(range(step.setting("budgets", int)))]
    options = {}
    if step.method_name == "pot_tuned":
        samples = max(min(most // 4, MAX_TUNING_ENTRIES // problem.count), 2)
        options = tune_pot(problem, samples, reference=reference)
    if not solver(problem, Effort(256, device=step.device, options=options)).samples:
        budgets = [most]  # a solver that draws nothing has one answer
    for seed in step.seeds():
        seconds, wrong = [], []
        for budget in budgets:
            effort = Effort(budget, seed=seed, device=step.device, options=options)
            start = time.process_time()
            potentials = solver(problem, effort).potentials
            seconds.append(time.process_time() - start)
            wrong.append(100 * reference.misassigned(potentials))
        step.trace("misassigned", wrong, "%", x_name="budget", x=budgets)
        step.trace("time", seconds, "s", x_name="budget", x=budgets, timed=True)
        step.measure("misassigned", wrong[-1], "%")
        error = mass_error(problem, potentials, min(most, 2**18), seed)
        step.measure("mass_error", 100 * error, "%")
        step.measure("time", seconds[-1], "s", timed=True)
