"""Find each problem's optimum, with a solver that is not under test."""

from optatlas.core.files import write_json
from optatlas.firstorder.convex.reference import reference
from optatlas.firstorder.linear import LinearModel
from optatlas.firstorder.sets import norm
from optatlas.pipeline.step import Step
from optatlas.studies.online_to_batch.instances import instances


def main(step: Step) -> None:
    optima = {}
    for seed in step.seeds():
        for name, _, objective in instances(step, seed):
            if isinstance(objective, LinearModel):
                weights, value = reference(objective)
                optima[f"{name}/{seed}"] = [value, norm(weights)]
    write_json(step / "optima.json", optima)
