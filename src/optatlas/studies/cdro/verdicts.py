"""The benchmark's claims."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from optatlas.core.intervals import mean_interval, ratio_interval
from optatlas.pipeline.step import Step
from optatlas.report.claims import Claim, Source, judge, untested
from optatlas.report.metrics import by_seed
from optatlas.studies.cdro.comparison import SHIFTED, UNTOUCHED
from optatlas.training.cdro.settings import Problem

ABOVE_ZERO = 1e-9  # marks the claims that a tie fails
# The claim, its source, the metric, the rival, the least lead and the statement.
LEADS: tuple[tuple[str, Source, str, str, float, str], ...] = (
    ("less_shortcut", "paper", SHIFTED, "originals", 0.3,
     "CdRO's shifted accuracy is at least 30 points over fine-tuning on the originals."),
    ("keeps_accuracy", "ours", "accuracy", "originals", -0.02,
     "In distribution it loses at most 2 points to fine-tuning on the originals."),
    ("near_lora", "ours", SHIFTED, "lora", -0.02,
     "Its shifted accuracy is within 2 points of LoRA's on the same triples."),
    ("selection_matters", "paper", SHIFTED, "random", ABOVE_ZERO,
     "Its shifted accuracy is over that of its objective on as many random matrices."),
    ("beats_full", "paper", SHIFTED, "full", ABOVE_ZERO,
     "Its shifted accuracy is over that of full fine-tuning on the same triples."),
    ("beats_lora", "paper", SHIFTED, "lora", ABOVE_ZERO,
     "Its shifted accuracy is over that of LoRA on the same triples."),
    ("reward_matters", "paper", SHIFTED, "cross_entropy_only", ABOVE_ZERO,
     "Its shifted accuracy is over that of the cross-entropy alone, with the same selector."),
)  # fmt: skip


def claims(metrics: pd.DataFrame, first: str, problems: dict[str, Problem]) -> Iterator[Claim]:
    def lead(
        id: str,
        source: Source,
        statement: str,
        problem: str | None,
        metric: str,
        rival: str,
        least: float = ABOVE_ZERO,
        sign: int = 1,
    ) -> Claim:
        table = by_seed(metrics, problem or "", metric)
        if not {"cdro", rival} <= set(table):
            reason = f"It needs cdro and {rival} on such a problem, as at standard size."
            return untested(id, statement, source, reason)
        gaps = mean_interval(sign * (table["cdro"] - table[rival]))
        note = f"CdRO has {table['cdro'].mean():.3f} against {table[rival].mean():.3f} ({problem})."
        if least == ABOVE_ZERO and gaps.low == gaps.high == 0:
            reason = f"They tie on every seed. {note}"
            return Claim(id, statement, source, 0.0, (0.0, 0.0), 0.0, "does not hold", reason)
        least = 0 if least == ABOVE_ZERO else least
        return judge(id, statement, source, gaps, at_least=least, note=note)

    for id, source, metric, rival, least, statement in LEADS:
        yield lead(id, source, statement, first, metric, rival, least)
    free = next((name for name, p in problems.items() if p.task == "destinations"), None)
    for id, rival, name in (
        ("fewer_confident_errors", UNTOUCHED, "the untouched model"),
        ("fewer_confident_errors_than_lora", "lora", "LoRA"),
    ):
        statement = f"On shifted free answers it is confidently wrong less often than {name}."
        yield lead(id, "paper", statement, free, "confident_wrong", rival, sign=-1)
    pretrained = next(iter(metrics[metrics["metric"] == "unrelated_loss"]["problem"]), None)
    statement = "A pretrained model's loss on unrelated text rises less than by full fine-tuning."
    yield lead("keeps_knowledge", "paper", statement, pretrained, "unrelated_loss", "full", sign=-1)


def time_claim(step: Step) -> Claim:
    statement = "CdRO takes at most 1.2 times as long as full fine-tuning on the same triples."
    if not step.inputs("race"):
        return untested("time", statement, "ours", "It needs cdro, full and some turns.")
    ratio = ratio_interval(*np.load(step.input("race") / "seconds.npy"))
    return judge("time", statement, "ours", ratio, at_most=1.2, samples="turns")
