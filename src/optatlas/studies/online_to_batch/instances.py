"""The problems of a job."""

from collections.abc import Iterator
from pathlib import Path

from optatlas.firstorder.convex.problems import generated_model, spread_quadratic
from optatlas.firstorder.linear import LinearModel
from optatlas.firstorder.objectives import Quadratic
from optatlas.formats.libsvm import read_examples
from optatlas.pipeline.step import Step
from optatlas.studies.online_to_batch.keys import Instance

FLAT = 1e9


def instances(step: Step, seed: int) -> Iterator[tuple[str, Instance, LinearModel | Quadratic]]:
    """Quadratics and files have nothing random in them, so only a job's first seed has them."""
    first = seed == step.spec.seeds[0]
    for name, p in step.setting("problems", dict[str, Instance]).items():
        if p.loss != "quadratic":
            yield name, p, generated_model(p.loss, p.rows, p.features, p.density, p.l2, seed)
        elif first:
            yield name, p, spread_quadratic(p.kappa or FLAT)
    for name, file in step.setting("files", dict[str, Path]).items() if first else ():
        data = read_examples(file)
        if len(data.classes()) == 2:
            yield name, Instance(), LinearModel(data.features, data.signs(), "logistic", 1e-3)
        else:
            yield name, Instance(), LinearModel(data.features, data.values(), "absolute")
