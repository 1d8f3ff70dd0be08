"""Judge the rates, and compare the best SGD with the best of the other samplers."""

import numpy as np

from optatlas.core.intervals import mean_interval
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Listing, Score
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number
from optatlas.studies.semidiscrete_ot.verdicts import minimax_note, rate_claims

OURS = ("tuned_sgd", "preconditioned_sgd", "projected_sgd")
NOTES = (
    "The published method is a reconstruction from the abstract and from POT's documentation. "
    "The tuned default and the preconditioner are ours.",
    "Early transients make slopes too steep, so they are tested on one side.",
    "Newton's method is the reference wherever it applies, so it misassigns nothing there.",
)


def main(step: Step) -> None:
    metrics, problem = step.metrics(), step.inputs("generate")[0].problem
    races = metrics[(metrics["metric"] == "misassigned") & metrics["seed"].notna()]
    means = races.pivot_table(index="problem", columns="method", values="value", sort=False)
    wrong = {
        str(m): rows["value"] for m, rows in races[races["problem"] == problem].groupby("method")
    }
    ranked = sorted(wrong, key=lambda name: wrong[name].mean()) or ["Voronoi cells"]
    wrong["Voronoi cells"] = metrics.query("method == 'Voronoi cells'")["value"][:1]
    method, baseline = pair = Matchup.pick(ranked, OURS, besides=["newton"])
    sentence = "No sampling baseline was run."
    if baseline:
        own, other = (number(wrong[name].mean()) for name in (method, baseline))
        sentence = (
            f"At an equal budget, {step.labels[method]} misassigns {own}% of points; the strongest "
            f"sampling baseline ({step.labels[baseline]}) misassigns {other}%."
        )
    if "newton" in wrong:
        sentence = f"Newton's method, which needs a box or an image, is exact here. {sentence}"
    cells = [[p, *("" if np.isnan(v) else number(v) for v in row)] for p, row in means.iterrows()]
    columns = ["problem", *(step.labels[name] for name in means)]
    pair.findings(
        Headline(f"Points misassigned on {problem}", mean_interval(wrong[method]), "%"),
        pair.by_ratio(wrong),
        sentence,
        claims=list(rate_claims(step)),
        notes=[*NOTES, minimax_note(step)],
        tables=[Listing("Points misassigned (%), at the largest budget", columns, cells)],
        score=Score("misassigned", "Points misassigned", [problem], references=["Voronoi cells"]),
    ).save(step.public)
