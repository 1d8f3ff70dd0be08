"""The benchmark's claims."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from optatlas.core.intervals import Estimate, log_slope, mean_interval, ratio_interval
from optatlas.report.claims import Claim, judge, untested
from optatlas.report.metrics import by_seed
from optatlas.studies.bilevel_rl.names import BATCHES, PL, RATE, SHORT_SIGHTED

OURS = ("penalty", "penalty_restart")
STEEPEST = 3.4
"""The slope of error^-3, with room for the bound's logarithms."""


def rate_claim(id: str, text: str, curves: pd.DataFrame, problem: str) -> Claim:
    """Judge the slope of samples against the error that they achieved.

    An error that does not fall gives any slope at all, so the fit is of the error on the samples.
    """
    rows = curves[(curves["problem"] == problem) & (curves["method"] == BATCHES)]
    if rows["x"].nunique() < 3:
        return untested(id, text, "paper", "Run the standard size.")
    runs = rows.pivot_table("value", ["seed", "x"], "metric").groupby("seed")
    falls = [log_slope(run["samples"], 1 / run["error"]) for _, run in runs]
    several = len(falls) > 1  # one curve is already a mean over runs, and has only its residuals
    fall = mean_interval([each.value for each in falls]) if several else falls[0]
    ends = [1 / end if end > 1e-9 else np.inf for end in (fall.value, fall.high, fall.low)]
    slope = Estimate(ends[0], ends[1], ends[2], fall.count)
    claim = judge(
        id, text, "paper", slope, at_most=STEEPEST, samples="runs" if several else "accuracies"
    )
    return replace(claim, reason="The error does not fall.") if np.isinf(slope.low) else claim


def rate_claims(curves: pd.DataFrame) -> Iterator[Claim]:
    text = "With a non-convex PL lower level, samples grow as error^-3."
    yield rate_claim("pl_rate", text, curves, PL)
    text = "In continuous reinforcement learning, transitions grow as error^-3."
    yield rate_claim("lqr_rate", text, curves, RATE)
    bias = curves[(curves["metric"] == "bias") & (curves["x"] <= 0.0101)]
    text = "The Hessian-free gradient's error is linear in s."
    found = log_slope(bias["x"], bias["value"])
    yield judge("bias", text, "paper", found, at_least=0.85, at_most=1.15, samples="values of s")


def design_claims(metrics: pd.DataFrame) -> Iterator[Claim]:
    rows = metrics.query("metric == 'gap_closed' and method == 'penalty'").dropna(subset="seed")
    for problem, own in rows.groupby("problem"):
        text = f"Reward design closes at least 95% of the gap on the {problem}."
        id = f"design.{str(problem).split('-')[0]}"
        yield judge(id, text, "ours", mean_interval(own["value"]), at_least=0.95)
    if len(gains := gains_on(metrics, SHORT_SIGHTED)):
        text = "A short-sighted learner gains 10% more on the shaped reward than on the true one."
        found = ratio_interval(gains["penalty"], gains["true_reward"])
        yield judge("shaping", text, "ours", found, at_least=1.1)


def gains_on(metrics: pd.DataFrame, problem: str) -> pd.DataFrame:
    """Returns less that of random actions, as seeds by methods."""
    return by_seed(metrics, problem, "return") - by_seed(metrics, problem, "random_return")


def race_claims(name: str, gains: pd.DataFrame) -> Iterator[Claim]:
    if {"penalty", "alternating"} <= set(gains):
        text = f"On {name}, it gains 1% more over a random policy than alternating training does."
        found = ratio_interval(gains["penalty"], gains["alternating"])
        id = f"beats_alternating.{name}"
        if gains["alternating"].mean() > 0:
            yield judge(id, text, "paper", found, at_least=1.01)
        else:
            yield untested(id, text, "paper", "Nothing was learnt in so few steps; raise steps.")
    if {"penalty", "true_reward"} <= set(gains) and gains["true_reward"].mean() > 0:
        text = f"On {name}, it closes half the gap from a random policy to RL on the true reward."
        found = ratio_interval(gains["penalty"], gains["true_reward"])
        yield judge(f"half_the_gap.{name}", text, "ours", found, at_least=0.5)
