"""Time of a suggestion beside Optuna's samplers, and of a batch from a long sheet."""

import os
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

from optatlas.bayesopt import problems
from optatlas.bayesopt.campaign import Campaign
from optatlas.bayesopt.methods import heat
from optatlas.bayesopt.peers import PEER_LABELS, OptunaSearcher
from optatlas.bayesopt.task import Task
from optatlas.report.speed import Row
from optatlas.studies.shared.campaigns.search import from_file
from optatlas.studies.shared.campaigns.timing import suggestion_row


def long_sheet() -> Iterator[Row]:
    problem = problems.pest()
    runs = [(row, problem(row)) for row in Campaign(problem.space).ask(1000)]
    task, costs = Task(problem.space), []
    for searcher in (heat(task), OptunaSearcher("optuna_tpe", task)):
        tracemalloc.start()
        start = time.process_time()
        for row, value in runs:
            searcher.tell(row, value)
        searcher.ask(8)
        costs.append((time.process_time() - start, tracemalloc.get_traced_memory()[1] / 1e6))
        tracemalloc.stop()
    work, (ours, theirs) = "a batch of 8 from 1,000 runs of 25 factors", costs
    yield Row(work, ours[0], PEER_LABELS["optuna_tpe"], theirs[0], budget=30)
    yield Row(
        f"{work}, memory allocated",
        ours[1],
        PEER_LABELS["optuna_tpe"],
        theirs[1],
        "MB",
        budget=1000,
    )


def rows() -> Iterator[Row]:
    work = "a suggestion on pest control, to 100 runs"
    yield suggestion_row(work, problems.pest(), heat, "optuna_gp", (20, 100), 1 / 30)
    yield suggestion_row(work, problems.pest(), heat, "optuna_tpe", (20, 100), None)
    name, table = "the generated reaction screen", problems.reaction()
    if folder := os.environ.get("OPTATLAS_TEST_DATA"):
        name, table = "direct arylation", from_file(Path(folder, "bayesopt/direct_arylation.csv"))
    yield suggestion_row(
        f"a suggestion on {name}, to 50 runs", table, heat, "optuna_gp", (10, 50), 0.1
    )
    yield from long_sheet()
