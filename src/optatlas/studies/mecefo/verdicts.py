"""The benchmark's claims."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from optatlas.core.files import read_json
from optatlas.core.intervals import Estimate, exact, log_slope, mean_interval, ratio_interval
from optatlas.pipeline.step import Step
from optatlas.report.claims import Claim, judge, untested
from optatlas.report.metrics import values
from optatlas.report.wording import number
from optatlas.studies.mecefo.throughput import PAPER_PROBLEM


def one(metrics: pd.DataFrame, metric: str, method: str, problem: str | None = None) -> float:
    return float(next(iter(values(metrics, metric, method, problem)), np.nan))


def survival(step: Step, metrics: pd.DataFrame) -> Iterator[Claim]:
    statements = {
        "survives": "After each random kill, double death and freeze, the survivors keep their "
        "processes and redo at most one step.",
        "recovery": "A step is committed within a second of every random kill.",
    }
    if not step.inputs("drill"):
        yield from (
            untested(id, s, "ours", "It needs kills above 0.") for id, s in statements.items()
        )
    else:
        struck = read_json(step.input("drill") / "faults.json")
        good = sum(
            fault["survivors_kept"] and fault["steps_lost"] <= 1 for fault in struck["faults"]
        )
        share, note = (
            exact(good / len(struck["planned"])),
            f"{good} of {len(struck['planned'])} did.",
        )
        yield judge("survives", statements["survives"], "ours", share, at_least=1, note=note)
        waits = [fault["seconds"] for fault in struck["faults"] if fault["kind"] != "freeze"]
        worst, note = exact(max(waits)), f"The median is {number(np.median(waits))} s."
        yield judge("recovery", statements["recovery"], "ours", worst, at_most=1, note=note)
    ratio = exact(one(metrics, "recovery", "restart") / one(metrics, "recovery", "mecefo"))
    statement = "Takeover recovers at least 5 times faster than a restart on a spare."
    note = "It compares mecefo with restart."
    yield judge("faster_than_restart", statement, "ours", ratio, at_least=5, note=note)
    exactly, calm = (values(metrics, "validation_loss", m) for m in ("exact", "no_failure"))
    gap = np.abs(exactly - calm).max() if len(exactly) and len(calm) else np.nan
    statement = "Exact takeover ends at the failure-free loss."
    note = "It compares exact with no_failure."
    yield judge("exact_takeover", statement, "ours", exact(gap), at_most=1e-6, note=note)


def costs(step: Step, metrics: pd.DataFrame, drops: dict[str, float]) -> Iterator[Claim]:
    stored = exact(2 * values(metrics, "activation_share", "degraded").max())
    peak = number(values(metrics, "node_memory_share", "degraded").max())
    statement = "Two degraded blocks store no more activations than one exact block."
    note = f"With weights and optimiser state, the node needs up to {peak} times its usual memory."
    yield judge("memory", statement, "paper", stored, at_most=1, note=note)
    shares = [ratio_interval(*np.load(f)) for f in step.input("parts").folder.glob("times/*.npy")]
    worst = max(shares, key=lambda share: share.value)
    statement = "At every width, a degraded block costs at most 0.75 of an exact one."
    yield judge("compute", statement, "ours", worst, at_most=0.75, samples="turns")
    for id, method in (("throughput", "mecefo"), ("balanced_throughput", "mecefo_balanced")):
        statement = f"Under frequent failures, {step.labels[method]} loses at most 4.18% at 4 x 8."
        alone = number(one(metrics, "drop_one_dead", method, PAPER_PROBLEM))
        note = f"One dead rank costs {alone}%." if method in drops else f"It needs {method}."
        drop = exact(drops.get(method, np.nan))
        yield judge(
            id, statement, "paper" if id == "throughput" else "ours", drop, at_most=4.18, note=note
        )
    own = max(drops.get("mecefo", np.nan), 1e-9)
    ratios = {m: drops[m] / own for m in ("exact", "drop", "restart_waiting") if m in drops}
    note = " ".join(f"{step.labels[m]}: {number(ratio)}." for m, ratio in ratios.items())
    statement = "Every usual baseline without a spare loses at least 5 times MeCeFO's throughput."
    least = exact(min(ratios.values(), default=np.nan))
    yield judge("resilience", statement, "paper", least, at_least=5, note=note)


def learning(step: Step, metrics: pd.DataFrame) -> Iterator[Claim]:
    own = values(metrics, "test_loss", "mecefo", "emulated, high failures")
    calm = values(metrics, "test_loss", "no_failure", "emulated, no failures")
    rise: Estimate = mean_interval(100 * np.expm1(own - calm) if len(own) else [])
    statement = "Under frequent failures, perplexity is at most 2.2% above the failure-free run's."
    note = "" if len(own) else "It needs the quality runs, as at standard size."
    yield judge("quality", statement, "paper", rise, at_most=2.2, note=note)
    curves = step.curves()
    runs = curves[curves["metric"] == "square_gradient"].groupby("seed")
    slope = mean_interval([log_slope(run["x"], run["value"]).value for _, run in runs])
    statement = "With a relative gradient error of 0.5, the mean squared gradient falls as 1/√(nT)."
    yield judge("rate", statement, "paper", slope, at_most=-0.4, samples="draws")
    errors = curves[(curves["metric"] == "gradient_error") & (curves["method"] == "mecefo")]
    statement = "On the model, the squared relative error of the gradient stays below 1."
    yield judge(
        "gradient_error", statement, "paper", exact(errors["value"].max()), at_most=1, note=note
    )
