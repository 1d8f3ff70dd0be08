"""Judge the benchmark's claims, and compare the methods that leave a saddle."""

import math

from optatlas.core.intervals import mean_interval, ratio_interval
from optatlas.pipeline.step import Step
from optatlas.report.findings import Findings, Headline, compare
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
    calls, certified = (results.table(m, names[:1]) for m in ("calls_to_target", "certified"))
    if calls.empty:
        calls, certified = results.table("calls_to_target"), results.table("certified")
    order = sorted(calls, key=lambda m: (-certified[m].mean(), calls[m].mean()))
    method = "perturbed_gd" if "perturbed_gd" in order else order[0]
    theirs = (*verdicts.CERTAIN, *verdicts.RANDOM, method)
    baseline = next(
        (m for m in order if m not in theirs), next((m for m in order if m != method), None)
    )
    shown = dict.fromkeys(
        m for m in (method, baseline or "", "quasi_newton", "lbfgs") if m in order
    )
    sentence = f"On {calls.index[0][0]}: " + "; ".join(
        f"{step.labels[m]} takes {number(calls[m].mean())} oracle calls, and "
        f"{certified[m].mean():.0%} of its runs end certified"
        for m in shown
    )
    ratio = ratio_interval([], [])
    if baseline:  # a run that ends on a saddle has not reached the target
        cost = calls.where(certified > 0, math.inf)
        ratio = ratio_interval(cost[method], cost[baseline])
    outcome = compare(ratio, 1, higher_is_better=False)
    if baseline and certified[method].mean() != certified[baseline].mean():
        outcome = compare(mean_interval((certified[method] - certified[baseline]).dropna()), 0)
    headline = Headline("Oracle calls to the target", mean_interval(calls[method].dropna()))
    notes = [*NOTES, *skips(step)]
    Findings(headline, method, baseline, outcome, sentence + ".", claims, notes).save(step.public)
