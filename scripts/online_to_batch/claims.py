"""Judge the benchmark's claims."""

import math

from optatlas.core.intervals import exact
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Score
from optatlas.report.matchup import Matchup
from optatlas.report.wording import number
from optatlas.studies.online_to_batch.verdicts import COUNT, VARIANTS, ratio, verdicts
from optatlas.studies.shared.firstorder.results import Results
from optatlas.studies.shared.firstorder.runs import skips

NOTES = (
    "The method is reconstructed from the paper's abstract and a digest. The tight constants, the "
    "restart and the growing ball are ours.",
    "Methods that need a bounded set get a ball of twice the minimiser's length. The gap is looked "
    "at whenever the gradients have grown by 2%, off the clock and uncounted.",
)


def main(step: Step) -> None:
    results = Results(step)
    problems = results.settings("solve")
    logistic = [n for n, p in problems.items() if p["loss"] == "logistic"]
    logistic += list(results.settings("solve", "files"))
    counts = results.table(COUNT, logistic)
    counts = counts if len(counts) else results.table(COUNT)

    claims, behind = verdicts(results, counts), ratio(counts, VARIANTS, "lbfgs")
    order = counts.median().sort_values(kind="stable").index
    method, _ = pair = Matchup.pick(order, ["universal"], besides=VARIANTS)
    sentence = "; ".join(
        f"{step.labels[name]} needs a median of {number(counts[name].median())} gradients"
        for name in pair.names
    )
    if behind.low > 1:
        sentence += (
            f". L-BFGS is the better tool on a smooth loss: the best variant needs "
            f"{number(behind.value)} times its gradients. The paper does not claim to beat it"
        )
    headline = Headline("Gradients, as a share of UniXGrad's", ratio(counts, (method,), "unixgrad"))
    if math.isnan(headline.estimate.value):
        headline = Headline("Median gradients to the target", exact(counts[method].median()))
    outcome = pair.by(lambda own, other: ratio(counts, (own,), other), 1, higher_is_better=False)
    notes = [*NOTES, *skips(step)]
    raced = list(counts.index.unique("problem"))
    score = Score(COUNT, "Gradients to the target", raced, average="median")
    pair.findings(headline, outcome, sentence + ".", claims, notes, score=score).save(step.public)
