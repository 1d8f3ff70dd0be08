"""Judge the claims, and compare RODS with its strongest rival."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from optatlas.core.intervals import Estimate, mean_interval, median_interval, size_interval
from optatlas.diffusion.scores import mean_auc, recall_at, share
from optatlas.pipeline.step import Step
from optatlas.report.claims import Claim, Source, judge, untested
from optatlas.report.findings import Headline, Listing
from optatlas.report.matchup import Matchup
from optatlas.studies.rods.pooled import DETECTORS, Pool, pools
from optatlas.studies.rods.wording import in_percent, percent, spanned

FEWEST_BAD, MODELS = 100, 3
FAMILY = ("rods", "rods_sas", "rods_constant", "always_on")
NOTES = (
    "The method is a reconstruction from the paper's abstract and from public summaries. The "
    "calibrated thresholds, the two-pass repair and both benchmarks are ours: the paper's faces "
    "and hands have no automatic label.",
    "Corrected is a share of Euler's hallucinations, and new failures a share of its clean "
    "samples, on the same seeds. Intervals are over all models' samples, given those models.",
    "Calibration, tuning and test seeds are disjoint. The residual and the trajectory's variance "
    "get the best of five noise levels on the tuning seeds; the index's settings are fixed.",
)


def rival(pool: Pool, method: str) -> str | None:
    others = [name for name in pool.methods if name not in (*FAMILY, method)]
    return min(others, key=lambda name: pool[f"bad_{name}"].mean(), default=None)


def excess(pool: Pool, method: str, other: str) -> Estimate:
    return mean_interval(pool[f"bad_{method}"].astype(float) - pool[f"bad_{other}"])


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


def tables(pool: Pool, labels: dict[str, str]) -> Iterator[Listing]:
    rates = np.array([0.05, share(pool["flagged"][~pool["bad"]]).value])
    rows = []
    for name in pool.detectors:
        recalls = np.mean([recall_at(*pair, rates) for pair in pool.scored(name)], axis=0)
        rows.append([DETECTORS[name], spanned(mean_auc(pool.scored(name))), *map(percent, recalls)])
    columns = [f"recall at {percent(rate)} false positives" for rate in rates]
    yield Listing(f"Detectors on {pool.problem}", ["detector", "AUC", *columns], rows)
    rows = []
    for name in sorted(pool.methods, key=lambda name: pool[f"bad_{name}"].mean()):
        found = pool.repairs(name)
        shares = (share(found.after), found.corrected, found.broken)
        rows.append([labels[name], *(spanned(value, percent) for value in shares)])
    columns = ["sampler", "hallucinated", "corrected", "new failures"]
    yield Listing(f"Samplers on {pool.problem}, best first", columns, rows)


def main(step: Step) -> None:
    found, labels = pools(step), step.labels
    metrics = step.metrics().query("method == 'rods'")
    times = step.curves().query("metric == 'time_over_euler'")
    claims = []
    for pool in found:
        seeds = [trial.seed for trial in pool.trials]
        own, timings = (
            t[(t["problem"] == pool.problem) & t["seed"].isin(seeds)] for t in (metrics, times)
        )
        made = [*detection(pool), *correction(pool, labels), *side_effects(own, timings["value"])]
        claims += [qualified(claim, pool) for claim in made]

    pool = found[0]
    method = "rods" if "rods" in pool.methods else pool.methods[0]
    pair, repairs = Matchup(method, rival(pool, method)), pool.repairs(method)
    sentence = (
        f"On {pool.problem}, {labels[method]} takes hallucinations from "
        f"{percent(repairs.before.mean())} to {percent(repairs.after.mean())} of samples"
    )
    if baseline := pair.baseline:
        rate = percent(pool[f"bad_{baseline}"].mean())
        sentence += f"; the strongest baseline ({labels[baseline]}) leaves {rate}"
    pair.findings(
        Headline(f"Hallucinations corrected on {pool.problem}", in_percent(repairs.corrected), "%"),
        pair.by(partial(excess, pool), 0, higher_is_better=False),
        f"{sentence}.",
        claims=claims,
        notes=NOTES,
        warnings=[
            f"Model {trial.seed} of {own_pool.problem} counts for no verdict: {trial.fault}."
            for own_pool in found
            for trial in own_pool.every
            if trial.fault
        ],
        tables=[table for own_pool in found for table in tables(own_pool, labels)],
    ).save(step.public)
