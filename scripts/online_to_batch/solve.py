"""Run one method on each problem, and measure its gradients to the target."""

import math

import numpy as np

from optatlas.core.files import read_json
from optatlas.core.intervals import log_slope
from optatlas.firstorder.convex.task import ConvexMethod, Problem, Solution, minimize
from optatlas.firstorder.linear import LinearModel
from optatlas.firstorder.sets import Ball
from optatlas.pipeline.step import Step
from optatlas.studies.online_to_batch.instances import instances
from optatlas.studies.shared.firstorder.runs import skipping, trace

DEEPEST, SLOPE_FROM = 1e-10, 100


def main(step: Step) -> None:
    method, optima = step.method(ConvexMethod), read_json(step.input("generate") / "optima.json")
    for seed in step.seeds():
        for name, p, objective in instances(step, seed):
            optimum, length = optima.get(f"{name}/{seed}", (0.0, 1.0))
            if isinstance(objective, LinearModel):
                size, smoothness, mu = objective.size, objective.smoothness, objective.l2
            else:
                size, smoothness, mu = len(objective.curvature), 1.0, 1 / (p.kappa or math.inf)
            ball = Ball(2 * length or 1.0)
            problem = Problem(objective, np.zeros(size), smoothness, mu, None, ball, optimum)
            with skipping(step, name):
                found = minimize(problem, method, calls=p.calls, tolerance=min(p.target, DEEPEST))
                measure(step, name, found, optimum, p.target, sublinear=not (mu and smoothness))


def measure(
    step: Step, name: str, found: Solution, optimum: float, target: float, *, sublinear: bool
) -> None:
    calls, seconds = found.trace["calls"], found.trace["seconds"]
    gaps = (found.trace["objective"] - optimum) / (found.trace["objective"][0] - optimum)
    reached = gaps <= target
    step.measure("gradients_to_target", min(calls[reached], default=math.inf), problem=name)
    time = min(seconds[reached], default=math.inf)
    step.measure("time_to_target", time, "s", timed=True, problem=name)
    step.measure("least_gap", gaps.min(), problem=name)
    envelope = np.maximum.accumulate(gaps[::-1])[::-1]
    if sublinear and (late := (calls >= SLOPE_FROM) & (envelope > 0)).sum() > 2:
        step.measure("slope", log_slope(calls[late], envelope[late]).value, problem=name)
    trace(step, "relative_gap", gaps, {"gradients": calls, "seconds": seconds}, name)
