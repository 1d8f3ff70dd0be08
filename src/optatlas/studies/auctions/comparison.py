"""What a benchmark and a case both say about menus."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from optatlas.core.files import read_json
from optatlas.core.intervals import Estimate, exact, mean_interval, ratio_interval
from optatlas.pipeline.step import Step
from optatlas.report.claims import Claim, judge
from optatlas.report.metrics import best_first
from optatlas.report.wording import number


def about(step: Step, problem: str) -> dict[str, Any]:
    return read_json(step.input("generate", problem=problem) / "about.json")


def payments(step: Step, problem: str, method: str) -> np.ndarray:
    """[seeds, buyers] what each test buyer pays."""
    jobs = step.inputs("evaluate", problem=problem, method=method)
    return np.array([np.load(job / f"payments/{seed}.npy") for job in jobs for seed in job.seeds])


def revenue(step: Step, problem: str, method: str) -> Estimate:
    paid = payments(step, problem, method)
    return _with_seeds(mean_interval(paid.mean(0)), mean_interval(paid.mean(1)))


def revenue_ratio(step: Step, problem: str, method: str, baseline: str) -> Estimate:
    """Paired on the same test buyers and seeds."""
    own, other = payments(step, problem, method), payments(step, problem, baseline)
    return _with_seeds(*(ratio_interval(own.mean(axis), other.mean(axis)) for axis in (0, 1)))


def _with_seeds(buyers: Estimate, seeds: Estimate) -> Estimate:
    """Widen an interval over buyers by the spread over seeds. One seed speaks of its own menu."""
    if seeds.count == 1 or not math.isfinite(buyers.value):
        return buyers
    half = math.hypot(buyers.high - buyers.value, seeds.high - seeds.value)
    return Estimate(buyers.value, buyers.value - half, buyers.value + half, buyers.count)


def leads(step: Step, problem: str) -> list[tuple[str, str]]:
    """The pairs whose first method clearly earns more, over both the test buyers and the seeds."""
    paid = {method: payments(step, problem, method) for method in ranking(step, problem)}
    return [
        (a, b)
        for a, b in itertools.permutations(paid, 2)
        if _with_seeds(*(mean_interval(paid[a].mean(k) - paid[b].mean(k)) for k in (0, 1))).low > 0
    ]


def ranking(step: Step, problem: str) -> list[str]:
    """The methods, best first on validation buyers: the test buyers choose nothing."""
    revenues = best_first(step.metrics(), "validation_revenue", problem, higher_is_better=True)
    return list(revenues.index)


def against(step: Step, problem: str, names: Sequence[str]) -> str:
    """The revenue of one method or two, the better first."""
    earned = {name: payments(step, problem, name).mean() for name in names}
    first, *others = sorted(earned, key=lambda name: -earned[name])
    rest = "".join(f", and {step.labels[name]} {number(earned[name])}" for name in others)
    return f"{step.labels[first]} earns {number(earned[first])} from a held-out buyer{rest}."


def truthful(step: Step) -> Claim:
    metrics = step.metrics()
    worst = metrics.loc[metrics["metric"].isin(["misreport_gain", "truthful_loss"]), "value"].max()
    statement = "On every exported menu, no misreport gains and no truthful buyer loses."
    note = "The figure is the worst gain or loss found, as a share of the mean best bid."
    return judge("truthful", statement, "paper", exact(worst), at_most=1e-6, note=note)
