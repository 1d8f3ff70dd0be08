"""The benchmark's claims."""

import pandas as pd

from optatlas.core.intervals import Estimate, exact, mean_interval
from optatlas.report.claims import Claim, judge, untested
from optatlas.report.wording import number
from optatlas.studies.shared.campaigns.comparison import RELOCATED, Searches
from optatlas.studies.shared.campaigns.keys import Search

HEAT = ("heat", "heat_paper", "hamming_matern", "hamming_rational", "additive", "invariant")
TASKS = ("maxsat", "pest", "labs", "contamination", "ackley")
PAPER_EVALUATIONS, ROUNDING = 200, 1e-10
MARGIN = 0.1
"""A difference under this share of the gain over random search is too small to matter."""


def identities(found: Searches) -> list[Claim]:
    gaps = found.metrics.groupby("metric")["value"].max()
    same = "The COMBO, CASMOPOLITAN and one-hot RBF kernels equal the closed-form heat kernel."
    blind = "Shuffling each factor's levels leaves the heat kernel's Gram matrix unchanged."
    return [
        judge("equivalence", same, "paper", exact(gaps["equivalence_gap"]), at_most=ROUNDING),
        judge("gram_invariance", blind, "paper", exact(gaps["relocation_gap"]), at_most=ROUNDING),
    ]


def _gain(losses: pd.DataFrame) -> float:
    """What the best method gains over random search, which puts tasks on one scale."""
    return losses["random"].mean() - losses.mean().min()


def relocation(found: Searches, method: str) -> Claim:
    """On the first relocated problem: with several, one interval in twenty would mislead."""
    id = f"{method}_relocation"
    moved = [name + RELOCATED for name in found.problems if name + RELOCATED in found.problems]
    effect = "loses more than" if method == "bodi" else "changes by less than"
    statement = (
        f"When the optimum is relocated, {found.labels[method]} {effect} a tenth of the best "
        "method's gain over random search."
    )
    if not moved or not {method, "random"} <= set(found.best(moved[0])):
        reason = f"Run {method} and random on a problem with relocate: true."
        return untested(id, statement, "paper", reason)
    problem = moved[0].removesuffix(RELOCATED)
    before, after = found.losses(problem), found.losses(moved[0])
    if (gain := _gain(before)) <= 0:
        return untested(id, statement, "paper", "No method beats random search: raise evaluations.")
    loss = mean_interval((after[method] - before[method]) / gain)
    note = f"On {problem} that gain is {number(gain)}."
    if method == "bodi":
        return judge(id, statement, "paper", loss, at_least=MARGIN, note=note)
    return judge(id, statement, "paper", loss, at_least=-MARGIN, at_most=MARGIN, note=note)


def matches_the_best(found: Searches, plans: dict[str, Search]) -> Claim:
    """A task counts only if its whole interval is within the margin, so noise cannot help."""
    id = "matches_the_best"
    statement = (
        "With relocated optima, on at least 4 of the 5 tasks the heat kernel trails the best "
        "baseline by less than a tenth of the gain over random search."
    )
    leads = {}
    for name, plan in plans.items():
        full = plan.task in TASKS and plan.relocate and plan.evaluations >= PAPER_EVALUATIONS
        if full and {"heat", "random"} <= set(losses := found.losses(name + RELOCATED)):
            lead = losses[found.strongest(name + RELOCATED, HEAT)] - losses["heat"]
            leads[plan.task] = mean_interval(lead.dropna() / max(_gain(losses), ROUNDING))
    if len(leads) < len(TASKS):
        return untested(id, statement, "paper", "Run heat and its baselines at standard size.")
    value, low, high = (
        sum(getattr(lead, end) >= -MARGIN for lead in leads.values())
        for end in ("value", "low", "high")
    )
    shares = ", ".join(f"{task} {number(lead.value)}" for task, lead in leads.items())
    count = Estimate(value, low, high, min(lead.count for lead in leads.values()))
    note = f"Its lead, as a share of that gain: {shares}."
    return judge(id, statement, "paper", count, at_least=4, note=note)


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
