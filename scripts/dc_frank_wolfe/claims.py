"""Judge the benchmark's claims."""

import pandas as pd

from optatlas.core.intervals import exact, size_interval
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Listing
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number
from optatlas.studies.dc_frank_wolfe.comparison import gaps
from optatlas.studies.dc_frank_wolfe.spec import TIMED
from optatlas.studies.dc_frank_wolfe.verdicts import assignments, savings, theory
from optatlas.studies.shared.firstorder.results import Results
from optatlas.studies.shared.firstorder.runs import skips

NOTES = (
    "The method follows the authors' code, and the bounds are standard ones: the paper's text was "
    "not available. The restarts with tabu search are ours.",
    "An instance with no .sln file is judged against the best cost that any run found.",
    "Methods are compared on the Frank-Wolfe gap. The DC gap depends on the split.",
)


def main(step: Step) -> None:
    results = Results(step)
    runs = gaps(results)
    means = runs.groupby("problem").mean()
    claims = [*theory(results), *savings(results), *assignments(means)]
    if means.empty:
        counts = results.table("gradients").median().sort_values(kind="stable")
        headline = Headline("Median gradients", exact(counts.iloc[0]))
        alone, sentence = Matchup(str(counts.index[0]), None), "No assignment was run."
        alone.findings(headline, "not compared", sentence, claims, NOTES).save(step.public)
        return
    order = [str(name) for name in means.mean().sort_values(kind="stable").index]
    variants = [name for name in order if name.startswith("dcfw")]
    pair = Matchup.pick(order, ("dcfw_tabu", "dcfw"), besides=variants)
    sentence = "; ".join(
        f"{step.labels[name]} is on average {number(means[name].mean())}% above the best known cost"
        for name in pair.names
    )
    local = next((name for name in order if name in TIMED[1:]), None)
    if local and "dcfw" in order and order.index(local) < order.index("dcfw"):
        sentence += (
            f". Local search beats DC-FW alone, which is {number(means['dcfw'].mean())}% above"
        )
    dear = results.paired("gradients", ["projected", "dcfw_saving"]).median()
    if dear["projected"] < dear["dcfw_saving"]:
        sentence += ". On the quadratics, projected gradients need fewer gradients than DC-FW"
    pair.findings(
        Headline("Mean gap to the best known cost", size_interval(means[pair.method]), "%"),
        pair.by_difference(means),
        sentence + ".",
        claims,
        [*NOTES, *skips(step)],
        tables=[table(step, results, runs[order])],
    ).save(step.public)


def table(step: Step, results: Results, runs: pd.DataFrame) -> Listing:
    converged, rows = results.table("converged", runs.index.unique("problem")), []
    for method, own in runs.items():
        done = f"{converged[method].mean():.0%}" if method in converged else ""
        reached = f"{(own <= 1e-9).sum()} of {own.count()}"
        rows.append(
            [step.labels[str(method)], number(own.mean()), number(own.median()), reached, done]
        )
    columns = ["method", "mean gap (%)", "median gap (%)", "best reached", "relaxation converged"]
    return Listing("Assignment", columns, rows)
