"""Judge the benchmark's claims."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from optatlas.core.intervals import Estimate, mean_interval, ratio_interval
from optatlas.pipeline.step import Step
from optatlas.report.claims import Claim, Source, judge, untested
from optatlas.report.findings import Findings, Headline, compare
from optatlas.report.metrics import by_seed
from optatlas.studies.cdro.results import NOTES, UNTOUCHED, ranked
from optatlas.training.cdro.settings import BUILTIN, Problem

SHIFTED, ABOVE_ZERO = "shifted_accuracy", 1e-9  # the second marks claims that a tie fails
ABLATIONS = ("frozen_selector", "no_cross_entropy", "cross_entropy_only")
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


def main(step: Step) -> None:
    metrics, problems = step.metrics(), step.setting("problems", dict[str, Problem])
    run = list(dict.fromkeys(metrics["problem"]))
    first = next(name for name in [*problems, *run] if name in run)
    order, shifted = ranked(metrics, first), by_seed(metrics, first, SHIFTED)
    method = "cdro" if "cdro" in order else order[0]
    others = [name for name in order if name != method]
    baseline = next(iter([name for name in others if name not in ABLATIONS] or others), UNTOUCHED)
    names = step.labels | {UNTOUCHED: "the untouched model"}
    sentence = (
        f"On shifted examples {names[method]} takes accuracy from {shifted[UNTOUCHED].mean():.3f} "
        f"to {shifted[method].mean():.3f}; the strongest baseline ({names[baseline]}) reaches "
        f"{shifted[baseline].mean():.3f}."
    )
    models = {problems[name].model for name in run if name in problems} - {BUILTIN}
    models |= {job.spec.settings.get("model", BUILTIN) for job in step.inputs("prepare")}
    Findings(
        Headline("Shifted accuracy", share_interval(shifted[method])),
        method,
        baseline,
        compare(mean_interval(shifted[method] - shifted[baseline]), 0),
        sentence,
        claims=[
            *claims(metrics, first, {n: p for n, p in problems.items() if n in run}),
            time_claim(step),
        ],
        notes=[
            *NOTES,
            *matched(metrics, names),
            "Every method had the same batches and as many rates, chosen on validation triples. "
            "Generated sentences are few, so the test sets repeat some that training saw.",
            f"Pretrained models run: {len(models - {BUILTIN})}; the paper has twelve.",
        ],
    ).save(step.public)


def matched(metrics: pd.DataFrame, names: dict[str, str]) -> Iterator[str]:
    """The problems on which some baseline's mean is within a point of CdRO's, or over it."""
    found = []
    for problem in dict.fromkeys(metrics["problem"]):
        means = by_seed(metrics, problem, SHIFTED).mean().drop(list(ABLATIONS), errors="ignore")
        if "cdro" in means and (rivals := means.drop("cdro")).max() >= means["cdro"] - 0.01:
            best = f"{names[str(rivals.idxmax())]} {rivals.max():.3f}"
            found.append(f"{problem} ({best}, CdRO {means['cdro']:.3f})")
    if found:
        yield f"A baseline ties or wins in shifted accuracy on: {'; '.join(found)}."


def share_interval(shares: pd.Series) -> Estimate:
    mean = mean_interval(shares)
    return Estimate(mean.value, max(mean.low, 0), min(mean.high, 1), mean.count)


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
