"""Judge the benchmark's claims."""

from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Listing, Score
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number
from optatlas.studies.adamw_l1.verdicts import bounds, densities, rate_claims, slope

NOTES = (
    "The theorem's settings and constants are a reconstruction, and are as implemented here.",
    "The theorem bounds a rate. It does not claim that its settings beat tuned ones.",
)


def main(step: Step) -> None:
    metrics, curves = step.metrics(), step.curves()
    problem = curves["problem"].iloc[0]
    first = curves[curves["problem"] == problem]
    rows = metrics[(metrics["problem"] == problem) & (metrics["metric"] == "mean_l1_norm")]
    norms = rows.pivot_table("value", "seed", "method")
    order = list(norms.mean().sort_values(kind="stable").index)
    method, _ = pair = Matchup.pick(order, ["theorem"])
    told = (f"{number(norms[name].mean())} with {step.labels[name]}" for name in pair.names)
    sentence = f"In the longest run the gradient's mean l1 norm is {', and '.join(told)}"
    slopes = [
        [noise, step.labels[name], *(slope(rows, name, "l1", axis).value for axis in "Kd")]
        for noise, rows in curves.groupby("problem", sort=False)
        for name in order
    ]
    pair.findings(
        Headline("Exponent of d in the mean l1 norm", slope(first, method, "l1", "d")),
        pair.by_ratio(norms),
        sentence + ".",
        claims=[*bounds(metrics, curves), *rate_claims(first), *densities(metrics)],
        notes=NOTES,
        tables=[
            Listing("Exponents of the mean l1 norm", ["problem", "method", "of K", "of d"], slopes)
        ],
        score=Score("mean_l1_norm", "Mean l1 norm of the gradient", [problem]),
    ).save(step.public)
