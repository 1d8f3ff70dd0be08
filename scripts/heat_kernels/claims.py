"""Judge the benchmark's claims."""

from functools import partial

from optatlas.core.intervals import mean_interval
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Score
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number
from optatlas.studies.heat_kernels.verdicts import (
    HEAT,
    identities,
    matches_the_best,
    reactions,
    relocation,
)
from optatlas.studies.shared.campaigns.comparison import RELOCATED, Searches
from optatlas.studies.shared.campaigns.keys import Search

NOTES = (
    "The pipeline is a reconstruction from the paper's abstract and the defaults of the MCBO "
    "library. The default trust region is ours; the method heat_paper has the published one.",
    "BODi here is its kernel inside our loop. The MaxSAT instance and the reaction screen are "
    "generated; the setting files adds real ones.",
)


def main(step: Step) -> None:
    found = Searches(step)
    plans = {
        job.problem: Search(**job.spec.settings["search"])
        for job in step.inputs("search")
        if "file" not in job.spec.settings
    }
    pests = [name for name, plan in plans.items() if plan.task == "pest"]
    long = [name for name in found.problems if name.removesuffix(RELOCATED) in pests]
    problem = (long or found.problems)[0]
    best = found.best(problem)
    method = next((name for name in HEAT if name in best), str(best.columns[0]))
    baseline = found.strongest(problem, (*HEAT, method))
    pair = Matchup(method, baseline)
    highest, first = found.maximises(problem), str(found.strongest(problem, ()))
    reached = "; ".join(
        f"{found.labels[name]} reaches {number(best[name].mean())}"
        for name in dict.fromkeys([first, *pair.names])
    )
    pair.findings(
        Headline(f"Mean best value on {problem}", mean_interval(best[method].dropna())),
        pair.by(partial(found.lead, problem), 0),
        f"On {problem}, {found.labels[first]} finds the best values on average. {reached} "
        f"({'higher' if highest else 'lower'} is better).",
        claims=[
            *identities(found),
            relocation(found, "bodi"),
            relocation(found, "heat"),
            matches_the_best(found, plans),
            reactions(found),
        ],
        notes=NOTES,
        score=Score("highest" if highest else "lowest", "Best value found", [problem], highest),
    ).save(step.public)
