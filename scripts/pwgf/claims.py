"""Judge the claims, and compare the flow with its strongest rival."""

import numpy as np

from optatlas.core.intervals import geometric_interval
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Listing, Score
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number
from optatlas.studies.pwgf.verdicts import probe_claims, race_claims, share

LEAST_LOSS = 1e-15  # every built-in F is 0 at best, but for rounding
OURS = ("pwgf", "pwgf_paper")
NOTES = (
    "The method and both benchmarks are reconstructions from public summaries of the paper. The "
    "eigenvector step and the certificate are ours.",
    "An evaluation is one value, gradient or Hessian product. Those on doubled particles count "
    "twice, and the final certificate is not counted.",
)


def main(step: Step) -> None:
    metrics, jobs = step.metrics(), step.inputs("race")
    kinds = {j.problem: j.spec.settings.get("instance", {}).get("kind", "mmd") for j in jobs}
    raced = metrics[metrics["problem"].str.endswith(" start")]
    runs = raced.pivot_table("value", ["problem", "method", "seed"], "metric", sort=False)
    runs = runs.reset_index()
    names = runs["problem"].str.extract(r"(.*), (\w+) start")
    runs["kind"], runs["start"] = names[0].map(kinds), names[1]

    problem = runs["problem"].iloc[0]
    first = {str(m): rows for m, rows in runs.query("problem == @problem").groupby("method")}
    losses = {name: rows["loss"].to_numpy().clip(LEAST_LOSS) for name, rows in first.items()}
    ranked = sorted(first, key=lambda name: np.log(losses[name]).mean())
    method, _ = pair = Matchup.pick(ranked, OURS)
    done, every = share(runs.query("method == @method")["certified"])
    ends = (
        f"{step.labels[name]} reaches F = {number(geometric_interval(losses[name]).value)} in "
        f"{number(first[name]['evaluations'].mean())} evaluations"
        for name in sorted(pair.names, key=ranked.index)
    )
    sentence = (
        f"On {problem}, {'; '.join(ends)}. Over all problems, {step.labels[method]} ends certified "
        f"in {done} of {every} runs. The paper's promise is to leave saddles, not to be fastest."
    )
    counts = runs.pivot_table("certified", "problem", "method", aggfunc="sum", sort=False)
    cells = [[p, *("" if np.isnan(v) else f"{v:g}" for v in row)] for p, row in counts.iterrows()]
    title = f"Runs that end certified, of {runs['seed'].nunique()}"
    paper = "pwgf_paper" if "pwgf_paper" in set(runs["method"]) else "pwgf"
    stand_in = ["The published mode was not run: its claims are judged with eigenvector steps."]
    pair.findings(
        Headline(f"Final F on {problem}", geometric_interval(losses[method])),
        pair.by(lambda a, b: geometric_interval(losses[a] / losses[b]), 1, higher_is_better=False),
        sentence,
        claims=[*race_claims(runs, paper), *probe_claims(metrics, step.curves())],
        notes=[*NOTES, *(stand_in if paper == "pwgf" else ())],
        tables=[Listing(title, ["problem", *(step.labels[name] for name in counts)], cells)],
        score=Score("loss", "Final F", [problem], average="geometric"),
    ).save(step.public)
