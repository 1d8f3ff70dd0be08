"""Judge the benchmark's claims."""

from functools import partial

from optatlas.core.files import read_json
from optatlas.core.intervals import exact
from optatlas.pipeline.step import Step
from optatlas.report.claims import judge
from optatlas.report.findings import Headline, Score
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number
from optatlas.studies.auctions.comparison import (
    about,
    against,
    leads,
    ranking,
    revenue,
    revenue_ratio,
    truthful,
)
from optatlas.studies.auctions.verdicts import METHOD, PAPERS, revenue_claims, strongest

NOTES = (
    "BundleFlow follows the authors' code, but for a first stage that makes the density rise with "
    "a bundle's size, and a shorter second stage. The warm start is our variant.",
    "The paper's own baselines (big and small bundles, Bundle-RochetNet) are reconstructions.",
    "Size pricing lets the buyer pick any set, so it is a price table and not a short list.",
)


def main(step: Step) -> None:
    problem = step.inputs("generate")[0].problem
    method, _ = pair = Matchup.pick(
        ranking(step, problem), (METHOD, "bundleflow_warm", "no_network")
    )
    sentence = against(step, problem, pair.names)
    if rival := strongest(step, PAPERS).get(problem):
        ratio = number(revenue_ratio(step, problem, METHOD, rival).value)
        sentence += f" BundleFlow earns {ratio} times the best of the paper's own baselines."
    claims = [truthful(step), *revenue_claims(step)]
    for job in step.inputs("check_generators"):
        worst = max(abs(row["misfit"]) for row in read_json(job / "misfits.json")["rows"])
        statement = "The generators match all 16 measured CATS settings within the tolerances."
        claims.append(judge("generators", statement, "ours", exact(worst), at_most=1))
    cautions = [c for job in step.inputs("generate") for c in about(step, job.problem)["cautions"]]
    pair.findings(
        Headline(f"Revenue on {problem}", revenue(step, problem, method), "a buyer"),
        pair.by(partial(revenue_ratio, step, problem), 1),
        sentence,
        claims=claims,
        notes=[*NOTES, *dict.fromkeys(cautions)],
        score=Score("revenue", "Revenue from a held-out buyer", [problem], higher_is_better=True),
        leads=leads(step, problem),
    ).save(step.public)
