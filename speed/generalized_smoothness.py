"""The quasi-Newton procedure beside its rivals, and the certificate of a large model."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from scipy.optimize import minimize
from torch import nn

from optatlas.firstorder.decrease.driver import descend
from optatlas.firstorder.decrease.escapes import perturbed_gd, quasi_newton
from optatlas.firstorder.decrease.landscape import on_sphere
from optatlas.firstorder.decrease.problems import PopulationPhase
from optatlas.numerics.hessian import certify_model
from optatlas.report.speed import Row, best_seconds, peak_megabytes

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

    def hessian(w: np.ndarray) -> np.ndarray:
        matrix = 24 * np.outer(w, w) + (12 * (w @ w) - 4) * np.eye(SIZE)
        matrix[0, 0] -= 8
        return matrix

    exact = partial(
        minimize, objective.both, start, method="trust-exact", jac=True, hess=hessian, tol=1e-3
    )
    yield Row(work, ours, "scipy's trust-exact", best_seconds(exact, 2), at_most=1)

    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(1000, 1000), nn.Tanh(), nn.Linear(1000, 1))
    x, y = torch.randn(64, 1000), torch.randn(64, 1)
    # A wide eps makes it look for the least eigenvalue, as it would at a stationary point.
    certify_model(model, lambda net: (net(x) - y).square().mean(), eps=1e3, gamma=1e-3)
    peak = peak_megabytes()
    count = sum(parameter.numel() for parameter in model.parameters())
    work = f"the process's peak, certifying {count:,} parameters"
    yield Row(work, peak, "their Hessian alone, computed", 8 * count**2 / 2**20, "MB", budget=4096)
