"""Judge the claims, and compare the network with the best classical kernel."""

from optatlas.core.intervals import mean_interval
from optatlas.pipeline.step import Step
from optatlas.report.claims import Claim
from optatlas.report.findings import Headline, Score
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number
from optatlas.studies.extent.shape_verdicts import shape_claims
from optatlas.studies.extent.spec import TUNED
from optatlas.studies.extent.verdicts import Errors, kernel_claims

NOTES = (
    "The networks are reconstructions from the paper's abstract and the description of its code, "
    "and are far smaller than its own except at paper size. No figure here is the paper's.",
    "A width error is the worst over 2,000 directions, averaged over clouds. With under three "
    "seeds, intervals are over clouds, and speak of those trained networks alone.",
)


def main(step: Step) -> None:
    metrics, curves = step.metrics(), step.curves()
    settings = {job.problem: job.spec.settings for job in step.inputs("evaluate")}
    claims: list[Claim] = []
    for problem, given in settings.items():
        claims += kernel_claims(
            Errors(curves, problem), metrics.query("problem == @problem"), given
        )

    errors = Errors(curves, list(settings)[-1])
    ranked = sorted(errors.rows["method"].unique(), key=lambda name: errors.of(name).mean())
    pair = Matchup.pick(ranked, list(TUNED))
    own, shown = errors.of(pair.method), [m for m in ranked if m in (*pair.names, "nearest")]
    listed = ", ".join(f"{number(errors.of(m).mean())} for {step.labels[m]}" for m in shown)
    sentence = (
        f"On {errors.problem}, {step.labels[ranked[0]]} is best. The width error is {listed}."
    )
    pair.findings(
        Headline(f"Width error on {errors.problem}", mean_interval(own)),
        pair.by_ratio({name: errors.of(name) for name in pair.names}),
        sentence,
        claims=[*claims, *shape_claims(step)],
        notes=NOTES,
        score=Score("error_usual", "Width error", [errors.problem]),
    ).save(step.public)
