"""The benchmark's claims."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from optatlas.core.intervals import exact, mean_interval, ratio_interval
from optatlas.report.claims import Claim, Source, judge, untested
from optatlas.report.metrics import values
from optatlas.studies.asgo.instances import RANKS

MARGIN = 0.05
"""In nats a token: about what another seed moves a small model's loss by."""


class Lead(NamedTuple):
    """A claim that one tuned optimiser ends at least ``least`` nats below another."""

    id: str
    source: Source
    method: str
    rival: str
    least: float = 0.0
    metric: str = "test_loss"


LEADS = (
    Lead("released_beats_adamw", "paper", "asgo_released", "adamw"),
    Lead("released_near_muon", "paper", "asgo_released", "muon", -MARGIN),
    Lead("beats_adamw", "ours", "asgo", "adamw", 0.1),
    Lead("near_muon", "ours", "asgo", "muon", -MARGIN),
    Lead("beats_muon", "ours", "asgo", "muon"),
    Lead("beats_shampoo", "ours", "asgo", "shampoo"),
    Lead("beats_adamw_in_equal_time", "ours", "asgo", "adamw", metric="equal_time_loss"),
)


def convex_claims(metrics: pd.DataFrame) -> Iterator[Claim]:
    worst = exact(values(metrics, "share_of_bound", "ASGO, left").max())
    statement = "On every convex run, the analysed form's summed gap is within its bound."
    yield judge("convex_bound", statement, "paper", worst, at_most=1)

    def gaps(rule: str, metric: str = "mean_gap") -> np.ndarray:
        return np.array([values(metrics, metric, rule, f"rank {rank}") for rank in RANKS])

    def block(rule: str) -> np.ndarray:
        return values(metrics, "mean_gap", rule, "block-diagonal Hessian")

    own, rivals = gaps("ASGO, left"), np.minimum(block("AdaGrad, diagonal"), block("ASGO, right"))
    # The first gap falls with the rank too, so a run that never moved would pass on that alone.
    halved = 2 * own / gaps("ASGO, left", "first_gap")
    ratios = {
        "low_rank": (
            "ASGO's mean gap is under half the first one, and falls with the gradients' rank.",
            np.vstack([own[:-1] / own[1:], halved]).max(0),
        ),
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


def model_claims(metrics: pd.DataFrame, labels: Mapping[str, str]) -> Iterator[Claim]:
    """The paper's claims, and those of ours whose two optimisers ran."""
    for id, source, method, rival, least, metric in LEADS:
        how = f"{least:g} nats below" if least > 0 else f"at most {-least:g} nats above"
        statement = (
            f"At equal {'steps' if metric == 'test_loss' else 'time'}, {labels[method]} ends "
            f"{how if least else 'below'} tuned {labels[rival]}."
        )
        own, other = values(metrics, metric, method), values(metrics, metric, rival)
        if len(own) and len(other):
            lead = mean_interval(other - own)
            yield judge(id, statement, source, lead, at_least=least)
        elif source == "paper":
            reason = f"It needs {method} and {rival}, as at standard size."
            yield untested(id, statement, source, reason)


def cost_claim(own: np.ndarray, adamw: np.ndarray) -> Claim:
    """From the seconds of a step in each turn."""
    statement = "A whole step with ASGO costs at most 1.25 times one with AdamW."
    ratio = ratio_interval(own, adamw)
    return judge("step_cost", statement, "ours", ratio, at_most=1.25, samples="turns")
