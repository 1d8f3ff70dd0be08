"""The benchmark's claims."""

import numpy as np
import pandas as pd

from optatlas.core.intervals import Estimate, exact, log_slope
from optatlas.pipeline.step import Step
from optatlas.report.claims import Claim, judge, untested
from optatlas.report.wording import number

RATES = (  # id, metric, iterate, greatest slope, what is claimed
    ("map_rate", "map_error", "projected_sgd", -0.4, "the squared map error falls as n^(-1/2)"),
    ("potential_rate", "potential_error", "projected_sgd", -0.85, "|g - g*|² falls as 1/n"),
    ("last_rate", "potential_error", "last iterate", -0.6, "the last iterate's falls as n^(-3/4)"),
)


def slope(curves: pd.DataFrame, problem: str, metric: str, method: str) -> Estimate:
    """Of the mean error over runs, with an interval from resampling the runs."""
    rows = curves.query("problem == @problem and metric == @metric and method == @method")
    table = rows.pivot(index="seed", columns="x", values="value")
    runs, errors = len(table), np.maximum(table.to_numpy(), 1e-300)
    picks = [np.arange(runs), *np.random.default_rng(0).integers(runs, size=(400, runs))]
    found, *others = (log_slope(table.columns, errors[pick].mean(axis=0)).value for pick in picks)
    low, high = np.quantile(others, [0.025, 0.975])
    return Estimate(found, min(low, found), max(high, found), runs)


def rate_claims(step: Step) -> list[Claim]:
    curves, metrics = step.curves(), step.metrics()
    instances = {job.problem: job.spec.settings["instance"] for job in step.inputs("rates")}
    claims = []
    for problem in instances:
        for id, metric, method, most, text in RATES:
            found, text = slope(curves, problem, metric, method), f"On {problem}, {text} or faster."
            claims.append(
                judge(f"{id}.{problem}", text, "paper", found, at_most=most, samples="runs")
            )

    text = "For an unbounded source, the projection's box holds optimal potentials."
    unbounded = [p for p, given in instances.items() if given["source"] in ("gaussian", "student")]
    spans = metrics.query("metric == 'span_over_radius'").set_index("problem")["value"]
    if unbounded:
        note = "The figure is the widest span of g*, over R."
        worst = exact(spans[unbounded].max())
        claims.append(judge("projection", text, "paper", worst, at_most=1, note=note))
    else:
        claims.append(untested("projection", text, "paper", "Add a gaussian to rate_problems."))

    text = "The map's rate is no worse in many dimensions than in few."
    spaces = sorted((g["dimension"], p) for p, g in instances.items() if g["dimension"] > 1)
    if spaces and spaces[0][0] < spaces[-1][0]:
        few, many = (slope(curves, spaces[i][1], "map_error", "projected_sgd") for i in (0, -1))
        rise, half = many.value - few.value, np.hypot(many.high - many.low, few.high - few.low) / 2
        note = f"The figure is the slope at d = {spaces[-1][0]} less that at d = {spaces[0][0]}."
        found = Estimate(rise, rise - half, rise + half, few.count)
        claims.append(
            judge("dimension", text, "paper", found, at_most=0.1, samples="runs", note=note)
        )
    else:
        claims.append(untested("dimension", text, "paper", "The standard size has d = 2, 10, 50."))

    reason = "This is a lower bound over all estimators, which no run of any size can prove."
    for problem in curves.query("method == 'emd' and x_name == 'samples'")["problem"].unique():
        plug_in = number(slope(curves, problem, "map_error", "emd").value)
        reason += f" Exact transport of the samples has the slope {plug_in} on {problem}."
    text = "No estimator's map error falls faster than n^(-1/2)."
    return [*claims, untested("minimax", text, "paper", reason)]
