"""The incremental posterior beside a refit, and a suggestion beside Optuna's."""

from collections.abc import Iterator

import numpy as np

from optatlas.bayesopt import problems
from optatlas.bayesopt.grid import grid_kernel, play, square_root, unit_grid
from optatlas.bayesopt.methods import with_rule
from optatlas.bayesopt.rules import gp_ucb
from optatlas.core.errors import require
from optatlas.report.speed import Row, best_seconds
from optatlas.studies.shared.campaigns.timing import suggestion_row

STEPS, REFIT_AT = 100_000, 500


def rows() -> Iterator[Row]:
    peer = require("sklearn.gaussian_process", "peers")
    points = unit_grid(256)
    kernel = grid_kernel(points, 2.5, 0.1)
    path = square_root(kernel) @ np.random.default_rng(0).standard_normal(256)
    asked = play(gp_ucb, path, kernel, 1.0, REFIT_AT).queries
    model = peer.GaussianProcessRegressor(peer.kernels.Matern(0.1, nu=2.5), alpha=1, optimizer=None)
    refit = best_seconds(lambda: model.fit(points[asked], path[asked]).predict(points, True))
    ours = best_seconds(lambda: play(gp_ucb, path, kernel, 1.0, STEPS), 1, warm_up=False)
    rival = f"as many scikit-learn refits at t = {REFIT_AT}, scaled from one"
    yield Row("100,000 steps on 256 points", ours, rival, STEPS * refit, at_most=1 / 300, budget=10)
    work = "a suggestion on Hartmann-6, to 100 runs"
    yield suggestion_row(work, problems.hartmann6(), with_rule, "optuna_gp", (10, 100), 1)
