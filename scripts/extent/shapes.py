"""Predict shapes with each model, repair them, and try kernel-then-solve on the same clouds."""

from collections.abc import Sequence

import numpy as np

from optatlas.core.seeds import derive_seed
from optatlas.extent.exact import SOLVERS, gap
from optatlas.extent.frames import lifted
from optatlas.extent.kernels import Task, find_kernel, grid
from optatlas.extent.network import KernelNetwork, best_points
from optatlas.extent.settings import SHAPE_MODELS, Kind, NetworkSpec
from optatlas.extent.shape_models import Predicted, labelled, shape_clouds, train_shape_model
from optatlas.extent.shapes import Ball, Shell
from optatlas.extent.training import train_network
from optatlas.extent.widths import Cloud
from optatlas.pipeline.step import Step
from optatlas.studies.extent.keys import Shapes
from optatlas.studies.extent.pictures import outline

SOLVED_POINTS, SOLVED_SHARE = 500, 8


def radii(shape: Predicted) -> np.ndarray:
    if isinstance(shape, Ball):
        return np.array([shape.radius])
    return np.array([shape.outer_radius]) if isinstance(shape, Shell) else shape.axes


def scores(raw: Predicted, exact: Predicted, points: np.ndarray) -> dict[str, float]:
    found = {"radius_error": float(np.abs(radii(raw) / radii(exact) - 1).mean())}
    if isinstance(raw, Shell):
        found["width_error"] = abs(gap(raw, exact))
    repaired = raw.enclosing(points)
    return found | {"outside": raw.outside(points).mean(), "repaired_gap": gap(repaired, exact)}


def report(step: Step, rows: Sequence[dict[str, float]], problem: str, method: str) -> None:
    for metric in rows[0]:
        factor, unit = (1, "") if metric == "passes" else (100, "%")
        value = factor * np.mean([row[metric] for row in rows])
        step.measure(metric, value, unit, problem=problem, method=method)


def kernel_then_solve(step: Step, kind: Kind, batch: np.ndarray, network: KernelNetwork) -> None:
    methods, solver = {"arg_max": best_points, "grid": grid}, SOLVERS[kind]
    if batch.shape[2] + (kind == "shell") > network.spec.dimension:
        del methods["arg_max"]
    for name, method in methods.items():
        rows = []
        for points in batch:
            cloud = Cloud(lifted(points) if kind == "shell" else points)
            kernel = find_kernel(method, Task(cloud, network.spec.size, network=network))
            exact, first = solver(points, kernel), solver(points[kernel]).enclosing(points)
            rows.append({"first_pass_gap": gap(first, exact), "passes": exact.passes})
        report(step, rows, f"{kind}, kernel then solve", name)


def main(step: Step) -> None:
    sizes = step.setting("shapes", Shapes)
    shape = sizes.points, sizes.dimension
    data = {
        kind: labelled(kind, shape_clouds(kind, sizes.clouds, *shape, derive_seed(0, "labelled")))
        for kind in sizes.kinds
    }
    for seed in step.seeds():
        network = train_network(NetworkSpec(**dict(sizes.latent), tuned=False), seed, step.device)
        for kind in sizes.kinds:
            test = shape_clouds(kind, sizes.test_clouds, *shape, derive_seed(seed, "test"))
            exact = [SOLVERS[kind](points) for points in test]
            for variant in SHAPE_MODELS:
                model = train_shape_model(
                    kind, variant, network, data[kind], sizes, seed, step.device
                )
                raw = model.predict(test)
                report(step, list(map(scores, raw, exact, test)), kind, variant)
                if variant == "frozen" and seed == step.spec.seeds[0]:
                    np.savez(
                        step / f"pictures/{kind}.npz",
                        points=test[1, :, :2],
                        outside=raw[1].outside(test[1]),
                        exact=outline(exact[1]),
                        raw=outline(raw[1]),
                        repaired=outline(raw[1].enclosing(test[1])),
                    )
            count = max(sizes.test_clouds // SOLVED_SHARE, 2)
            larger = shape_clouds(
                kind, count, SOLVED_POINTS, sizes.dimension, derive_seed(seed, "solve")
            )
            kernel_then_solve(step, kind, larger, network)
