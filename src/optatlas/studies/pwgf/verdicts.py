"""The benchmark's claims."""

import math
from collections.abc import Iterator

import pandas as pd

from optatlas.core.intervals import (
    Estimate,
    exact,
    mean_interval,
    median_interval,
    proportion_interval,
    ratio_interval,
)
from optatlas.report.claims import Claim, Source, judge, untested
from optatlas.report.wording import number

DUELS = (  # id, metric, what is claimed
    ("final_loss", "loss", "ends at least 5% lower than isotropic noise"),
    ("work", "evaluations", "leaves it with 5% less work in all than isotropic noise"),
)


def share(flags: pd.Series) -> tuple[int, int]:
    return int(flags.sum()), len(flags)


def race_claims(runs: pd.DataFrame, paper: str) -> Iterator[Claim]:
    def of(method: str) -> pd.DataFrame:
        return runs[runs["method"] == method].set_index(["problem", "seed"])

    text, stuck = "The plain flow can stop at a saddle.", of("plain")["on_saddle"]
    if len(stuck):
        note = f"The figure counts such runs, of {len(stuck)}."
        yield judge("plain_stops", text, "paper", exact(stuck.sum()), at_least=1, note=note)
    else:
        yield untested("plain_stops", text, "paper", "Add plain to methods.")

    own = of(paper).query("kind in ('matrix', 'features')")
    certified: list[tuple[str, Source, pd.DataFrame, str]] = [
        ("certified", "paper", own, "On both network benchmarks, PWGF"),
        ("certified_everywhere", "ours", of("pwgf"), "With eigenvector steps, PWGF"),
    ]
    for id, source, rows, subject in certified:
        text = f"{subject} ends second-order stationary in at least 95% of runs."
        found = proportion_interval(*share(rows["certified"]))
        yield judge(id, text, source, found, at_least=0.95, samples="runs")

    own = own.query("start == 'saddle'")  # any share of a random start's F is easy to reach
    for kind, rows in own.groupby("kind"):
        text = f"On the {kind} benchmark, PWGF goes 99.5% of the way from a saddle to the optimum."
        found = mean_interval(rows.groupby("seed")["loss_over_start"].max())
        note = "The figure is the share left. F is never negative, and a teacher network attains 0."
        yield judge(f"global_optimum.{kind}", text, "paper", found, at_most=0.005, note=note)

    pairs = own.join(of("isotropic").add_suffix("_rival"), how="inner")
    for id, metric, claimed in DUELS:
        text, means = f"From a saddle, PWGF {claimed}.", pairs.groupby("seed")
        if not len(pairs):
            yield untested(id, text, "ours", "It needs isotropic and a saddle, as at quick size.")
            continue
        found = ratio_interval(means[metric].mean(), means[f"{metric}_rival"].mean())
        stuck_more = pairs["on_saddle"].sum() > pairs["on_saddle_rival"].sum()
        yield judge(id, text, "ours", exact(math.inf) if stuck_more else found, at_most=0.95)


def probe_claims(metrics: pd.DataFrame, curves: pd.DataFrame) -> Iterator[Claim]:
    def exponents(name: str) -> Estimate:
        found = mean_interval(metrics.loc[metrics["metric"] == f"{name}_exponent", "value"])
        return exact(math.inf) if found.value == math.inf else found

    gains = {}
    for count, rows in curves.query("metric == 'escape'").groupby("x"):
        steps = rows.pivot(index="seed", columns="method", values="value")
        gains[count] = median_interval(steps["isotropic"] / steps["pwgf"])
    text = "At each number N of particles, Hessian noise escapes 1.3 times sooner than isotropic."
    each = ", ".join(f"{number(gain.value)} at N = {count:g}" for count, gain in gains.items())
    least, note = min(gains.values(), key=lambda gain: gain.low), f"It is {each}."
    yield judge("escape", text, "paper", least, at_least=1.3, samples="runs", note=note)
    text = "As the tolerance eps falls, the final F tends to the global optimum of 0."
    found, note = exponents("loss"), "The figure is p in F ~ eps^p; a false minimum gives 0."
    yield judge("global_limit", text, "paper", found, at_least=0.5, samples="runs", note=note)
    text = "The steps to a second-order point grow no faster than eps^-2."
    found, note = exponents("steps"), "A run can agree with a bound, but cannot prove it."
    yield judge("complexity", text, "paper", found, at_most=2, samples="runs", note=note)
    text = "The full Hessian gives the right verdict where its interaction part alone misleads."
    right = exact(metrics.query("metric == 'right_verdict'")["value"].mean())
    yield judge("counter_examples", text, "ours", right, at_least=1)
