"""The claims about trained networks."""

from collections.abc import Iterator

import numpy as np

from optatlas.core.intervals import Estimate, exact, geometric_interval
from optatlas.report.claims import Claim, Source, judge, untested
from optatlas.report.wording import number
from optatlas.studies.emulators.comparison import Results

ARCHITECTURES = ("convnet", "resnet", "dilated_resnet", "unet", "fno", "transformer")
MISSING = "This run lacks its experiment; standard size has it."
BOUNDS: tuple[tuple[str, Source, str, float, float, str], ...] = (
    ("advection_first_step", "paper", "xi_1", 0.98, 1.02, "matches it after one step"),
    ("advection_superiority", "paper", "xi_10", -np.inf, 0.8, "beats it after ten steps"),
    ("burgers_superiority", "paper", "xi_10", -np.inf, 0.9, "beats it after ten steps"),
    ("burgers_published", "ours", "xi_10", -np.inf, 0.65, "reaches the authors' best ξ at step 10"),
)
REGIMES: tuple[tuple[str, Source, str, str], ...] = (
    ("picard", "paper", "burgers", "The advantage shrinks as the coarse solver iterates more."),
    ("horizon", "ours", "advection", "The advantage shrinks on longer training trajectories."),
)
DIVERGED, SHRINKS = 10, 1.05


def over_seeds(ratios: np.ndarray) -> Estimate:
    """The geometric mean with its interval. One diverged seed makes it infinite."""
    return exact(np.inf) if np.isinf(ratios).any() else geometric_interval(ratios)


def experiment_claims(results: Results) -> Iterator[Claim]:
    for id, source, metric, low, high, words in BOUNDS:
        problem = id.partition("_")[0]
        statement = f"On {problem}, a network trained on the coarse solver {words}."
        values, note = best(results, problem, metric)
        if len(values):
            estimate = over_seeds(values)
            yield judge(id, statement, source, estimate, at_least=low, at_most=high, note=note)
        else:
            yield untested(id, statement, source, MISSING)
    yield state_space(results)
    yield architectures(results)
    yield from (regime(results, *row) for row in REGIMES)
    yield stable(results)
    yield from (against_better_solver(results, problem) for problem in results.main)


def stable(results: Results) -> Claim:
    statement = f"No network diverges: on advection and burgers, ξ at step 10 is under {DIVERGED}."
    runs = {
        f"the {results.labels[name]} on {problem}": values.max()
        for problem in ("advection", "burgers")
        for name in results.networks(problem)
        if len(values := results.values(problem, name, "xi_10"))
    }
    if not runs:
        return untested("stable", statement, "ours", MISSING)
    note = f"That is the worst seed of {(worst := max(runs, key=runs.__getitem__))}."
    return judge("stable", statement, "ours", exact(runs[worst]), at_most=DIVERGED, note=note)


def best(results: Results, problem: str, metric: str) -> tuple[np.ndarray, str]:
    """The seeds' values for the network that is best on validation states, and a note naming it."""
    if not (networks := results.networks(problem)):
        return np.empty(0), ""
    note = f"The network is the {results.labels[networks[0]]}."
    return results.values(problem, networks[0], metric), note


def state_space(results: Results) -> Claim:
    statement = (
        "A linear kernel trained on advection's mode 1 beats the solver's step on modes 1 to 5."
    )
    if not len(values := results.values("advection", "stencil", "xi_1_other_states")):
        return untested("state_space", statement, "paper", MISSING)
    network, note = best(results, "advection", "xi_1_other_states")
    if len(network):
        note = f"The best network on mode 1 has ξ = {number(np.median(network))} there."
    return judge("state_space", statement, "paper", over_seeds(values), at_most=1, note=note)


def architectures(results: Results) -> Claim:
    statement = "On burgers, at least four of the six architectures reach ξ < 0.95 at some step."
    if not set(ARCHITECTURES) <= set(results.networks("burgers")):
        return untested("architectures", statement, "paper", MISSING)
    least = {
        name: over_seeds(results.values("burgers", name, "least_xi")) for name in ARCHITECTURES
    }
    counts = (
        sum(getattr(e, end) < 0.95 for e in least.values()) for end in ("value", "high", "low")
    )
    value, low, high = counts
    estimate = Estimate(value, low, high, least["convnet"].count)
    note = ", ".join(f"{results.labels[name]} {number(e.value)}" for name, e in least.items())
    return judge(
        "architectures", statement, "paper", estimate, at_least=4, note=f"Least ξ: {note}."
    )


def regime(results: Results, knob: str, source: Source, problem: str, statement: str) -> Claim:
    """Compare the sweep's far end with the plain experiment, seed by seed."""
    sweep = {
        data.about["variation"]["value"]: name
        for name, data in results.variations(problem, knob).items()
    }
    if not sweep:
        return untested(f"regime_{knob}", statement, source, MISSING)
    method = results.trained(sweep[max(sweep)])[0]
    plain = results.values(problem, method, "xi_10")
    varied = {value: results.values(sweep[value], method, "xi_10") for value in sorted(sweep)}
    if not len(plain):
        return untested(f"regime_{knob}", statement, source, "Set steps to 10 or more.")
    found = ", ".join(
        f"{number(np.median(xi))} with {knob} {value}" for value, xi in varied.items()
    )
    note = (
        f"That is the factor on the {results.labels[method]}'s ξ at step 10, which goes from "
        f"{number(np.median(plain))} to {found}."
    )
    estimate = over_seeds(varied[max(sweep)] / plain)
    if np.median(plain) >= 1:
        estimate, note = exact(0), f"There is no advantage to shrink. {note}"
    return judge(f"regime_{knob}", statement, source, estimate, at_least=SHRINKS, note=note)


def against_better_solver(results: Results, problem: str) -> Claim:
    id = f"{problem}_against_better_solver"
    statement = f"On {problem}, the best network beats a slightly better solver after ten steps."
    values, note = best(results, problem, "xi_10")
    if not len(values):
        return untested(id, statement, "ours", "Add a network to methods, and run ten steps.")
    ratio = over_seeds(values / results.values(problem, "better_solver", "xi_10"))
    return judge(
        id, statement, "ours", ratio, at_most=1, note=f"That is the ratio of errors. {note}"
    )
