"""The benchmark's claims."""

from dataclasses import replace

from optatlas.bayesopt.rules import DELTA
from optatlas.bayesopt.theory import older_exponent
from optatlas.core.intervals import median_interval, proportion_interval
from optatlas.report.claims import Claim, judge, untested
from optatlas.report.wording import number
from optatlas.studies.gp_ucb.plays import Plays

GRID_EFFECT, SHORT_HORIZON = 0.1, 1000


def rate(plays: Plays, *, matern: bool) -> Claim:
    """Matern's theorem leaves the power of its logarithm open, so it is held to a plain root."""
    id = "matern_regret" if matern else "se_regret"
    statement = "With the squared exponential kernel, regret grows no faster than sqrt(T) ln T."
    if matern:
        statement = "With a smooth Matern kernel, regret grows no faster than sqrt(T)."
    fitting = [
        name
        for name in plays.with_methods("gp_ucb")
        if plays.covered(name) and plays.paths[name].refine and bool(plays.paths[name].nu) == matern
    ]
    if not fitting:
        return untested(
            id, statement, "paper", "Run gp_ucb on such paths with refine, as at quick size."
        )
    problem, paths = fitting[0], plays.paths[fitting[0]]
    coarse, fine, excess = (
        plays.table(problem, name)["gp_ucb"]
        for name in ("regret_slope", "finer_grid_slope", "excess_slope")
    )
    slopes, limit = (coarse, 0.5) if matern else (excess, 0.0)
    note = (
        f"It is the median exponent of {'regret' if matern else 'regret / (sqrt(t) ln t)'} on "
        f"{problem}; its 90% quantile is {number(slopes.quantile(0.9))}. On a finer grid the "
        f"median exponent of regret goes from {number(coarse.median())} to {number(fine.median())}."
    )
    if paths.nu:
        note += f" The older bound's is {number(older_exponent(paths.nu, paths.dimension))}."
    slope = median_interval(slopes)
    claim = judge(id, statement, "paper", slope, at_most=limit, samples="paths", note=note)
    if abs(coarse.median() - fine.median()) > GRID_EFFECT:
        return undecided(claim, "The grid affects the slope: raise side, or add paths.")
    if matern and claim.verdict == "does not hold" and median_interval(excess).low <= 0:
        return undecided(claim, "A logarithm could explain the excess: raise steps.")
    return unless_short(claim, paths.steps)


def undecided(claim: Claim, why: str) -> Claim:
    return replace(claim, verdict="inconclusive", reason=f"{claim.reason} {why}")


def unless_short(claim: Claim, steps: int) -> Claim:
    if claim.verdict != "does not hold" or steps >= SHORT_HORIZON:
        return claim
    return undecided(claim, "A horizon this short is all exploration: run at quick size.")


def gather(plays: Plays) -> list[Claim]:
    statements = {
        "inputs_concentrate": "GP-UCB gains at most 0.7 of the information that MVR gains.",
        "concentration_grows": "That share is lower at T than at T/8.",
    }
    if not (problems := plays.with_methods("gp_ucb", "mvr")):
        return [untested(id, s, "paper", "Run gp_ucb and mvr.") for id, s in statements.items()]
    steps = plays.paths[problems[0]].steps
    early, late = (plays.information_ratio(problems[0], time) for time in (steps // 8, steps))
    note = f"On {problems[0]} the median goes from {early.median():.2f} to {late.median():.2f}."
    tests = zip(statements.items(), (late, late - early), (0.7, 0.0), strict=True)
    claims = [
        judge(id, statement, "paper", median_interval(v), at_most=limit, samples="paths", note=note)
        for (id, statement), v, limit in tests
    ]
    return [unless_short(claim, steps) for claim in claims]


def bound(plays: Plays) -> Claim:
    id = "regret_bound"
    statement = "Regret is below the bound from the realised information gain on 90% of paths."
    if not (problems := plays.with_methods("gp_ucb")):
        return untested(id, statement, "paper", "Run gp_ucb.")
    # Problems share their seeds' random numbers, so a seed counts once, and only if all hold.
    shares = [
        plays.table(p, "regret")["gp_ucb"] / plays.table(p, "regret_bound")["gp_ucb"]
        for p in problems
    ]
    worst = [max(path) for path in zip(*shares, strict=True)]
    held = proportion_interval(sum(share <= 1 for share in worst), len(worst))
    note = f"Regret is at most {number(max(worst))} of the bound."
    return judge(id, statement, "paper", held, at_least=1 - DELTA, samples="paths", note=note)
