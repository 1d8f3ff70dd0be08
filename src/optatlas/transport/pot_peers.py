"""POT's solvers as baselines: its stochastic one, at defaults and tuned, and exact subsamples."""

import itertools
import os
import sys
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from optatlas.core.seeds import derive_seed
from optatlas.transport.bans import capped
from optatlas.transport.cells import cost_matrix
from optatlas.transport.descent import Start, power_of_two
from optatlas.transport.quality import Reference, mass_error
from optatlas.transport.semidiscrete import DEFAULT_EFFORT, Effort, Problem, Solution
from optatlas.transport.sources import Samples, Stream

MAX_EMD_ENTRIES = 2**23
BATCHES = (32, 256, 2048)
STEP_OVERHEAD, ANNEALING_COST = 8000, 6
"""A step's fixed cost, in entries of its cost matrix; and how much dearer an annealed step is."""


def load_pot() -> ModuleType:
    """Import POT, sparing it the seconds that importing torch takes."""
    switch = "POT_BACKEND_DISABLE_PYTORCH"
    spare = "torch" not in sys.modules and switch not in os.environ
    os.environ.update({switch: "1"} if spare else {})
    try:
        import ot
        import ot.semidiscrete
    finally:
        if spare:
            del os.environ[switch]
    return ot


def _finite_costs(problem: Problem, points: np.ndarray, sites: np.ndarray) -> np.ndarray:
    return capped(cost_matrix(points, sites, problem.cost), problem.count)


def pot_default(problem: Problem, effort: Effort = DEFAULT_EFFORT) -> Solution:
    """``ot.semidiscrete.solve_semidiscrete``, with ``effort.options`` in place of its defaults."""
    problem.refuse_ceilings()
    rng = np.random.default_rng(derive_seed(effort.seed, "fit"))
    batch = effort.options.get("batch_size", 32)
    steps = -(-effort.budget(problem) // batch)
    potentials = load_pot().semidiscrete.solve_semidiscrete(
        problem.sites,
        partial(problem.source.draw, rng=rng),
        problem.weights,
        metric=None if problem.cost == 2 else partial(_finite_costs, problem),
        max_iter=steps,
        **effort.options,
    )
    return Solution(potentials - potentials.mean(), steps * batch, steps)


def tune_pot(
    problem: Problem, samples: int, seed: int = 0, reference: Reference | None = None
) -> dict[str, Any]:
    """The step, batch and annealing with the least error for the work of ``samples`` points.

    Steps are tried in the problem's units, by factors of 2 for as long as that helps. The error is
    the share of misassigned points where the answer is known, and otherwise the mass error.
    """
    count, spread = problem.count, Start(problem).spread

    def error(options: dict[str, Any]) -> float:
        batch, passes = options["batch_size"], ANNEALING_COST if options["decreasing_reg"] else 1
        steps = max(samples * count // (passes * (batch * count + STEP_OVERHEAD)), 1)
        effort = Effort(steps * batch, seed=derive_seed(seed, "tune"), options=options)
        found = pot_default(problem, effort).potentials
        if reference:
            return reference.misassigned(found)
        return mass_error(problem, found, samples // 2, seed)

    tried = []
    for batch, annealed in itertools.product(BATCHES, (False, True)):
        options = {"batch_size": batch, "decreasing_reg": annealed, "lr0": spread * count / 2}
        options["decreasing_reg_initial_eps"] = 0.1 * spread
        least = error(options)
        for factor in (1 / 2, 2):
            first = options
            while (found := error(other := options | {"lr0": options["lr0"] * factor})) < least:
                options, least = other, found
            if options is not first:
                break
        tried.append((least, options))
    return min(tried, key=lambda pair: pair[0])[1]


def pot_tuned(problem: Problem, effort: Effort = DEFAULT_EFFORT) -> Solution:
    """POT after :func:`tune_pot`, which is run here unless ``effort.options`` holds its result."""
    options = effort.options or tune_pot(problem, effort.budget(problem) // 8, effort.seed)
    return pot_default(problem, replace(effort, options=options))


def emd_potentials(problem: Problem, points: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """The dual of exact discrete transport from ``points`` to the sites."""
    problem.refuse_ceilings()
    costs = _finite_costs(problem, points, problem.sites)
    unit = float(np.ptp(costs)) or 1.0  # the network simplex has absolute tolerances
    costs = (costs - costs.min()) / unit
    dual = load_pot().emd(masses, problem.weights, costs, numItermax=10**9, log=True)[1]["v"]
    return unit * (dual - dual.mean())


def emd(problem: Problem, effort: Effort = DEFAULT_EFFORT) -> Solution:
    """``ot.emd`` on Sobol points, a 32nd of the budget; on a small file of samples, all of it."""
    source, most = problem.source, MAX_EMD_ENTRIES // problem.count
    if isinstance(source, Samples) and len(source.points) <= most:
        points, masses = source.points, source.weights
    else:
        size = power_of_two(min(effort.budget(problem) / 32, most / 2))
        points = Stream(source, size, derive_seed(effort.seed, "fit"))[0]
        masses = np.full(size, 1 / size)
    return Solution(emd_potentials(problem, points, masses), len(points))
