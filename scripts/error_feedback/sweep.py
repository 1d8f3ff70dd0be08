"""Sweep one scheme's step on the user's problem."""

from dataclasses import asdict
from typing import Any

import numpy as np

from optatlas.core.files import read_json, write_json
from optatlas.firstorder.feedback.advisor import sweep_steps
from optatlas.firstorder.feedback.schemes import Scheme
from optatlas.firstorder.feedback.simulation import Descent, best_run, simulate
from optatlas.formats.functions import guarded, split_target
from optatlas.numerics.compressors import Compressor
from optatlas.pipeline.step import Step
from optatlas.studies.error_feedback.sources import load_problem

PATIENCE, CURVE_POINTS = 4, 80


def scheme_of(step: Step) -> Scheme:
    """A sweep goes on to steps that diverge, so a user's scheme may return infinity."""
    if split_target(step.spec.target)[0]:
        return guarded(step.spec.target, Scheme, finite=False)
    return step.method(Scheme)


def record(step: Step, runs: list[Descent], certified: float, problem: str) -> Descent:
    best, labels = best_run(runs), dict[str, Any](problem=problem)
    step.measure("tuned_multiple", best.step / certified, **labels)
    step.measure("tuned_rounds", best.rounds, **labels)
    step.measure("tuned_bytes", best.rounds * best.payload, "bytes a worker", **labels)
    step.measure("final_gap", best.gap, **labels)
    step.measure("measured_eps", float(np.mean(best.errors or [np.nan])), **labels)
    rounds, gaps = np.array(best.curve[1:]).T
    shown = np.unique(np.geomspace(1, len(gaps), CURVE_POINTS).round().astype(int)) - 1
    step.trace("gap", gaps[shown], x_name="bytes", x=rounds[shown] * best.payload, **labels)
    multiples = [run.step / certified for run in runs]
    step.trace("rounds", [run.rounds for run in runs], x_name="multiple", x=multiples, **labels)
    return best


def main(step: Step) -> None:
    advice = read_json(step.input("advise") / "advice.json")
    problem = load_problem(step.setting("source", dict[str, Any]))
    assert problem is not None
    certified = advice["schemes"].get(step.method_name, advice["schemes"]["ef"])["step"]
    rule, steps = Compressor.parse(advice["compressor"]), sweep_steps(certified, advice["L"])
    effort = step.setting("rounds", int), advice["accuracy"]
    for seed in step.seeds():
        runs = simulate(
            problem, scheme_of(step), rule, steps, *effort, patience=PATIENCE, seed=seed
        )
        best = record(step, runs, certified, step.problem)
        write_json(step / "tuned.json", asdict(best) | {"curve": []})
