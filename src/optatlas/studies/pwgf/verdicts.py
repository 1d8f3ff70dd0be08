"""The benchmark's claims."""

from collections.abc import Iterator

import pandas as pd

from optatlas.core.intervals import (
    exact,
    mean_interval,
    median_interval,
    proportion_interval,
    ratio_interval,
)
from optatlas.report.claims import Claim, Source, judge, untested

DUELS = (  # id, metric, start, rival, what is claimed
    ("final_loss", "loss", "saddle", "isotropic", "ends at least 5% lower than isotropic noise"),
    ("work", "evaluations", "saddle", "isotropic", "needs 5% less work than isotropic noise"),
    ("random_start", "loss", "random", "plain", "ends at least 5% lower than the plain flow"),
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

    for kind, rows in own.groupby("kind"):
        text = f"On the {kind} benchmark, PWGF brings F to 0.5% of its start."
        found = mean_interval(rows.groupby("seed")["loss_over_start"].mean())
        yield judge(f"global_optimum.{kind}", text, "paper", found, at_most=0.005)

    for id, metric, start, rival, claimed in DUELS:
        pairs = own.query("start == @start").join(of(rival), how="inner", rsuffix="_rival")
        text, means = f"From {start} starts, PWGF {claimed}.", pairs.groupby("seed")
        if len(pairs):
            found = ratio_interval(means[metric].mean(), means[f"{metric}_rival"].mean())
            yield judge(id, text, "ours", found, at_most=0.95)
        else:
            yield untested(id, text, "ours", f"It needs {rival} and a {start} start, as at quick.")


def probe_claims(metrics: pd.DataFrame, curves: pd.DataFrame) -> Iterator[Claim]:
    for count, rows in curves.query("metric == 'escape'").groupby("x"):
        steps = rows.pivot(index="seed", columns="method", values="value")
        text = f"With {count:g} particles, Hessian noise leaves the saddle 1.3 times sooner."
        found = median_interval(steps["isotropic"] / steps["pwgf"])
        yield judge(f"escape.{count:g}", text, "paper", found, at_least=1.3, samples="runs")
    text = "The steps grow no faster than eps^-2."
    found = mean_interval(metrics.query("metric == 'steps_exponent'")["value"])
    note = "This agrees with a bound at best, and cannot prove it."
    yield judge("complexity", text, "paper", found, at_most=2, samples="runs", note=note)
    text = "The full Hessian gives the right verdict where its interaction part alone misleads."
    right = exact(metrics.query("metric == 'right_verdict'")["value"].mean())
    yield judge("counter_examples", text, "ours", right, at_least=1)
