"""Judge the benchmark's claims."""

from functools import partial

from optatlas.core.files import read_json
from optatlas.core.intervals import exact
from optatlas.pipeline.step import Step
from optatlas.report.claims import judge
from optatlas.report.findings import Headline
from optatlas.report.matchup import Matchup
from optatlas.studies.auctions.comparison import (
    about,
    against,
    ranking,
    revenue,
    revenue_ratio,
    truthful,
)
from optatlas.studies.auctions.verdicts import VARIANTS, ratio_claim, revenue_claims, speed_claims

NOTES = (
    "The released recipe follows the authors' code. It needs thousands of steps to pass the "
    "grand bundle, so it is below it at smoke and quick size. The warm start is our variant.",
    "The paper's own baselines (big and small bundles, Bundle-RochetNet) are reconstructions.",
    "Size pricing lets the buyer pick any set, so it is a price table and not a short list.",
    "The exact programs are optimal for a small sample only; that is why they earn so little here.",
)


def main(step: Step) -> None:
    problem = step.inputs("generate")[0].problem
    ranked = ranking(step, problem)
    method, baseline = pair = Matchup.pick(ranked, [name for name in ranked if name in VARIANTS])
    claims = [truthful(step)]
    for variant in VARIANTS:
        claims += [*revenue_claims(step, variant), *speed_claims(step, variant)]
    statement = "Bundle search earns more than random bundles, with as many offers."
    claims.append(
        ratio_claim(step, "search", statement, "ours", "bundle_search", ("random_bundles",), 1)
    )
    for job in step.inputs("check_generators"):
        worst = max(abs(row["misfit"]) for row in read_json(job / "misfits.json")["rows"])
        statement = "The generators match all 16 measured CATS settings within the tolerances."
        claims.append(judge("generators", statement, "ours", exact(worst), at_most=1))
    pair.findings(
        Headline(f"Revenue on {problem}", revenue(step, problem, method), "a buyer"),
        pair.by(partial(revenue_ratio, step, problem), 1),
        against(step, problem, method, baseline) if baseline else "No baseline was run.",
        claims=claims,
        notes=NOTES,
        warnings=[
            w for job in step.inputs("generate") for w in about(step, job.problem)["warnings"]
        ],
    ).save(step.public)
