"""Watch the conversion round by round: its bound, its likeness to NAG, and mis-set constants."""

import math
from dataclasses import replace

import numpy as np

from optatlas.firstorder.convex import methods
from optatlas.firstorder.convex.conversion import Conversion, Convex
from optatlas.firstorder.convex.problems import generated_model, spread_quadratic
from optatlas.firstorder.convex.reference import reference
from optatlas.firstorder.convex.task import Problem, minimize
from optatlas.firstorder.objectives import Quadratic
from optatlas.firstorder.sets import Ball, norm
from optatlas.pipeline.step import Step
from optatlas.studies.online_to_batch.instances import FLAT
from optatlas.studies.shared.firstorder.runs import trace

ROUNDS, COMPARED, BUDGET = 3000, 500, 2000
FACTORS = (0.1, 0.3, 0.6, 1, 3, 10, 100)


def main(step: Step) -> None:
    flat, start = spread_quadratic(FLAT), np.zeros(400)
    run = minimize(
        Problem(flat, start, 1.0, optimum=0), methods.convex, calls=ROUNDS, tolerance=0, spacing=1
    )
    t, gaps = run.trace["calls"][1:], run.trace["objective"][1:]
    step.measure(
        "share_of_bound", (gaps * t * (t + 1) / 4).max(), problem="checks", method="convex"
    )
    enclosed = Problem(flat, start, enclosure=Ball(2.0), optimum=0)
    run = minimize(enclosed, methods.universal, calls=COMPARED, tolerance=0, spacing=1)
    rounds = len(run.trace["calls"]) - 1
    step.measure("gradients_a_round", run.calls / rounds, problem="checks", method="universal")

    model = generated_model("logistic", 270, 13, 1, 1e-3, 0)
    weights, optimum = reference(model)
    smoothness, zero = model.smoothness or 1.0, 0 * weights
    for name, radius in (("no constraint", math.inf), ("an active ball", norm(weights) / 2)):
        project = Ball(radius).project
        conversion, b, z, distances = Conversion(Convex(smoothness, project), zero), zero, zero, []
        for k in range(1, COMPARED + 1):
            conversion.update(model.gradient(conversion.z))
            before, b = b, project(z - k / (2 * (k + 1) * smoothness) * model.gradient(z))
            z = b + (k - 1) / (k + 2) * (b - before)
            distances.append(norm(b - conversion.b))
        step.measure("distance_to_nag", max(distances), problem=name, method="convex")
        trace(step, "distance_to_nag", distances, {"round": np.arange(1, COMPARED + 1)}, name)

    right = Problem(model, zero, smoothness, optimum=optimum)
    for method in ("convex", "restart", "universal"):
        counts = []
        for factor in FACTORS:
            wrong = replace(
                right, smoothness=factor * smoothness, enclosure=Ball(2 * factor * norm(weights))
            )
            found = minimize(
                wrong, getattr(methods, method), calls=BUDGET, tolerance=1e-6, spacing=1.05
            )
            counts.append(found.calls if found.converged else math.inf)
        step.trace(
            "gradients_to_target",
            counts,
            x_name="factor",
            x=FACTORS,
            problem="checks",
            method=method,
        )

    valley, path = Quadratic(np.array([1.0, 0.1])), []
    conversion = Conversion(Convex(1.0), np.array([1.0, 2.0]))
    for _ in range(30):
        path.append([conversion.x, conversion.z, conversion.b])
        conversion.update(valley.gradient(conversion.z))
    np.save(step / "path.npy", path)
