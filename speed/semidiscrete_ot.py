"""Time to send 99% of points to the right site, and memory for many sites."""

import itertools
import math
import time
import tracemalloc
from collections.abc import Iterator
from typing import Any

import numpy as np

from optatlas.report.speed import Row
from optatlas.transport.instances import generate
from optatlas.transport.newton import exact_masses, newton
from optatlas.transport.pot_peers import pot_default, tune_pot
from optatlas.transport.quality import Reference
from optatlas.transport.semidiscrete import Effort, Problem, Solver
from optatlas.transport.settings import Instance
from optatlas.transport.sources import Box
from optatlas.transport.tuned_sgd import tuned_sgd

GOAL, SEEDS, GIVE_UP_SECONDS = 0.01, (0, 1, 2), 4.0


def seconds_to_goal(
    solver: Solver, problem: Problem, reference: Reference, **options: Any
) -> float:
    """Double the budget until the mean error meets the goal, then interpolate in logarithms."""
    solver(problem, Effort(256, options=options))
    curve = []
    for exponent in itertools.count(14):
        start = time.process_time()
        found = [solver(problem, Effort(2**exponent, seed=s, options=options)) for s in SEEDS]
        seconds = (time.process_time() - start) / len(SEEDS)
        error = np.mean([reference.misassigned(solution.potentials) for solution in found])
        curve.append((math.log(error), math.log(seconds)))
        if error <= GOAL or seconds > GIVE_UP_SECONDS:  # giving up flatters the solver
            break
    errors, times = zip(*curve[:-3:-1], strict=True)
    return math.exp(np.interp(math.log(GOAL), errors, times) if error <= GOAL else times[0])


def rows() -> Iterator[Row]:
    problems = (
        ("100 sites in a square", Instance(), 1 / 8),
        ("100 sites, 10-D Gaussian", Instance(source="gaussian", dimension=10), 1.0),
    )
    for name, instance, target in problems:
        problem, answer = generate(instance)
        reference = Reference(problem, answer)
        ours = seconds_to_goal(tuned_sgd, problem, reference)
        options = tune_pot(problem, 2**18, reference=reference)
        theirs = seconds_to_goal(pot_default, problem, reference, **options)
        yield Row(f"1% misassigned, {name}", ours, "POT, tuned", theirs, at_most=target)

    problem, _ = generate(Instance(sites=1000, clustered=True))
    costs = []
    for solver in (newton, tuned_sgd):
        start = time.process_time()
        errors = exact_masses(problem, solver(problem).potentials) - problem.weights
        costs.append(time.process_time() - start)
        assert solver is not newton or np.abs(errors).max() < 1e-9
    work = "masses to 1e-9 by Newton, 1,000 clustered sites"
    yield Row(work, costs[0], "our SGD at its default budget", costs[1], budget=5)

    problem = Problem(Box([0, 0], [1, 1]), np.random.default_rng(0).random((10_000, 2)))
    peaks = []
    for solver, options in ((tuned_sgd, {}), (pot_default, {"batch_size": 2048})):
        tracemalloc.start()
        solver(problem, Effort(2**16 if solver is tuned_sgd else 4096, options=options))
        peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
    work = "memory allocated for 10,000 sites"
    yield Row(work, peaks[0], "POT, an eighth of our batch", peaks[1], "MB", budget=1000)
