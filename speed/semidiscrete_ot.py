"""Exact cells beside pysdot, SGD and tables beside POT, and memory for many sites."""

import itertools
import math
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from optatlas.report.speed import Row, in_turn
from optatlas.transport.instances import generate
from optatlas.transport.newton import EXACT, exact_masses, newton
from optatlas.transport.pot_peers import load_pot, pot_default, tune_pot
from optatlas.transport.quality import Reference, assess
from optatlas.transport.semidiscrete import Effort, Problem, Solver
from optatlas.transport.settings import Instance
from optatlas.transport.simplex import simplex
from optatlas.transport.sources import Box, Image, Samples, Source
from optatlas.transport.tuned_sgd import tuned_sgd
from speed import _pysdot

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


def uniform_sites(source: Source, count: int) -> Problem:
    return Problem(source, np.random.default_rng(0).random((count, source.dimension)))


def beside_pysdot(name: str, problem: Problem, target: float) -> Row:
    """pysdot gets the faster of two linear solvers, and our cells check both answers."""
    works: list[Callable[[], np.ndarray]] = [lambda: newton(problem).potentials]
    for solve in (_pysdot.factorised, _pysdot.iterated):
        works.append(partial(_pysdot.potentials, problem, solve, EXACT))
    for work in works:
        assert np.abs(exact_masses(problem, work()) - problem.weights).max() < 1.01 * EXACT
    ours, *theirs = in_turn(3, *works)
    return Row(f"masses to 1e-9, {name}", ours, "pysdot", min(theirs), at_most=target)


def beside_all_pairs(customers: int, sites: int) -> Row:
    points = np.random.default_rng(1).random((customers, 2))
    problem, pot = uniform_sites(table := Samples(points), sites), load_pot()

    def pruned() -> float:
        found = simplex(problem)
        return assess(problem, found.potentials, plan=found.plan).cost

    def whole() -> float:
        costs = pot.dist(points, problem.sites)
        return pot.emd2(table.weights, problem.weights, costs, numItermax=2**62)

    assert math.isclose(pruned(), whole(), rel_tol=1e-8)
    ours, theirs = in_turn(2, pruned, whole)
    work = f"the optimum for {customers:,} customers and {sites:,} sites"
    return Row(work, ours, "POT's network simplex on all pairs", theirs)


def allocated(problem: Problem) -> float:
    tracemalloc.start()
    assert newton(problem).exact
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return peak


def rows() -> Iterator[Row]:
    problem, answer = generate(Instance(source="gaussian", dimension=10))
    reference = Reference(problem, answer)
    ours = seconds_to_goal(tuned_sgd, problem, reference)
    options = tune_pot(problem, 2**18, reference=reference)
    theirs = seconds_to_goal(pot_default, problem, reference, **options)
    yield Row("1% misassigned, 100 sites, 10-D Gaussian", ours, "POT, tuned", theirs, at_most=1)

    yield beside_all_pairs(20_000, 300)

    square, cube = Box([0, 0], [1, 1]), Box([0, 0, 0], [1, 1, 1])
    newton(uniform_sites(square, 100))  # compiling is not the solver's memory
    few, many = (allocated(uniform_sites(square, count)) for count in (10_000, 100_000))
    work = "memory allocated by Newton's method, 100,000 sites"
    yield Row(work, many, "a tenth of the sites", few, "MB", at_most=11)

    y, x = np.mgrid[1:-1:128j, -1:1:128j]
    ring = Image(0.05 + np.exp(-(((np.hypot(x, y) - 0.7) / 0.15) ** 2)), [0, 0], [1, 1])
    yield beside_pysdot("10,000 sites in a square", uniform_sites(square, 10_000), 1)
    yield beside_pysdot("4,000 sites on a 128² image", uniform_sites(ring, 4000), 1)
    yield beside_pysdot("1,000 sites in a cube", uniform_sites(cube, 1000), 2)
