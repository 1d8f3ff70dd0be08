"""Suggestions beside Optuna and BayBE, long sheets and many levels, and the effects' intervals."""

import os
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from optatlas.bayesopt import problems, screens
from optatlas.bayesopt.campaign import Campaign
from optatlas.bayesopt.methods import heat
from optatlas.bayesopt.peers import PEER_LABELS, OptunaSearcher
from optatlas.bayesopt.space import Space
from optatlas.bayesopt.task import Task
from optatlas.report.speed import Row, in_turn
from optatlas.studies.shared.campaigns.races import screen_rows
from optatlas.studies.shared.campaigns.search import from_file
from optatlas.studies.shared.campaigns.timing import suggestion_row

SCREENS = {"direct arylation": "direct_arylation.csv", "Buchwald-Hartwig": "buchwald_hartwig.csv"}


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


def many_levels(described: bool) -> Row:
    def batch(count: int) -> None:
        numbers = np.random.default_rng(0).standard_normal((count, 6))
        known = {f"ligand {i}": own for i, own in enumerate(numbers)}
        factors = {"ligand": list(known), "base": list("abcd"), "dose": [1, 2, 3]}
        space = Space(factors, descriptors={"ligand": known} if described else None)
        optimizer = heat(Task(space))
        for row in Campaign(space).ask(50):
            optimizer.tell(row, known[row["ligand"]][0] + row["dose"])
        optimizer.ask(5)

    many, few = in_turn(3, lambda: batch(20_000), lambda: batch(2000))
    work = "a batch of 5 among 20,000 levels" + " with descriptors" * described
    return Row(work, many, "ours among 2,000", few, at_most=10)


def coverage(runs: int) -> Iterator[Row]:
    found = [screens.covered(seed, runs) for seed in range(1000, 1040)]
    for what, hits in zip(
        ("levels' effects", "factors' shares"), zip(*found, strict=True), strict=True
    ):
        work = f"intervals that cover the {what}, in 40 campaigns of {runs} runs"
        share = 100 * float(np.concatenate(hits).mean())
        yield Row(work, share, "their stated level", 90, "%", at_least=85 / 90)


def rows() -> Iterator[Row]:
    work = "a suggestion on pest control, to 100 runs"
    yield suggestion_row(work, problems.pest(), heat, "optuna_gp", (20, 100), 1 / 30)
    yield suggestion_row(work, problems.pest(), heat, "optuna_tpe", (20, 100), None)
    tables = {"the generated reaction screen": problems.reaction()}
    if folder := os.environ.get("OPTATLAS_TEST_DATA"):
        tables = {name: from_file(Path(folder, "bayesopt", file)) for name, file in SCREENS.items()}
    name, table = next(iter(tables.items()))
    yield suggestion_row(
        f"a suggestion on {name}, to 50 runs", table, heat, "optuna_gp", (10, 50), 0.1
    )
    yield from long_sheet()
    yield from map(many_levels, (False, True))
    yield from coverage(14)
    yield from coverage(40)
    for name, table in tables.items():
        yield from screen_rows(name, table)
