"""The benchmark's claims."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from optatlas.core.intervals import Estimate, mean_interval, median_interval, size_interval
from optatlas.diffusion.scores import mean_auc, share
from optatlas.report.claims import Claim, Source, judge, untested
from optatlas.studies.rods.comparison import excess, rival
from optatlas.studies.rods.pooled import DETECTORS, Pool
from optatlas.studies.rods.wording import percent

FEWEST_BAD, MODELS = 100, 3


def detection(pool: Pool) -> Iterator[Claim]:
    bad, flagged = pool["bad"], pool["flagged"]
    text = "The index flags over 70% of hallucinations."
    note = f"It also flags {percent(share(flagged[~bad]).value)} of clean samples."
    recall = share(flagged[bad])
    yield judge("recall", text, "paper", recall, at_least=0.7, samples="samples", note=note)
    own = mean_auc(pool.scored("curvature"))
    text = "The index ranks hallucinations with an AUC of 0.75 or more."
    yield judge("auc", text, "ours", own, at_least=0.75, samples="samples")
    others = {name: mean_auc(pool.scored(name)) for name in ("residual", "trajectory_variance")}
    name = max(others, key=lambda name: others[name].value)
    best, text = others[name], "The index ranks them at least as well as the simpler detectors."
    gap = Estimate(own.value - best.value, own.low - best.high, own.high - best.low, own.count)
    note = f"The figure is its AUC less that of the {DETECTORS[name].lower()}."
    yield judge("best_detector", text, "ours", gap, at_least=0, samples="samples", note=note)


def correction(pool: Pool, labels: dict[str, str]) -> Iterator[Claim]:
    wanted: list[tuple[str, Source, float]] = [
        ("rods", "paper", 0.25),
        ("rods_constant", "paper", 0.25),
        ("rods_sas", "paper", 0.25),
        ("two_pass", "ours", 0.7),
    ]
    for method, source, least in wanted:
        texts = {
            f"corrected.{method}": f"{labels[method]} corrects over {least:.0%} of hallucinations.",
            f"new_failures.{method}": f"{labels[method]} breaks at most 0.2% of clean samples.",
        }
        if method not in pool.methods:
            yield from (
                untested(*item, source, f"Add {method} to methods.") for item in texts.items()
            )
            continue
        found, (first, second) = pool.repairs(method), texts.items()
        yield judge(*first, source, found.corrected, at_least=least, samples="samples")
        yield judge(*second, source, found.broken, at_most=0.002, samples="samples")
    if "rods" not in pool.methods:
        return
    duels = {
        "beats_random": ("random_nudge", "a random nudge behind the same gate"),
        "best_sampler": (rival(pool, "rods"), "the strongest baseline"),
    }
    for id, (other, named) in duels.items():
        text = f"RODS leaves no more hallucinations than {named}."
        if other and other in pool.methods:
            note, gap = (
                f"The figure is its rate less that of {labels[other]}.",
                excess(pool, "rods", other),
            )
            yield judge(id, text, "ours", gap, at_most=0, samples="samples", note=note)
        else:
            yield untested(id, text, "ours", "Add it to methods.")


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
