"""Sweep one scheme's step on the user's problem."""

from dataclasses import asdict
from typing import Any

from optatlas.core.files import read_json, write_json
from optatlas.firstorder.feedback.advisor import sweep_steps
from optatlas.firstorder.feedback.simulation import simulate
from optatlas.numerics.compressors import Compressor
from optatlas.pipeline.step import Step
from optatlas.studies.error_feedback.sources import load_problem
from optatlas.studies.error_feedback.sweeps import PATIENCE, record, scheme_of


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
