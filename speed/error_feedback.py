"""The Lyapunov search beside PEPit, a sweep beside separate runs, and the hook beside torch's."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

from optatlas.core.errors import require
from optatlas.firstorder.feedback import schemes
from optatlas.firstorder.feedback.advisor import advise, sweep_steps
from optatlas.firstorder.feedback.problems import Linear, census
from optatlas.firstorder.feedback.rates import Setting
from optatlas.firstorder.feedback.search import BISECTIONS, search
from optatlas.firstorder.feedback.simulation import simulate
from optatlas.numerics.compressors import Compressor
from optatlas.report.speed import Row, best_seconds, in_turn
from optatlas.training.compression.pair import on_two_ranks
from optatlas.training.compression.trial import Trial

HOOK_TURNS, HOOK_STEPS = 10, 50


def pepit_rate(setting: Setting) -> float:
    """The independent oracle: the largest V+ where V <= 1, for the paper's V at eta*."""
    problem, step = require("PEPit", "peers").PEP(), setting.best_step
    kind = require("PEPit.functions", "peers").SmoothStronglyConvexFunction
    f = problem.declare_function(kind, mu=setting.mu, L=setting.L)
    best, s = f.stationary_point(), setting.s
    x, u, c = (problem.set_initial_point() for _ in range(3))

    def value(x: Any, u: Any) -> Any:
        if setting.scheme == "ef":
            return (x - best - u) ** 2 + u**2 / s
        if setting.scheme == "ef21":
            return (f.gradient(x) - u) ** 2 + s * f.gradient(x) ** 2
        return f(x) - f(best)

    if setting.scheme == "ef":
        v = u + step * f.gradient(x)
        after = value(x - c, v - c)
    elif setting.scheme == "ef21":
        v = f.gradient(later := x - step * u) - u
        after = value(later, u + c)
    else:
        v, after = f.gradient(x), value(x - step * c, u)
    problem.add_constraint((v - c) ** 2 <= setting.eps * v**2)
    problem.set_initial_condition(value(x, u) <= 1)
    problem.set_performance_metric(after)
    return problem.solve(solver="CLARABEL", verbose=0)


def hook_seconds(rank: int) -> dict[str, float]:
    def turn(trial: Trial, steps: Iterator[int]) -> None:
        for step in itertools.islice(steps, HOOK_STEPS):
            trial.step(step)

    hooks = "torch PowerSGD", "EF, power step", "EF, top-k"
    trials = [Trial(hook, 0.1, HOOK_TURNS * HOOK_STEPS, 0) for hook in hooks]
    times = in_turn(HOOK_TURNS, *(partial(turn, trial, itertools.count()) for trial in trials))
    return {hook: seconds / HOOK_STEPS for hook, seconds in zip(hooks, times, strict=True)}


def rows() -> Iterator[Row]:
    seconds = on_two_ranks(hook_seconds)
    theirs = seconds.pop("torch PowerSGD")
    for hook, ours in seconds.items():
        yield Row(f"CPU time of a DDP step with '{hook}'", ours, "torch's PowerSGD hook", theirs)
    problem, rule = Linear(*census(1600, 0), workers=5), Compressor.parse("topk:12")
    steps = sweep_steps(0.01, problem.curvature()[1])
    run = partial(simulate, problem, schemes.ef21, rule, rounds=150, target=0)
    apart = best_seconds(lambda: [run([step]) for step in steps], 2)
    yield Row(
        f"a sweep of {len(steps)} steps",
        best_seconds(partial(run, steps), 2),
        "one at a time",
        apart,
    )
    setting = Setting("ef", 0.1, 1, 0.25)
    oracle, whole = in_turn(10, partial(pepit_rate, setting), partial(search, setting))
    yield Row(
        "one solve of the Lyapunov search", whole / BISECTIONS, "one of PEPit", oracle, at_most=0.25
    )
    yield Row("a whole search", whole, "one solve of PEPit", oracle)
    yield Row(
        "advice by formula",
        best_seconds(partial(advise, 0.1, 1, rule, 1000)),
        "one solve of PEPit",
        oracle,
    )
