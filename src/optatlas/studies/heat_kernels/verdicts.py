"""The benchmark's claims."""

from dataclasses import replace

from optatlas.core.intervals import exact, mean_interval
from optatlas.report.claims import Claim, Verdict, judge, untested
from optatlas.report.wording import number
from optatlas.studies.shared.campaigns.comparison import RELOCATED, Searches
from optatlas.studies.shared.campaigns.keys import Search

HEAT = ("heat", "heat_paper", "hamming_matern", "hamming_rational", "additive", "invariant")
TASKS = ("maxsat", "pest", "labs", "contamination", "ackley")
ENOUGH_SEEDS, PAPER_EVALUATIONS, ROUNDING = 10, 200, 1e-10


def identities(found: Searches) -> list[Claim]:
    gaps = found.metrics.groupby("metric")["value"].max()
    same = "The COMBO, CASMOPOLITAN and one-hot RBF kernels equal the closed-form heat kernel."
    blind = "Shuffling each factor's levels leaves the heat kernel's Gram matrix unchanged."
    return [
        judge("equivalence", same, "paper", exact(gaps["equivalence_gap"]), at_most=ROUNDING),
        judge("gram_invariance", blind, "paper", exact(gaps["relocation_gap"]), at_most=ROUNDING),
    ]


def relocation(found: Searches, method: str) -> Claim:
    """On the first relocated problem: with several, one interval in twenty would mislead."""
    id, moved = f"{method}_relocation", [name for name in found.problems if RELOCATED in name]
    effect = "gets worse" if method == "bodi" else "does neither better nor worse"
    statement = f"{found.labels[method]} {effect} when the optimum is relocated."
    if not moved or method not in found.best(moved[0]):
        return untested(id, statement, "paper", f"Run {method} on a problem with relocate: true.")
    problem = moved[0].removesuffix(RELOCATED)
    loss = mean_interval(found.losses(moved[0])[method] - found.losses(problem)[method])
    note = f"The figure is the loss in best value on {problem}."
    claim = judge(id, statement, "paper", loss, at_least=ROUNDING, note=note)
    if loss.count < ENOUGH_SEEDS:
        return replace(claim, verdict="inconclusive", reason=f"Run {ENOUGH_SEEDS} seeds. {note}")
    if method == "bodi":
        return claim
    verdict: Verdict = "holds" if loss.low <= 0 <= loss.high else "does not hold"
    reason = (
        f"Measured {number(loss.value)} ({number(loss.low)} to {number(loss.high)} over "
        f"{loss.count} seeds); the interval must include 0. {note}"
    )
    return replace(claim, threshold=0.0, verdict=verdict, reason=reason)


def matches_the_best(found: Searches, plans: dict[str, Search]) -> Claim:
    id = "matches_the_best"
    statement = (
        "With relocated optima, the heat kernel is no more than 2 standard errors behind the best "
        "baseline on at least 4 of the 5 tasks."
    )
    close = {}
    for name, plan in plans.items():
        full = plan.task in TASKS and plan.relocate and plan.evaluations >= PAPER_EVALUATIONS
        if full and (other := found.strongest(name + RELOCATED, HEAT)):
            losses = found.losses(name + RELOCATED)
            if "heat" in losses and len(lead := (losses[other] - losses["heat"]).dropna()) > 2:
                close[plan.task] = lead.mean() >= -2 * lead.sem() - ROUNDING
    if len(close) < len(TASKS):
        return untested(id, statement, "paper", "Run heat and a baseline at standard size.")
    behind = ", ".join(task for task, near in close.items() if not near) or "none"
    note = f"Tasks where it is behind: {behind}."
    return judge(id, statement, "paper", exact(sum(close.values())), at_least=4, note=note)


def reactions(found: Searches) -> Claim:
    """On the first table among the files, or else on the generated one."""
    id = "reaction_table"
    statement = "On a table of reaction yields, the heat kernel finds more than random search."
    tables = [name for name in found.problems if found.maximises(name)]
    tables = [name for name in tables if {"heat", "random"} <= set(found.best(name))]
    if not tables:
        return untested(id, statement, "ours", "Run heat and random on a table, as at quick size.")
    problem = next((name for name in tables if "." in name), tables[0])
    note = f"The figure is its lead in best yield on {problem}."
    lead = found.lead(problem, "heat", "random")
    return judge(id, statement, "ours", lead, at_least=ROUNDING, note=note)
