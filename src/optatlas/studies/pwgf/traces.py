"""What a benchmark and a case both record of a run."""

import numpy as np

from optatlas.numerics.certificate import Certificate
from optatlas.pipeline.step import Step
from optatlas.transport.flows.walk import Walk

GRID = np.unique(np.geomspace(1, 10**6, 240).round())
"""Counts of evaluations that all runs share, so that seeds can be pooled."""


def record(step: Step, walk: Walk, certificate: Certificate, problem: str) -> None:
    for metric, value in (
        ("loss", walk.at.loss),
        ("gradient_norm", walk.at.norm),
        ("least_eigenvalue", certificate.least_eigenvalue),
        ("steps", walk.steps),
        ("evaluations", walk.evaluations),
        ("hessian_products", walk.products),
    ):
        step.measure(metric, value, problem=problem)
    x = [*GRID[: np.searchsorted(GRID, walk.evaluations) + 1]]
    last = np.searchsorted([row.evaluations for row in walk.trace], x, side="right") - 1
    jumps = [row for row in walk.trace if row.event in ("perturbation", "eigenvector")]
    for metric, rows, at, field in (
        ("loss", [walk.trace[i] for i in last], x, "loss"),
        ("gradient_norm", [walk.trace[i] for i in last], x, "gradient_norm"),
        ("loss_at_jump", jumps, [row.evaluations for row in jumps], "loss"),
    ):
        values = [getattr(row, field) for row in rows]
        step.trace(metric, values, x_name="evaluations", x=at, problem=problem)
