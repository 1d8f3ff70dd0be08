"""Judge the benchmark's claims."""

from optatlas.core.intervals import mean_interval
from optatlas.pipeline.step import Step
from optatlas.report.claims import Claim, Source, judge, untested
from optatlas.report.findings import Findings, Headline, compare
from scripts.auctions.comparison import against, payments, ranking, revenue_ratio, truthful

BUNDLEFLOW = ("bundleflow_warm", "bundleflow")
RATIOS = (  # id, method, baseline, least ratio
    ("warm_against_grand", "bundleflow_warm", "grand_bundle", 1.11),
    ("released_against_grand", "bundleflow", "grand_bundle", 1.11),
    ("warm_against_size_pricing", "bundleflow_warm", "size_pricing", 1.0),
)
NOTES = (
    "The released recipe follows the authors' code. It needs thousands of steps to pass the "
    "grand bundle, so it is below it at smoke and quick size. The warm start is our variant.",
    "Size pricing lets the buyer pick any set, so it is a price table and not a short list.",
)


def main(step: Step) -> None:
    problem = step.inputs("generate")[0].problem
    ranked = ranking(step, problem)
    method = next((name for name in ranked if name in BUNDLEFLOW), ranked[0])
    baseline = next((name for name in ranked if name not in (*BUNDLEFLOW, method)), None)
    revenue = mean_interval(payments(step, problem, method))
    Findings(
        Headline(f"Revenue on {problem}", revenue, "a buyer"),
        method,
        baseline,
        compare(revenue_ratio(step, problem, method, baseline), 1) if baseline else "not compared",
        against(step, problem, method, baseline) if baseline else "No baseline was run.",
        claims=[truthful(step), *(ratio_claim(step, problem, *row) for row in RATIOS)],
        notes=NOTES,
    ).save(step.public)


def ratio_claim(
    step: Step, problem: str, id: str, method: str, baseline: str, least: float
) -> Claim:
    statement = (
        f"On {problem}, {step.labels[method]} earns at least {least:g} times as much as "
        f"{step.labels[baseline].lower()}."
    )
    source: Source = "paper" if method == "bundleflow" else "ours"
    if not {method, baseline} <= set(ranking(step, problem)):
        return untested(id, statement, source, f"Add {method} and {baseline} to methods.")
    ratio = revenue_ratio(step, problem, method, baseline)
    return judge(id, statement, source, ratio, at_least=least, samples="test buyers")
