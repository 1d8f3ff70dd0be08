"""The benchmark's claims."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from optatlas.core.intervals import mean_interval, median_interval, size_interval
from optatlas.diffusion.scores import mean_auc, share
from optatlas.report.claims import Claim, judge, untested
from optatlas.report.wording import number
from optatlas.studies.rods.comparison import excess
from optatlas.studies.rods.pooled import Pool

FEWEST_BAD, MODELS = 100, 3
FALSE_POSITIVES = 0.2
"""The share of clean samples that may be flagged where recall is judged."""


def detection(pool: Pool) -> Claim:
    text = f"The index flags over 70% of hallucinations at {FALSE_POSITIVES:.0%} false positives."
    caught = [
        scores[bad] > np.quantile(scores[~bad], 1 - FALSE_POSITIVES)
        for scores, bad in pool.scored("curvature")
        if not bad.all()
    ]
    recall = share(np.concatenate([np.zeros(0, bool), *caught]))
    note = f"Its AUC is {number(mean_auc(pool.scored('curvature')).value)}."
    return judge("recall", text, "paper", recall, at_least=0.7, samples="samples", note=note)


def correction(pool: Pool, labels: dict[str, str]) -> Iterator[Claim]:
    """A sample that lost an object is neither corrected nor left unbroken."""
    for method in ("rods", "rods_constant"):
        texts = {
            f"corrected.{method}": f"{labels[method]} corrects over 25% of hallucinations.",
            f"new_failures.{method}": f"{labels[method]} breaks at most 0.2% of clean samples.",
        }
        if method not in pool.methods:
            missing = f"Add {method} to methods."
            yield from (untested(*item, "paper", missing) for item in texts.items())
            continue
        found, (first, second) = pool.repairs(method), texts.items()
        yield judge(*first, "paper", found.corrected, at_least=0.25, samples="samples")
        yield judge(*second, "paper", found.broken, at_most=0.002, samples="samples")
    about = "beats_random", "RODS leaves fewer faults than a random nudge behind the same gate."
    if {"rods", "random_nudge"} <= set(pool.methods):
        gap, note = excess(pool, "rods", "random_nudge"), "That is its rate less the nudge's."
        yield judge(*about, "ours", gap, at_most=-1e-3, samples="samples", note=note)
    else:
        yield untested(*about, "ours", "Add rods and random_nudge to methods.")


def side_effects(metrics: pd.DataFrame, times: pd.Series) -> Iterator[Claim]:
    values = {str(metric): rows["value"] for metric, rows in metrics.groupby("metric")}
    if not values:
        return
    text = "RODS keeps the frequencies of the modes within 0.05 of Euler's."
    shift = size_interval(values["mode_shift"])
    yield judge("diversity", text, "paper", shift, at_most=0.05, samples="models")
    if "spread_over_euler" in values:
        text, least = "RODS keeps the spread of clean samples within 10% of Euler's.", 0.9
        ratio = mean_interval(values["spread_over_euler"])
    else:
        text, least = "RODS adds at most 10% to the sliced Wasserstein distance.", -np.inf
        ratio = mean_interval(values["sliced_wasserstein_over_euler"])
    yield judge("quality", text, "paper", ratio, at_least=least, at_most=1.1, samples="models")
    text = "RODS takes at most 1.5 times Euler's time."
    calls = [values[f"{way}_calls"].mean() for way in ("forward", "backward")]
    note = f"It makes {calls[0]:g} forward and {calls[1]:g} backward passes."
    ratio = median_interval(times)
    yield judge("time", text, "paper", ratio, at_most=1.5, samples="timings", note=note)


def qualified(claim: Claim, pool: Pool) -> Claim:
    """Name the problem, and withhold a verdict that its models cannot carry."""
    claim = replace(
        claim, id=f"{pool.problem}.{claim.id}", statement=f"{pool.problem}: {claim.statement}"
    )
    count, bad = len(pool.trials), int(pool["bad"].sum())
    if claim.value is None:
        return claim
    if not pool.valid or bad < FEWEST_BAD:
        why = f"Only {bad} test samples are hallucinated, and {FEWEST_BAD} are needed"
        why = why if pool.valid else "No model passes the validity gate"
        reason = f"{claim.reason} {why}: run standard size, or raise updates and samples."
        return replace(claim, verdict="inconclusive", reason=reason)
    if count < MODELS:
        models = "a single model" if count == 1 else f"{count} models"
        return replace(claim, reason=f"{claim.reason} This is of {models}; standard has {MODELS}.")
    return claim
