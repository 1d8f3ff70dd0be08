"""The benchmark's claims."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from optatlas.core.intervals import Estimate, exact, log_slope
from optatlas.pipeline.step import Step
from optatlas.report.claims import Claim, judge, untested
from optatlas.report.wording import number

MAP, POTENTIALS = ("map_error", -0.4), ("potential_error", -0.85)
"""A metric, and the greatest slope that counts as the paper's."""
MANY, FEWEST_RUNS = 10, 4


def slope(curves: pd.DataFrame, problem: str, metric: str, method: str) -> Estimate:
    """Of the mean error over runs, with an interval from resampling the runs."""
    rows = curves.query("problem == @problem and metric == @metric and method == @method")
    table = rows.pivot(index="seed", columns="x", values="value")
    runs, errors = len(table), np.maximum(table.to_numpy(), 1e-300)
    picks = [np.arange(runs), *np.random.default_rng(0).integers(runs, size=(400, runs))]
    found, *others = (log_slope(table.columns, errors[pick].mean(axis=0)).value for pick in picks)
    low, high = np.quantile(others, [0.025, 0.975])
    if runs < FEWEST_RUNS:  # resampling so few would show next to no spread
        low, high = -np.inf, np.inf
    return Estimate(found, min(low, found), max(high, found), runs)


def rate_claims(step: Step) -> Iterator[Claim]:
    curves, metrics = step.curves(), step.metrics()
    given = {job.problem: job.spec.settings["instance"] for job in step.inputs("rates")}
    unbounded = [p for p in given if given[p]["source"] in ("gaussian", "student")]
    lines = [p for p in given if given[p]["dimension"] == 1]
    many = [p for p in given if given[p]["dimension"] >= MANY]
    bounded = [p for p in given if p not in unbounded]
    missing = "Add such a source to rate_problems, as at standard size."

    def slopes(problems: list[str], metric: str) -> tuple[list[Estimate], str]:
        found = {p: slope(curves, p, metric, "projected_sgd") for p in problems}
        return list(found.values()), ", ".join(f"{number(found[p].value)} on {p}" for p in found)

    falls = "the squared map error falls as n^(-1/2) or faster."
    for id, problems, (metric, most), text in (
        ("map_rate", bounded, MAP, f"For each bounded source and cost, {falls}"),
        ("map_rate_unbounded", unbounded, MAP, f"For each unbounded source, {falls}"),
        ("dimension", many, MAP, f"In {MANY} dimensions and more, {falls}"),
        ("potential_rate", lines, POTENTIALS, "Where g* is exact, |g - g*|² falls as 1/n."),
    ):
        if not problems:
            yield untested(id, text, "paper", missing)
            continue
        found, listed = slopes(problems, metric)
        note = f"The slopes are {listed}."
        if id == "potential_rate" and (others := [p for p in given if p not in lines]):
            note += f" Beyond one dimension they are {slopes(others, metric)[1]}."
        failing = [estimate for estimate in found if estimate.low > most]
        worst = max(failing or found, key=lambda estimate: estimate.high)
        yield judge(id, text, "paper", worst, at_most=most, samples="runs", note=note)

    text = "For an unbounded source, the projection's box holds optimal potentials."
    spans = metrics.query("metric == 'span_over_radius'").set_index("problem")["value"]
    note = "The figure is the widest span of g*, over R." if unbounded else missing
    yield judge("projection", text, "paper", exact(spans[unbounded].max()), at_most=1, note=note)


def minimax_note(step: Step) -> str:
    curves = step.curves()
    note = "The paper also proves that no estimator has a faster rate, which no run can test."
    for problem in curves.query("method == 'emd' and x_name == 'samples'")["problem"].unique():
        plug_in = number(slope(curves, problem, "map_error", "emd").value)
        note += f" Exact transport of the samples has the slope {plug_in} on {problem}."
    return note
