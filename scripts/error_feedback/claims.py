"""Judge the benchmark's claims."""

import numpy as np

from optatlas.core.intervals import exact, geometric_interval
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Score, compare
from optatlas.report.matchup import Matchup
from optatlas.report.metrics import values
from optatlas.report.wording import number
from optatlas.studies.error_feedback.verdicts import hooks, practice, theory_claims, worst

NOTES = (
    "The rates at the best step are the authors'. The formula for any other step is ours: it "
    "agrees with the search, and is not proved.",
    "Bytes are what one worker sends, with 32-bit values and indices.",
)


def main(step: Step) -> None:
    metrics = step.metrics()
    sent = metrics[metrics["metric"] == "tuned_bytes"]
    alone, unlike = sent["problem"].unique()[:2]
    table = metrics[metrics["problem"] == unlike].pivot_table("value", "method", "metric")
    order = list(table.sort_values(["tuned_bytes", "final_gap"]).index)
    ours = [name for name in order if name in ("ef", "ef21")]
    method, baseline = pair = Matchup.pick(order, ours)
    own, other = (values(metrics, "tuned_bytes", str(name), unlike) for name in (method, baseline))

    def told(name: str) -> str:
        if np.isfinite(amount := table["tuned_bytes"][name]):
            return f"{step.labels[name]} sends {number(amount / 1e3)} kB to reach the target"
        return f"{step.labels[name]} gets to a gap of {number(table['final_gap'][name])}"

    score = Score("tuned_bytes", "Bytes to reach the target", [unlike], average="geometric")
    if not np.isfinite(own).all():
        score = Score("final_gap", "Gap to the minimum at the end", [unlike], average="geometric")
    if baseline and not np.isfinite([*own, *other]).all():
        own, other = (values(metrics, "final_gap", name, unlike) for name in (method, baseline))
    ratio = geometric_interval(own / other if baseline else [])
    theory = step.curves().pivot_table("value", ["problem", "x", "method"], "metric")
    pair.findings(
        Headline(
            "Largest gap between the SDP and the formula",
            exact(worst(theory.eval("sdp - formula").abs())),
        ),
        compare(ratio, 1, higher_is_better=False),
        f"On unlike workers {'; '.join(map(told, pair.names))}.",
        claims=[
            *theory_claims(theory, metrics),
            *practice(metrics, alone, unlike),
            *hooks(metrics),
        ],
        notes=NOTES,
        score=score,
    ).save(step.public)
