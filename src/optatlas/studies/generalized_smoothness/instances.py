"""The benchmark's problems."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from optatlas.firstorder.decrease.landscape import Landscape, noisy, on_sphere
from optatlas.firstorder.decrease.problems import (
    LowRank,
    PopulationPhase,
    SampledPhase,
    SelfBounding,
)
from optatlas.firstorder.sets import norm
from optatlas.studies.generalized_smoothness.keys import Instance


def build(p: Instance, rng: np.random.Generator) -> tuple[Landscape, Callable[[np.ndarray], float]]:
    """The problem, and a point's relative distance from its answer, up to symmetry."""
    objective: SelfBounding
    if p.kind == "pca":
        basis, values = (
            np.linalg.qr(rng.standard_normal((p.size,) * 2))[0],
            1 / np.arange(1, p.size + 1),
        )
        objective, scaled = LowRank(basis * values @ basis.T, p.rank), basis * values**0.5
        truth, saddle = scaled[:, : p.rank], scaled[:, 1 : p.rank + 1]
    elif p.kind == "sampled":
        matrix = rng.standard_normal((round(p.rows * p.size) or 1, p.size))
        truth, saddle = on_sphere(p.size, 1, rng)[:, None], np.zeros(p.size)
        objective = SampledPhase(matrix, (matrix @ truth[:, 0]) ** 2)
    else:
        objective, truth = PopulationPhase(p.size), np.eye(p.size, 1)
        saddle = np.append(0, on_sphere(p.size - 1, 3**-0.5, rng))
    start = rng.standard_normal(truth.shape)
    if p.start == "orthogonal":
        start -= truth @ np.linalg.solve(truth.T @ truth, truth.T @ start)
    landscape = objective.landscape(saddle if p.start == "saddle" else start * p.norm / norm(start))
    if p.noise:
        landscape = replace(landscape, sample=noisy(objective, p.noise))

    def error(x: np.ndarray) -> float:
        u = x.reshape(truth.shape)
        square = norm(u) ** 2 + norm(truth) ** 2 - 2 * np.linalg.norm(u.T @ truth, "nuc")
        return max(float(square), 0) ** 0.5 / norm(truth)

    return landscape, error
