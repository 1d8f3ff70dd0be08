"""The benchmark's claims."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from optatlas.core.intervals import exact, mean_interval, ratio_interval
from optatlas.pipeline.step import Step
from optatlas.report.claims import Claim, Source, judge, untested
from optatlas.report.metrics import values
from optatlas.studies.asgo.instances import RANKS

LEADS: tuple[tuple[str, Source, str, str, str, float], ...] = (  # ..., the least lead in nats
    ("released_beats_adamw", "paper", "asgo_released", "adamw", "test_loss", 0),
    ("released_beats_muon", "paper", "asgo_released", "muon", "test_loss", 0),
    ("beats_adamw", "ours", "asgo", "adamw", "test_loss", 0.1),
    ("near_muon", "ours", "asgo", "muon", "test_loss", -0.05),
    ("beats_muon", "paper", "asgo", "muon", "test_loss", 0),
    ("beats_shampoo", "paper", "asgo", "shampoo", "test_loss", 0),
    ("beats_soap", "ours", "asgo", "soap", "test_loss", 0),
    ("dasgo_beats_adamw", "paper", "dasgo", "adamw", "test_loss", 0),
    ("beats_adamw_in_equal_time", "ours", "asgo", "adamw", "equal_time_loss", 0),
    ("beats_muon_in_equal_time", "ours", "asgo", "muon", "equal_time_loss", 0),
)


def convex_claims(metrics: pd.DataFrame) -> Iterator[Claim]:
    worst = exact(values(metrics, "share_of_bound", "ASGO, left").max())
    statement = "On every convex run, the analysed form's summed gap is within its bound."
    yield judge("convex_bound", statement, "paper", worst, at_most=1)

    def gaps(rule: str) -> np.ndarray:
        return np.array([values(metrics, "mean_gap", rule, f"rank {rank}") for rank in RANKS])

    def block(rule: str) -> np.ndarray:
        return values(metrics, "mean_gap", rule, "block-diagonal Hessian")

    own, rivals = gaps("ASGO, left"), np.minimum(block("AdaGrad, diagonal"), block("ASGO, right"))
    ratios = {
        "low_rank": ("ASGO's gap falls with the gradients' rank.", (own[:-1] / own[1:]).max(0)),
        "convex_shampoo": (
            "At each rank its gap is at most Shampoo's.",
            (own / gaps("Shampoo, summed")).max(0),
        ),
        "block_diagonal": (
            "On a block-diagonal Hessian the left side beats the right, and diagonal AdaGrad.",
            block("ASGO, left") / rivals,
        ),
    }
    for id, (statement, ratio) in ratios.items():
        note = "The figure is the least favourable ratio of tuned mean gaps."
        yield judge(
            id, statement, "paper", mean_interval(ratio), at_most=1, samples="draws", note=note
        )


def model_claims(step: Step, metrics: pd.DataFrame, order: list[str]) -> Iterator[Claim]:
    for id, source, method, rival, metric, lead in LEADS:
        how = (
            f"{lead:g} nats below"
            if lead > 0
            else f"at most {-lead:g} nats above"
            if lead
            else "below"
        )
        equal = "time" if metric == "equal_time_loss" else "steps"
        statement = (
            f"At equal {equal}, {step.labels[method]} ends {how} tuned {step.labels[rival]}."
        )
        own, other = values(metrics, metric, method), values(metrics, metric, rival)
        if not len(own) or not len(other):
            yield untested(
                id, statement, source, f"It needs {method} and {rival}, as at standard size."
            )
        else:
            yield judge(id, statement, source, mean_interval(other - own), at_least=lead)
    statement = "A whole step with ASGO costs at most 1.25 times one with AdamW."
    if {"asgo", "adamw"} <= set(order) and step.inputs("race"):
        ratio = ratio_interval(
            *(np.load(step.input("race") / f"times/{m}.npy") for m in ("asgo", "adamw"))
        )
        yield judge("step_cost", statement, "ours", ratio, at_most=1.25, samples="turns")
    else:
        yield untested("step_cost", statement, "ours", "It needs asgo, adamw and some turns.")
