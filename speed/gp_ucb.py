"""Suggestions beside Optuna's and BoTorch's."""

from collections.abc import Iterator

import numpy as np

from optatlas.bayesopt import problems, tradeoffs
from optatlas.bayesopt.campaign import Campaign, Searcher
from optatlas.bayesopt.methods import with_rule
from optatlas.bayesopt.optimizer import Optimizer
from optatlas.bayesopt.rivals import HypervolumeSearcher
from optatlas.report.speed import Row, in_turn
from optatlas.studies.shared.campaigns.races import tradeoff_rows
from optatlas.studies.shared.campaigns.timing import suggestion_row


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
    work = "a suggestion on Hartmann-6, to 100 runs"
    yield suggestion_row(work, problems.hartmann6(), with_rule, "optuna_gp", (10, 100), 1)
    yield from tradeoff_rows("Branin-Currin (2 targets)", tradeoffs.branin_currin(), 59.36)
    yield from tradeoff_rows("DTLZ2 (3 targets)", tradeoffs.dtlz2(), 1.1**3 - np.pi / 6)
    yield long_sheet()
