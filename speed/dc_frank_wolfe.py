"""An inner step of DC-FW beside an iteration of scipy's FAQ."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.optimize import quadratic_assignment

from optatlas.firstorder.assignment.generators import generate
from optatlas.firstorder.assignment.relaxation import halfway, relax
from optatlas.firstorder.assignment.solver import solve
from optatlas.firstorder.dc.methods import dc_frank_wolfe
from optatlas.firstorder.dc.task import Task
from optatlas.firstorder.meter import Meter
from optatlas.report.speed import Row, best_seconds, in_turn

STEPS = 100


def rows() -> Iterator[Row]:
    yield from map(step_row, (70, 150))
    large = generate("uniform", 1500)
    solve(generate("uniform", 500), seconds=0.01)  # to compile
    (ours,) = in_turn(1, partial(solve, large, seconds=0.5))
    yield Row("a search of 0.5 s, n = 1,500, all told", ours, "the time asked for", 0.5, at_most=2)


def step_row(size: int) -> Row:
    plain, rng = generate("grid", size).plain(), np.random.default_rng(0)
    start = halfway(rng.permutation(size))
    problem = relax(plain, start)

    def ours() -> None:
        task = Task(problem, Meter(STEPS), 0, traced=False)
        task.meter.run(partial(dc_frank_wolfe, task))

    options = {"P0": start, "maxiter": STEPS, "tol": 1e-300, "rng": rng}
    faq = partial(quadratic_assignment, plain.a, plain.b, options=options)
    theirs = best_seconds(faq) / faq().nit
    return Row(
        f"an inner step, n = {size}",
        best_seconds(ours) / STEPS,
        "an iteration of scipy's FAQ",
        theirs,
        at_most=1,
    )
