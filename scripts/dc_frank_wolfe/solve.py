"""Run one method on each of its problems."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from optatlas.firstorder.assignment.files import read_qaplib, read_solution
from optatlas.firstorder.assignment.generators import generate
from optatlas.firstorder.assignment.instance import Instance
from optatlas.firstorder.assignment.solver import solve
from optatlas.firstorder.dc import problems
from optatlas.firstorder.dc.methods import dc_gap
from optatlas.firstorder.dc.task import DcMethod, minimize
from optatlas.firstorder.meter import CONVERGED
from optatlas.firstorder.sets import L1Ball, Simplex, norm, polar
from optatlas.pipeline.step import Step
from optatlas.studies.dc_frank_wolfe.keys import Continuous, Generated
from optatlas.studies.shared.firstorder.runs import skipping, trace


def main(step: Step) -> None:
    method, calls = step.method(DcMethod), step.setting("calls", int)
    seconds, assignments = step.optional("seconds", float) or np.inf, list(instances(step))
    for seed in step.seeds():
        for name, instance, known in assignments:
            with skipping(step, name):
                found = solve(instance, method, seconds=seconds, calls=calls, seed=seed)
                timed = found.status == "time limit"
                step.measure("cost", found.cost, timed=timed, problem=name)
                step.measure("time", found.seconds, "s", timed=True, problem=name)
                if known is not None:
                    step.measure("best_known", known, problem=name)
                times, costs = zip(*found.history, strict=True)
                step.trace("cost", costs, x_name="seconds", x=times, timed=True, problem=name)
                if found.relaxed is not None:
                    step.measure("converged", found.status == CONVERGED, problem=name)
                    if not (step / "outcome/relaxed.npy").exists():
                        np.save(step / "outcome/relaxed.npy", found.relaxed)
        for name, given in step.setting("problems", dict[str, Continuous]).items():
            with skipping(step, name):
                continuous(step, method, name, given, seed)


def instances(step: Step) -> Iterator[tuple[str, Instance, float | None]]:
    for name, given in step.setting("assignments", dict[str, Generated]).items():
        yield name, generate(given.kind, given.size), None
    for name, (file, solution) in step.setting(
        "files", dict[str, tuple[Path, Path | None]]
    ).items():
        instance, known = read_qaplib(file)
        yield (
            name,
            instance,
            instance.cost(read_solution(solution, instance)) if solution else known,
        )


def continuous(step: Step, method: DcMethod, name: str, given: Continuous, seed: int) -> None:
    if given.kind == "alignment":
        source, target, rotation = problems.planted_alignment(given.size, given.words, seed)
        problem = problems.alignment(source, target, step="open_loop")
        found = minimize(problem, method, calls=given.calls, tolerance=0)
        for end, value in zip(("at_least", "at_most"), dc_gap(problem, found.x, 100), strict=True):
            step.measure(f"dc_gap_{end}", value, problem=name)
        step.measure(
            "rotation_error", norm(polar(found.x) - rotation) / norm(rotation), problem=name
        )
    else:
        region = Simplex() if given.kind == "simplex" else L1Ball()
        found = minimize(
            problems.indefinite_quadratic(region, given.size, seed), method, calls=given.calls
        )
        step.measure("converged", found.status == CONVERGED, problem=name)
    # The proximal split keeps phi in f; for all others, the subgradient of g is the dear call.
    dear = found.trace["gradients" if step.method_name == "dcfw_proximal" else "subgradients"]
    step.measure("objective", found.value, problem=name)
    step.measure("gap", found.gap, problem=name)
    step.measure("gradients", dear[-1], problem=name)
    step.measure("lmo_calls", found.counts["lmo_calls"], problem=name)
    trace(
        step,
        "gap",
        found.trace["gap"],
        {"LMO calls": found.trace["calls"], "gradients": dear},
        name,
    )
