"""Judge the claims, and compare the two-policy method with its strongest rival."""

from optatlas.core.intervals import mean_interval
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Score
from optatlas.report.matchup import Matchup
from optatlas.report.metrics import by_seed
from optatlas.report.wording import number
from optatlas.studies.bilevel_rl.names import SHORT_SIGHTED
from optatlas.studies.bilevel_rl.verdicts import (
    OURS,
    design_claims,
    gains_on,
    race_claims,
    rate_claims,
)

NOTES = (
    "The method and its schedule are reconstructions from the paper's abstract.",
    "Slopes are fitted to the error that was achieved, the mean squared gradient of Phi. On the PL "
    "problem a batch's mean noise is drawn directly, which is exact for normal noise.",
    "Methods get equal labels and equal environment steps, counting both policies. Alternating "
    "training cannot design the regulator's reward: the designer's cost has no direct gradient.",
)


def main(step: Step) -> None:
    metrics = step.metrics()
    name, *_ = raced = dict.fromkeys(job.problem for job in step.inputs("race"))
    claims = [*rate_claims(step.curves()), *design_claims(metrics)]
    claims += [claim for each in raced for claim in race_claims(each, gains_on(metrics, each))]
    returns = by_seed(metrics, name, "return")
    method = next((m for m in OURS if m in returns), returns.columns[0])
    order = returns.mean().sort_values(ascending=False, kind="stable").index
    pair = Matchup.pick(order, [method], besides=(*OURS, "true_reward"))
    found = mean_interval(returns[method])
    sentence = f"On {name}, {step.labels[method]} has a mean return of {number(found.value)}."
    for other in (*pair.names[1:], "true_reward"):
        if other in returns and other != method:
            sentence += f" {step.labels[other]} has {number(returns[other].mean())}."
    if len(shaping := by_seed(metrics, SHORT_SIGHTED, "return").mean()):
        sentence += (
            f" A short-sighted learner gets {number(shaping['penalty'])} on a reward that two "
            f"policies shape, and {number(shaping['true_reward'])} on the true reward."
        )
    pair.findings(
        Headline(f"Return on {name}", found),
        pair.by_difference(-returns),
        sentence,
        claims,
        NOTES,
        score=Score(
            "return", "Mean return", [name], higher_is_better=True, references=["true_reward"]
        ),
    ).save(step.public)
