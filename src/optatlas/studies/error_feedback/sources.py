"""A case's input as a problem, with its constants."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import PositiveFloat, PositiveInt, ValidationError

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings, explain
from optatlas.firstorder.feedback.problems import Linear, Problem
from optatlas.formats.arrays import read_array
from optatlas.formats.functions import guarded, split_target
from optatlas.formats.libsvm import read_examples
from optatlas.formats.yamlfile import read_yaml


class Stated(Settings):
    mu: PositiveFloat
    L: PositiveFloat
    size: tuple[PositiveInt, ...]


@dataclass(frozen=True)
class Constants:
    mu: float
    L: float
    shape: tuple[int, ...]
    workers: int
    local: bool = False


def load_problem(source: dict[str, Any]) -> Problem | None:
    """None for a file that states the constants alone."""
    name, workers = source["input"], source["workers"]
    if split_target(name)[0]:
        from optatlas.firstorder.feedback.functions import TorchProblem
        from optatlas.numerics.hessian import Function

        start = read_array(Path(source["start"])).astype(float)
        start = start.ravel() if start.size == max(start.shape, default=1) else start
        problem = TorchProblem(guarded(name, Function, finite=False), start, name)
        if workers not in (None, problem.workers):
            raise InputError(
                f"{name}: returns {problem.workers} loss(es), but workers is {workers}; "
                "return a vector with one loss for each worker"
            )
        return problem
    if Path(name).suffix.lower() in (".yaml", ".yml", ".json"):
        return None
    columns = {key: source[key] for key in ("target", "ignore", "features")}
    examples, loss = read_examples(Path(name), **columns).compact(), source["loss"]
    if loss == "auto":
        loss = "logistic" if examples.are_classes() else "squared"
    labels = examples.signs() if loss in ("logistic", "squared_hinge") else examples.values()
    return Linear(examples.features, labels, loss, source["l2"], workers or 1, source["split"])


def find_constants(
    source: dict[str, Any], problem: Problem | None, pooled: bool = False
) -> Constants:
    given = {key: source[key] for key in ("mu", "L") if source[key]}
    if problem is None:
        content = read_yaml(Path(source["input"]))
        try:
            stated = Stated.model_validate(
                content | given if isinstance(content, dict) else content
            )
        except ValidationError as error:
            raise InputError(f"{source['input']}: {explain(error)}") from None
        return Constants(stated.mu, stated.L, stated.size or (1,), source["workers"] or 1)
    linear = isinstance(problem, Linear)
    if len(given) < 2:
        given = dict(zip(("mu", "L"), problem.curvature(pooled), strict=True)) | given
        if given["mu"] <= 1e-12 * given["L"]:
            fix = "raise l2" if linear else "add a penalty, or set mu"
            raise InputError(f"{source['input']}: is not strongly convex on every worker; {fix}")
    local = not linear and not (source["mu"] and source["L"])
    return Constants(given["mu"], given["L"], problem.shape, problem.workers, local)
