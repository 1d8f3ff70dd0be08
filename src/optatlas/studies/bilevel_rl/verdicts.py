"""The benchmark's claims."""

from collections.abc import Iterator

import pandas as pd

from optatlas.core.intervals import (
    Estimate,
    exact,
    log_slope,
    mean_interval,
    median_interval,
    ratio_interval,
)
from optatlas.report.claims import Claim, judge, untested
from optatlas.studies.bilevel_rl.names import BATCHES, COMMON, PL, RATE, SMALL

OURS, PENDULUM = ("penalty", "penalty_restart"), "Pendulum-v1"


def slope(rates: pd.DataFrame) -> Estimate:
    return log_slope(1 / rates["error"], rates["samples"])


def rate_claims(curves: pd.DataFrame) -> Iterator[Claim]:
    def of(problem: str, method: str = BATCHES) -> pd.DataFrame:
        rows = curves[(curves["problem"] == problem) & (curves["method"] == method)]
        return rows.pivot_table(index="x", columns="metric", values="value")

    rates, text = of(PL), "With a non-convex PL lower level, samples grow as error^-3."
    yield judge("pl_rate", text, "paper", slope(rates), at_most=3.4, samples="accuracies")
    ratios = rates["error"] / rates.index
    text = "There the error follows the requested eps, within a factor of 2."
    yield judge("pl_accuracy", text, "paper", exact(ratios.max() / ratios.min()), at_most=2)
    errors, text = of(PL, SMALL)["error"], "With batches of 1/eps, the error does not even halve."
    yield judge(
        "small_batches_stall", text, "ours", exact(errors.iloc[0] / errors.iloc[-1]), at_least=0.5
    )
    text = "If both points share their noise, batches of 1/eps give a slope nearer 2 than 3."
    yield judge(
        "shared_noise", text, "ours", slope(of(PL, COMMON)), at_most=2.5, samples="accuracies"
    )

    text = "In continuous reinforcement learning, transitions grow as error^-3."
    if len(rates := of(RATE)) >= 3:
        yield judge("lqr_rate", text, "paper", slope(rates), at_most=3.4, samples="accuracies")
    else:
        yield untested("lqr_rate", text, "paper", "Run the standard size.")

    bias = curves[(curves["metric"] == "bias") & (curves["x"] <= 0.0101)]
    text, found = (
        "The Hessian-free gradient's error is linear in s.",
        log_slope(bias["x"], bias["value"]),
    )
    yield judge("bias", text, "paper", found, at_least=0.85, at_most=1.15, samples="values of s")


def design_claims(metrics: pd.DataFrame) -> Iterator[Claim]:
    rows = metrics.query("metric == 'gap_closed' and method == 'penalty'").dropna(subset="seed")
    for problem, own in rows.groupby("problem"):
        text = f"Reward design closes at least 95% of the gap on the {problem}."
        id = f"design.{str(problem).split('-')[0]}"
        yield judge(id, text, "ours", mean_interval(own["value"]), at_least=0.95)


def race_claims(name: str, env: str, returns: pd.DataFrame, floor: float) -> Iterator[Claim]:
    """``returns`` has a row for each seed and a column for each method."""
    gains = returns - floor
    if {"penalty", "alternating"} <= set(gains):
        text = f"On {name}, it gains 1% more over a random policy than alternating training does."
        found = ratio_interval(gains["penalty"], gains["alternating"])
        yield judge(f"beats_alternating.{name}", text, "paper", found, at_least=1.01)
    if {"penalty", "true_reward"} <= set(gains):
        text = f"On {name}, it closes half the gap from a random policy to RL on the true reward."
        found = ratio_interval(gains["penalty"], gains["true_reward"])
        yield judge(f"half_the_gap.{name}", text, "ours", found, at_least=0.5)
        if env == PENDULUM:
            text = f"On {name}, its median return in Gymnasium is at least -170."
            yield judge(
                f"return.{name}", text, "ours", median_interval(returns["penalty"]), at_least=-170
            )
