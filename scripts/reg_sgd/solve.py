"""Run one method on each of its problems, and follow its error."""

import itertools

import numpy as np

from optatlas.firstorder.decrease.landscape import on_sphere
from optatlas.firstorder.inverse.radon import shepp_logan_sinogram
from optatlas.firstorder.inverse.system import System
from optatlas.firstorder.inverse.task import DISCREPANCY, InverseMethod, solve, solve_validated
from optatlas.firstorder.sets import norm
from optatlas.pipeline.layout import slug
from optatlas.pipeline.step import Step
from optatlas.studies.reg_sgd.instances import Built, instances
from optatlas.studies.shared.firstorder.runs import skipping, trace

WHOLE, NEAR = ("lsqr", "sart", "back_projection", "total_variation"), 0.1


def main(step: Step) -> None:
    for built in instances(step):
        p, pairs = (
            built.settings,
            np.load(step.input("generate") / f"solutions/{slug(built.name)}.npy"),
        )
        system = System(built.matrix, np.zeros(built.matrix.shape[0]), p.blocks, built.geometry)
        for seed, pair in zip(step.seeds(), itertools.cycle(pairs), strict=False):
            with skipping(step, built.name):
                run(step, built, system, seed, *pair)


def run(
    step: Step, built: Built, system: System, seed: int, truth: np.ndarray, least: np.ndarray
) -> None:
    name, p, clean, rng = (
        built.name,
        built.settings,
        system.matrix @ truth,
        np.random.default_rng([seed, 1]),
    )
    if p.data_noise and built.geometry:
        clean = shepp_logan_sinogram(built.geometry).ravel()[system.rows]
    system.data = clean + on_sphere(len(clean), p.data_noise * norm(clean), rng)

    def watch(x: np.ndarray) -> dict[str, float]:
        return {
            "error": norm(x - least) / norm(least),
            "error_to_truth": norm(x - truth) / norm(truth),
        }

    whole = step.method_name in WHOLE
    found = solve(
        system,
        step.method(InverseMethod),
        steps=p.iterations if whole else p.steps,
        start=on_sphere(len(truth), norm(least), rng)
        if p.start == "random" and not whole
        else None,
        gradient_noise=p.gradient_noise,
        seed=seed,
        watch=watch,
    )
    columns = found.trace
    errors, steps = columns["error"], columns["calls"]
    figures = {"error": errors[-1], "error_to_truth": columns["error_to_truth"][-1]}
    figures["late_change"] = errors[-1] / np.interp(steps[-1] / 10, steps, errors)
    if p.data_noise:
        level = DISCREPANCY * p.data_noise * norm(clean) / norm(system.data)
        stop = min(np.flatnonzero(columns["residual"] <= level), default=len(steps) - 1)
        figures["error_to_truth_when_stopped"] = columns["error_to_truth"][stop]
        figures["passes_when_stopped"] = columns["passes"][stop]
        if whole:
            held = solve_validated(
                system, step.method(InverseMethod), steps=p.iterations, seed=seed
            )
            figures["error_to_truth_by_held_out"] = watch(held.x)["error_to_truth"]
    else:
        figures["passes_to_10_percent"] = min(columns["passes"][errors <= NEAR], default=np.inf)
    for metric, value in figures.items():
        step.measure(metric, value, problem=name)
    step.measure("time", columns["seconds"][-1], "s", timed=True, problem=name)
    shown = "error_to_truth" if p.data_noise else "error"
    trace(step, shown, columns[shown][1:], {"passes": columns["passes"][1:]}, name)
    if seed == step.spec.seeds[0]:
        np.save(step / f"solutions/{slug(name)}.npy", found.x)
