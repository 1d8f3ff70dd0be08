"""Judge the benchmark's claims."""

import numpy as np

from optatlas.pipeline.step import Step
from optatlas.report.matchup import Matchup
from optatlas.report.metrics import values
from optatlas.studies.asgo.comparison import ranking, trial_listing
from optatlas.studies.asgo.verdicts import convex_claims, cost_claim, model_claims
from optatlas.studies.shared.corpora.comparison import corpus_note, loss_findings, ranked

OURS = ("asgo", "asgo_released", "dasgo")
NOTES = (
    "The method follows the authors' code; the convex bound is our derivation. ASGO here adds "
    "Nesterov's momentum, preconditions square matrices on the left and takes a root at every "
    "fifth step; ASGO as released does none of these.",
    "Every optimiser had the same number of trials, on a seed that the reported runs do not use.",
)


def main(step: Step) -> None:
    metrics, order = step.metrics(), ranked(step)
    pair = Matchup.pick(order, [name for name in order if name in OURS])
    claims = [*convex_claims(metrics), *model_claims(metrics, step.labels)]
    if {"asgo", "adamw"} <= set(order) and step.inputs("race"):
        times = (np.load(step.input("race") / f"times/{name}.npy") for name in ("asgo", "adamw"))
        claims.append(cost_claim(*times))
    loss_findings(
        step,
        pair,
        {name: values(metrics, "test_loss", name) for name in pair.names},
        claims=claims,
        notes=[*NOTES, corpus_note(step)],
        tables=[ranking(step), trial_listing(step)],
    ).save(step.public)
