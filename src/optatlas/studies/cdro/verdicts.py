"""The benchmark's claims."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from optatlas.core.intervals import mean_interval, ratio_interval
from optatlas.report.claims import Claim, Source, judge, untested
from optatlas.report.metrics import by_seed
from optatlas.studies.cdro.comparison import SHIFTED, UNTOUCHED
from optatlas.training.cdro.settings import Problem

CLEAR, HEADROOM = 0.02, 0.1
"""The least lead that counts as a win; and the most share of the matrices at which a random
choice of them leaves room for one."""
ROBUST = "robust accuracy"
"""The lower of the accuracies in distribution and shifted. A model that only turned its shortcut
round would have a high shifted one."""


class Lead(NamedTuple):
    """A claim that CdRO leads a rival by at least ``least``, on the problems of one ``kind``."""

    id: str
    source: Source
    statement: str
    kind: str
    rival: str
    least: float = CLEAR
    metric: str = ROBUST
    sign: int = 1


LEADS = (
    Lead("less_shortcut", "paper", "CdRO's robust accuracy is at least 30 points over that of "
         "fine-tuning on the originals.", "first", "originals", 0.3),
    Lead("keeps_accuracy", "ours", "In distribution it loses at most 2 points to fine-tuning on "
         "the originals.", "first", "originals", -CLEAR, "accuracy"),
    Lead("beats_full", "paper", "Averaged over the problems, its robust accuracy is 2 points over "
         "that of full fine-tuning on the same triples.", "all", "full"),
    Lead("beats_lora", "paper", "Averaged over the problems, its robust accuracy is 2 points over "
         "that of LoRA on the same triples.", "all", "lora"),
    Lead("selection_matters", "paper", "With few matrices at a time, its choice is 2 points better "
         "than a random one that is drawn as often.", "few matrices", "random"),
    Lead("near_largest", "ours", "With few matrices at a time, its choice is within 5 points of "
         "that of the largest gradients.", "few matrices", "largest", -0.05),
    Lead("fewer_confident_errors", "paper", "On shifted free answers it is confidently wrong at "
         "least 2 points less often than the untouched model.", "free answers", UNTOUCHED, CLEAR,
         "confident_wrong", -1),
    Lead("keeps_knowledge", "paper", "A pretrained model's loss on unrelated text ends at least "
         "0.02 nats below that of full fine-tuning.", "pretrained", "full", CLEAR,
         "unrelated_loss", -1),
)  # fmt: skip


def _table(metrics: pd.DataFrame, problem: str, metric: str) -> pd.DataFrame:
    if metric != ROBUST:
        return by_seed(metrics, problem, metric)
    return by_seed(metrics, problem, SHIFTED).clip(upper=by_seed(metrics, problem, "accuracy"))


def claims(metrics: pd.DataFrame, first: str, problems: Mapping[str, Problem]) -> Iterator[Claim]:
    ran = list(dict.fromkeys(metrics["problem"]))
    kinds = {
        "first": [first],
        "all": ran,
        "few matrices": [name for name, p in problems.items() if p.training.share <= HEADROOM],
        "free answers": [name for name, p in problems.items() if p.task == "destinations"],
        "pretrained": ran,  # only such a model has the metric
    }
    for id, source, statement, kind, rival, least, metric, sign in LEADS:
        tables = {name: _table(metrics, name, metric) for name in kinds[kind]}
        tables = {name: t[["cdro", rival]] for name, t in tables.items() if {"cdro", rival} <= {*t}}
        most = max(map(len, tables.values()), default=0)
        if used := {name: table for name, table in tables.items() if len(table) == most}:
            means = pd.concat(used.values()).groupby("seed").mean()
            own, other = means["cdro"], means[rival]
            note = f"CdRO has {own.mean():.3f} against {other.mean():.3f} ({', '.join(used)})."
            lead = mean_interval(sign * (own - other))
            yield judge(id, statement, source, lead, at_least=least, note=note)
        elif source == "paper":
            size = "paper" if kind == "pretrained" else "standard"
            reason = f"It needs cdro and {rival} on such a problem, as at {size} size."
            yield untested(id, statement, source, reason)


def time_claim(own: np.ndarray, full: np.ndarray) -> Claim:
    """From the seconds of a run in each turn."""
    statement = "CdRO takes at most 1.2 times as long as full fine-tuning on the same triples."
    return judge("time", statement, "ours", ratio_interval(own, full), at_most=1.2, samples="turns")
