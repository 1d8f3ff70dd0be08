"""Sample complexity, the penalty's bias and reward design, where the hypergradient is known."""

from dataclasses import replace

import numpy as np

from optatlas.bilevel import lqr_learning, pl
from optatlas.bilevel.lqr import DESIGNER, LEARNER, Regulator, scalar_cost
from optatlas.bilevel.lqr_learning import SCHEDULE, Rollouts, design_by_implicit, design_by_penalty
from optatlas.bilevel.settings import Theory
from optatlas.core.seeds import derive_seed
from optatlas.pipeline.step import Step
from optatlas.studies.bilevel_rl.names import (
    BATCHES,
    COMMON,
    INDEPENDENT,
    PL,
    RATE,
    SMALL,
    regulator,
)

EPISODES, HORIZON = 256, 30
RATE_RUNS = 4


def main(step: Step) -> None:
    theory = step.setting("theory", Theory)
    pl_rates(step, theory)
    for states in theory.lqr_states:
        design(step, Regulator.chain(states), theory)
    scalar = Regulator.chain()
    if theory.lqr_accuracies:
        lqr_rate(step, scalar, theory)
    if theory.solvers:
        race_solvers(step)
    penalties, start = np.geomspace(1e-3, 1, 10), np.zeros(1)
    errors = [
        abs(scalar.penalty_gradient(start, s) - scalar.hypergradient(start))[0] for s in penalties
    ]
    step.trace("bias", errors, x_name="s", x=penalties, problem=regulator(1), method="penalty")
    grid = np.linspace(-0.3, 1.6, 191)
    values = [scalar.phi(np.array([p])) for p in grid]
    step.trace("phi", values, x_name="p", x=grid, problem=regulator(1))


def record_rate(
    step: Step, problem: str, method: str, eps: np.ndarray, runs: np.ndarray, seed: int = 0
) -> None:
    for metric, values in zip(("samples", "error"), runs.T, strict=True):
        step.trace(metric, values, x_name="eps", x=eps, problem=problem, method=method, seed=seed)


def pl_rates(step: Step, theory: Theory) -> None:
    eps = 0.5 ** np.array(sorted(theory.accuracies))
    for method, power, common in ((BATCHES, 2, False), (SMALL, 1, False), (COMMON, 1, True)):
        runs = [pl.run_to_accuracy(e, power, common, theory.runs, derive_seed(0, e)) for e in eps]
        record_rate(step, PL, method, eps, np.array([(n, errors.mean()) for n, errors in runs]))


def lqr_rate(step: Step, system: Regulator, theory: Theory) -> None:
    eps, count = 0.5 ** np.array(sorted(theory.lqr_accuracies)), min(RATE_RUNS, theory.lqr_runs)
    for seed in range(count):
        runs = [lqr_learning.run_to_accuracy(system, e, derive_seed(seed, e)) for e in eps]
        record_rate(step, RATE, BATCHES, eps, np.array(runs), seed)


def design(step: Step, system: Regulator, theory: Theory) -> None:
    """Every method gets the same transitions, so one policy has twice the episodes of two."""
    schedule, problem = replace(SCHEDULE, steps=theory.lqr_steps), regulator(system.states)
    entrants = {
        "penalty": (design_by_penalty, EPISODES, True),
        "implicit": (design_by_implicit, 2 * EPISODES, True),
        INDEPENDENT: (design_by_penalty, EPISODES, False),
    }
    for seed in range(theory.lqr_runs):
        for method, (run, episodes, common) in entrants.items():
            path = run(rollouts := Rollouts(system, episodes, HORIZON, seed, common), schedule)
            closed = system.gap_closed(path[len(path) // 2 :].mean(0))
            step.measure("gap_closed", closed, problem=problem, method=method, seed=seed)
            step.measure("steps", rollouts.transitions, problem=problem, method=method, seed=seed)
            if system.states == 1:
                x = range(len(path))
                step.trace(
                    "p", path[:, 0], x_name="step", x=x, problem=problem, method=method, seed=seed
                )


def race_solvers(step: Step) -> None:
    from optatlas.bilevel.generic import SOLVERS, solve

    system, problem = Regulator.chain(), f"{regulator(1)}, exact costs"
    for method in SOLVERS:
        found = solve(
            lambda p, gain: scalar_cost(gain, 1.0, DESIGNER),
            lambda p, gain: scalar_cost(gain, p.exp(), LEARNER),
            [0.0],
            [0.3],
            method,
            steps=40,
            inner=5,
            first=20,
            outer_rate=1.0,
        )
        step.measure(
            "gap_closed", system.gap_closed(found.x.numpy()), problem=problem, method=method
        )
        step.measure("evaluations", found.trace[-1].evaluations, problem=problem, method=method)
