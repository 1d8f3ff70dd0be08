"""Choosing among the methods' plans for a case."""

from typing import Any

import moocore
import numpy as np

from optatlas.bayesopt.targets import Targets
from optatlas.core.files import read_json
from optatlas.core.intervals import Estimate, exact, mean_interval
from optatlas.pipeline.step import Step

Plan = dict[str, Any]
"""What one method suggests."""
Model = dict[str, Any]
"""What it has learnt of one target."""


def read_plans(step: Step) -> dict[str, Plan]:
    """Each method's plan, the one to deliver first. Another must be clearly better to pass it."""
    plans = {job.method: read_json(job / "plan.json") for job in step.inputs("suggest")}
    for plan in plans.values():
        plan["targets"] = Targets(dict(plan["wishes"]))
    chosen = next(iter(plans))
    for method, plan in plans.items():
        if lead(plan, plans[chosen]).low > 0:
            chosen = method
    return {chosen: plans[chosen]} | plans


def results(plan: Plan) -> np.ndarray:
    """[runs, targets], with NaN where a result is missing."""
    return np.array([own for _, own in plan["runs"]], float).reshape(-1, len(plan["targets"]))


def best_run(plan: Plan) -> int:
    return int(np.nanargmax(plan["targets"].merit(results(plan))))


def log_densities(plan: Plan) -> np.ndarray:
    """How well the models predict each result from the others."""
    densities = [np.empty(0)]
    for model in plan["models"].values():
        mean, sd = np.array(model["left_out"])
        densities.append(-(((model["readings"] - mean) / sd) ** 2 + np.log(2 * np.pi * sd**2)) / 2)
    return np.concatenate(densities)


def explained(model: Model) -> float:
    """The share of the variance that a model explains in runs that it has not seen."""
    readings = np.array(model["readings"])
    return float(1 - np.mean((readings - model["left_out"][0]) ** 2) / readings.var())


def lead(plan: Plan, other: Plan) -> Estimate:
    """By how much ``plan`` is better: in what its search found, or else in predicting the sheet."""
    if not plan["searched"]:
        return mean_interval(log_densities(plan) - log_densities(other))
    ours, theirs = front_sizes([plan, other])
    return exact(ours - theirs)


def front_sizes(plans: list[Plan]) -> list[float]:
    """The hypervolume of each search's front, its best value for one goal, or else its length."""
    targets = plans[0]["targets"]
    fronts = [targets.utilities(own[targets.front(own)]) for own in map(results, plans)]
    if not targets.goals or not all(map(len, fronts)):
        return [len(front) for front in fronts]
    if len(targets.goals) == 1:
        return [front.max() for front in fronts]
    joined = np.vstack(fronts)
    spans = np.ptp(joined, axis=0)
    reference = joined.min(0) - 0.1 * np.where(spans > 0, spans, 1)
    return [moocore.hypervolume(front, ref=reference, maximise=True) for front in fronts]
