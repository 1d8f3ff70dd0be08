"""The problems of a job."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from optatlas.firstorder.inverse import problems
from optatlas.firstorder.inverse.radon import Geometry, shepp_logan
from optatlas.formats.matrices import read_matrix
from optatlas.pipeline.step import Step
from optatlas.studies.reg_sgd.keys import Instance


@dataclass(frozen=True)
class Built:
    name: str
    settings: Instance
    matrix: sparse.csr_array
    truths: list[np.ndarray]
    """One for all of the job's seeds, or one for each."""
    geometry: Geometry | None = None


def instances(step: Step) -> Iterator[Built]:
    """A scan is built once for all seeds, but the equation has a new source for each."""
    seeds = step.spec.seeds
    for name, p in step.setting("problems", dict[str, Instance]).items():
        if p.kind == "ct":
            geometry = problems.even_scan(p.size, p.angles)
            yield Built(name, p, geometry.matrix(), [shepp_logan(p.size).ravel()], geometry)
        else:
            sources = [problems.ode_source(np.random.default_rng(seed)) for seed in seeds]
            matrix = sparse.csr_array(problems.ode_matrix())
            yield Built(name, p.replace(blocks=p.blocks or 4), matrix, sources)
    for name, file in step.setting("files", dict[str, Path]).items():
        matrix = sparse.csr_array(read_matrix(file))
        truth = np.random.default_rng(0).standard_normal(matrix.shape[1])
        yield Built(name, Instance(steps=200_000, iterations=20_000), matrix, [truth])
