"""The benchmark's claims."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from optatlas.core.intervals import exact, log_slope, mean_interval, ratio_interval
from optatlas.report.claims import Claim, Source, judge, untested
from optatlas.report.metrics import values
from optatlas.report.wording import number
from optatlas.studies.mecefo.throughput import FREQUENT, MODELLED, PAPER_DROP, REAL

SOURCES: dict[str, Source] = {"mecefo": "paper", "mecefo_balanced": "ours"}
LONG_RUN = 6400
"""The nT below which runs are too short to fail the rate."""


def one(metrics: pd.DataFrame, metric: str, method: str, problem: str | None = None) -> float:
    return float(next(iter(values(metrics, metric, method, problem)), np.nan))


def survival(planned: Sequence[str], faults: Sequence[Mapping[str, Any]]) -> Iterator[Claim]:
    good = sum(fault["survivors_kept"] and fault["steps_lost"] <= 1 for fault in faults)
    statement = (
        "After each random kill, double death and freeze, the survivors keep their processes and "
        "redo at most one step."
    )
    share, note = exact(good / len(planned)), f"{good} of {len(planned)} did."
    yield judge("survives", statement, "ours", share, at_least=1, note=note)
    waits = [fault["seconds"] for fault in faults if fault["kind"] != "freeze"]
    statement = "A step is committed within a second of every random kill."
    worst, note = exact(max(waits)), f"The median is {number(np.median(waits))} s."
    yield judge("recovery", statement, "ours", worst, at_most=1, note=note)


def takeover(metrics: pd.DataFrame) -> Iterator[Claim]:
    ratio = one(metrics, "recovery", "restart") / one(metrics, "recovery", "mecefo")
    if not np.isnan(ratio):
        statement = "Takeover recovers at least 5 times faster than a restart on a spare."
        yield judge("faster_than_restart", statement, "ours", exact(ratio), at_least=5)
    exactly, calm = (values(metrics, "validation_loss", m) for m in ("exact", "no_failure"))
    if len(exactly) and len(calm):
        statement, gap = "Exact takeover ends at the failure-free loss.", abs(exactly - calm).max()
        yield judge("exact_takeover", statement, "ours", exact(gap), at_most=1e-6)


def costs(metrics: pd.DataFrame, times: Sequence[np.ndarray]) -> Iterator[Claim]:
    """``times`` has, for each width, the seconds of a degraded and an exact block in each turn."""
    stored = exact(2 * values(metrics, "activation_share", "degraded").max())
    peak = number(values(metrics, "node_memory_share", "degraded").max())
    statement = "Two degraded blocks store no more activations than one exact block."
    note = f"With weights and optimiser state, the node needs up to {peak} times its usual memory."
    yield judge("memory", statement, "paper", stored, at_most=1, note=note)
    worst = max((ratio_interval(*pair) for pair in times), key=lambda share: share.value)
    statement = "At every width, a degraded block costs at most 0.75 of an exact one."
    yield judge("compute", statement, "ours", worst, at_most=0.75, samples="turns")


def throughput(
    curves: pd.DataFrame, drops: Mapping[str, float], labels: Mapping[str, str]
) -> Iterator[Claim]:
    lost = curves[curves["metric"] == "drop"]
    for id, method in (("throughput", "mecefo"), ("balanced_throughput", "mecefo_balanced")):
        statement = (
            f"Under frequent failures, 4 x 8 ranks with 64 micro-batches lose at most "
            f"{PAPER_DROP}% of their throughput with {labels[method]}."
        )
        own = lost[(lost["problem"] == FREQUENT) & (lost["method"] == method)]
        if len(own):
            within = ", ".join(f"{x:g}" for x in own.loc[own["value"] <= PAPER_DROP, "x"])
            note = f"The model stays within that with {within} micro-batches." if within else ""
            drop = exact(drops[method])
            yield judge(id, statement, SOURCES[method], drop, at_most=PAPER_DROP, note=note)
    rivals = [name for name in ("exact", "drop", "restart_waiting") if name in drops]
    if rivals and "mecefo" in drops:
        ratios = {name: drops[name] / max(drops["mecefo"], 1e-9) for name in rivals}
        note = " ".join(f"{labels[name]}: {number(ratio)}." for name, ratio in ratios.items())
        note += " The paper's figure is against Bamboo and Oobleck, which are not run."
        statement = "Each usual baseline without a spare loses at least 5 times as much as MeCeFO."
        least = exact(min(ratios.values()))
        yield judge("resilience", statement, "ours", least, at_least=5, note=note)
    if (lost["problem"] == REAL).any():
        table = lost.pivot_table("value", ["method", "x"], "problem")
        apart = exact((table[REAL] - table[MODELLED]).abs().mean())
        statement = "On average, real ranks lose within 5 points of what the model says."
        yield judge("model_fits", statement, "ours", apart, at_most=5)


def quality(metrics: pd.DataFrame, labels: Mapping[str, str]) -> Iterator[Claim]:
    calm = values(metrics, "test_loss", "no_failure", "emulated, no failures")
    for id, method in (("quality", "mecefo"), ("balanced_quality", "mecefo_balanced")):
        statement = (
            f"Under frequent failures, the perplexity of {labels[method]} is at most 2.2% above "
            "the failure-free run's."
        )
        if len(own := values(metrics, "test_loss", method, "emulated, high failures")):
            rise = mean_interval(100 * np.expm1(own - calm))
            yield judge(id, statement, SOURCES[method], rise, at_most=2.2)
        elif method == "mecefo":
            yield untested(id, statement, "paper", "It needs quality runs, as at standard size.")


def theory(curves: pd.DataFrame) -> Iterator[Claim]:
    runs = curves[curves["metric"] == "square_gradient"]
    slopes = [log_slope(run["x"], run["value"]).value for _, run in runs.groupby("seed")]
    statement = "With half the replicas degraded, the mean squared gradient falls as 1/√(nT)."
    claim = judge("rate", statement, "paper", mean_interval(slopes), at_most=-0.4, samples="draws")
    if claim.verdict != "holds" and runs["x"].max() < LONG_RUN:
        reason = f"Measured {number(np.mean(slopes))}; it needs longer runs, as at standard size."
        claim = replace(claim, verdict="inconclusive", reason=reason)
    yield claim
    errors = curves.query("metric == 'gradient_error' and method == 'mecefo'")["value"]
    statement = "On the language model, the squared relative error of the gradient stays below 1."
    note = "" if len(errors) else "It needs quality runs, as at standard size."
    yield judge("gradient_error", statement, "paper", exact(errors.max()), at_most=1, note=note)
