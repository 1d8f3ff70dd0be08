"""The incremental posterior beside a refit, and suggestions beside Optuna's and BoTorch's."""

from collections.abc import Iterator

import numpy as np

from optatlas.bayesopt import problems, tradeoffs
from optatlas.bayesopt.campaign import Campaign, Searcher
from optatlas.bayesopt.grid import grid_kernel, play, square_root, unit_grid
from optatlas.bayesopt.methods import with_rule
from optatlas.bayesopt.optimizer import Optimizer
from optatlas.bayesopt.rivals import HypervolumeSearcher
from optatlas.bayesopt.rules import gp_ucb
from optatlas.core.errors import require
from optatlas.report.speed import Row, best_seconds, in_turn
from optatlas.studies.shared.campaigns.races import tradeoff_rows
from optatlas.studies.shared.campaigns.timing import suggestion_row

STEPS, REFIT_AT = 100_000, 500


def long_sheet() -> Row:
    problem = tradeoffs.dtlz2()
    runs = [(row, list(problem(row).values())) for row in Campaign(problem.space).ask(200)]

    def batch(searcher: Searcher) -> None:
        for row, values in runs:
            searcher.tell(row, values)
        searcher.ask(5)

    ours, theirs = in_turn(
        1,
        lambda: batch(Optimizer(problem.space, targets=problem.targets)),
        lambda: batch(HypervolumeSearcher(problem.space, problem.reference, 0)),
    )
    return Row(
        "a batch of 5 from 200 runs and 3 targets", ours, "BoTorch qLogNEHVI", theirs, budget=2
    )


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
    yield from tradeoff_rows("Branin-Currin (2 targets)", tradeoffs.branin_currin(), 59.36)
    yield from tradeoff_rows("DTLZ2 (3 targets)", tradeoffs.dtlz2(), 1.1**3 - np.pi / 6)
    yield long_sheet()
