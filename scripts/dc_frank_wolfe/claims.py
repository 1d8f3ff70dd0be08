"""Judge the benchmark's claims."""

import pandas as pd

from optatlas.core.intervals import exact, size_interval
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Listing, Score
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number
from optatlas.studies.dc_frank_wolfe.comparison import gaps
from optatlas.studies.dc_frank_wolfe.verdicts import assignments, savings, theory
from optatlas.studies.shared.firstorder.results import Results
from optatlas.studies.shared.firstorder.runs import skips

NOTES = (
    "The method follows the authors' code, and the bounds are reconstructed from standard "
    "results. The restarts with tabu search are ours.",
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
        score = Score("gradients", "Gradients", average="median")
        alone.findings(headline, "not compared", sentence, claims, NOTES, score=score).save(
            step.public
        )
        return
    for method, own in runs.items():
        for (name, seed), gap in own.dropna().to_dict().items():
            labels = {"problem": name, "method": str(method), "seed": seed}
            step.measure("gap_to_best_known", gap, "%", timed=True, **labels)
    order = [str(name) for name in means.mean().sort_values(kind="stable").index]
    variants = [name for name in order if name.startswith("dcfw")]
    pair = Matchup.pick(order, ("dcfw_tabu", "dcfw"), besides=variants)
    shown = [name for name in order if name in (order[0], *pair.names, "dcfw")]
    sentence = f"{step.labels[order[0]]} is best. The mean gap to the best known cost is " + (
        ", ".join(f"{number(means[name].mean())}% for {step.labels[name]}" for name in shown)
    )
    if "dcfw" in shown[1:]:
        sentence += ", which is the paper's method alone, with no restarts or local search"
    pair.findings(
        Headline("Mean gap to the best known cost", size_interval(means[pair.method]), "%"),
        pair.by_difference(means),
        sentence + ".",
        claims,
        [*NOTES, *skips(step)],
        tables=[table(step, results, runs[order])],
        score=Score("gap_to_best_known", "Gap to the best known cost", list(means.index)),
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
