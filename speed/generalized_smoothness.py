"""The quasi-Newton procedure beside its rival."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from optatlas.firstorder.decrease.driver import descend
from optatlas.firstorder.decrease.escapes import perturbed_gd, quasi_newton
from optatlas.firstorder.decrease.landscape import on_sphere
from optatlas.firstorder.decrease.problems import PopulationPhase
from optatlas.report.speed import Row, best_seconds

SIZE = 1000


def rows() -> Iterator[Row]:
    objective = PopulationPhase(SIZE)
    start = np.append(0, on_sphere(SIZE - 1, 1, np.random.default_rng(0)))
    run = partial(descend, objective.landscape(start), eager=False)
    ours, work = (
        best_seconds(partial(run, quasi_newton)),
        f"past a saddle to a certificate, d = {SIZE:,}",
    )
    yield Row(work, ours, "perturbed GD", best_seconds(partial(run, perturbed_gd)))
