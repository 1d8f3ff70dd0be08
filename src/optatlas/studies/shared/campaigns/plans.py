"""Choosing among the methods' plans for a case."""

from typing import Any

import numpy as np

from optatlas.core.files import read_json
from optatlas.core.intervals import Estimate, exact, mean_interval
from optatlas.pipeline.step import Step

Plan = dict[str, Any]


def read_plans(step: Step) -> dict[str, Plan]:
    """Each method's plan, the one to deliver first. Another must be clearly better to pass it."""
    plans = {job.method: read_json(job / "plan.json") for job in step.inputs("suggest")}
    chosen = next(iter(plans))
    for method, plan in plans.items():
        if lead(plan, plans[chosen]).low > 0:
            chosen = method
    return {chosen: plans[chosen]} | plans


def results(plan: Plan) -> np.ndarray:
    """Each run's result; NaN where it failed."""
    return np.array([value for _, value in plan["runs"]], float)


def best_run(plan: Plan) -> int:
    return int(np.nanargmax(results(plan) * (1 if plan["goal"] == "max" else -1)))


def log_densities(plan: Plan) -> np.ndarray:
    """How well the model predicts each run from the others."""
    if not plan["model"]:
        return np.empty(0)
    mean, sd = np.array(plan["model"]["left_out"])
    return -(((plan["model"]["readings"] - mean) / sd) ** 2 + np.log(2 * np.pi * sd**2)) / 2


def explained(plan: Plan) -> float:
    """The share of the variance that the model explains in runs that it has not seen."""
    readings = np.array(plan["model"]["readings"])
    return float(1 - np.mean((readings - plan["model"]["left_out"][0]) ** 2) / readings.var())


def lead(plan: Plan, other: Plan) -> Estimate:
    """By how much ``plan`` is better: in what its search found, or else in predicting the sheet."""
    if not plan["searched"]:
        return mean_interval(log_densities(plan) - log_densities(other))
    gap = results(plan)[best_run(plan)] - results(other)[best_run(other)]
    return exact(gap if plan["goal"] == "max" else -gap)
