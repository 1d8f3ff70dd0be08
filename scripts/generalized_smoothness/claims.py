"""Judge the benchmark's claims, and compare the methods that leave a saddle."""

import math

from optatlas.core.intervals import mean_interval
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Score
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number
from optatlas.studies.generalized_smoothness import verdicts
from optatlas.studies.shared.firstorder.results import Results
from optatlas.studies.shared.firstorder.runs import skips

NOTES = (
    "The framework is reconstructed from the paper's abstract. The rhos, all constants, level GD "
    "and the quasi-Newton procedure are ours, not the paper's.",
    "An oracle call is a gradient or a Hessian product. Steps of the tuned baselines are chosen "
    "for each run, and that tuning is not counted.",
)


def main(step: Step) -> None:
    results = Results(step)
    claims = [*verdicts.probes(results), *verdicts.promises(results), *verdicts.escapes(results)]
    names = verdicts.where(results, start="orthogonal") or list(results.settings("solve"))
    calls, certified = (results.table(m, names[:1]) for m in ("calls_to_minimum", "certified"))
    if calls.empty:
        calls, certified = results.table("calls_to_minimum"), results.table("certified")
    order = sorted(calls, key=lambda m: (-certified[m].mean(), calls[m].mean()))
    theirs = (*verdicts.CERTAIN[:2], *verdicts.RANDOM)
    method, baseline = pair = Matchup.pick(order, ["perturbed_gd"], besides=theirs)
    problems = list(calls.index.unique("problem"))
    ends = (
        f"{step.labels[m]} reaches a certified minimum in {number(calls[m].mean())} oracle calls"
        if calls[m].mean() < math.inf
        else f"{step.labels[m]} reaches a certified minimum in {certified[m].mean():.0%} of runs"
        for m in order
        if m in (*pair.names, "lbfgs")
    )
    sentence = (
        f"On {', '.join(problems)}, {'; '.join(ends)}. The paper's promise is that gradients alone "
        "get there, not that they are fastest."
    )
    outcome = pair.by_ratio(calls)
    if baseline and certified[method].mean() != certified[baseline].mean():
        outcome = pair.by_difference(-certified[pair.names].dropna())
    label = "Oracle calls to a certified minimum"
    pair.findings(
        Headline(label, mean_interval(calls[method].dropna())),
        outcome,
        sentence,
        claims,
        [*NOTES, *verdicts.local_note(results), *skips(step)],
        score=Score("calls_to_minimum", label, problems),
    ).save(step.public)
