"""Whole campaigns beside BayBE and BoTorch, from the same starting runs, for ``make speed``."""

from collections.abc import Callable, Iterator

import numpy as np

from optatlas.bayesopt.baselines import hill_climbing
from optatlas.bayesopt.campaign import Campaign, Searcher
from optatlas.bayesopt.loop import Trials, optimize
from optatlas.bayesopt.methods import heat
from optatlas.bayesopt.problems import Problem
from optatlas.bayesopt.rivals import BayBESearcher, HypervolumeSearcher
from optatlas.bayesopt.task import Task
from optatlas.bayesopt.tradeoffs import Tradeoff
from optatlas.core.seeds import derive_seed
from optatlas.report.speed import Row

START, SEEDS, BAYBE_SEEDS, BOTORCH_SEEDS = 10, 30, 10, 3
Start = Callable[[Task], Searcher]


def campaigns(problem: Problem | Tradeoff, start: Start, seeds: int) -> list[Trials]:
    """50 runs one at a time for a screen, and 42 in batches of 4 for several targets."""
    targets, runs, batch = (
        (problem.targets, 42, 4) if isinstance(problem, Tradeoff) else (None, 50, 1)
    )

    def run(seed: int, runs: int) -> Trials:
        task = Task(problem.space, "max", seed, START, targets=targets)
        rows = Campaign(problem.space, seed=derive_seed(seed, "start")).ask(START)
        return optimize(problem, start(task), runs, batch=batch, start=rows)

    run(0, START + 1)  # pays for imports and compiling
    return [run(seed, runs) for seed in range(seeds)]


def _time_row(work: str, ours: list[Trials], peer: str, theirs: list[Trials]) -> Row:
    own, other = (float(np.mean([t.seconds for t in runs])) for runs in (ours, theirs))
    return Row(f"a suggestion on {work}", own, peer, other, at_most=1 / 20)


def screen_rows(name: str, problem: Problem) -> Iterator[Row]:
    def row(peer: str, theirs: list[Trials]) -> Row:
        own, other = (
            np.mean([t.values.max() for t in runs]) for runs in (ours[: len(theirs)], theirs)
        )
        work = f"best yield in 50 runs of {name}, {len(theirs)} seeds"
        return Row(work, float(own), peer, float(other), "%", at_least=1)

    ours = campaigns(problem, heat, SEEDS)
    yield row("hill climbing", campaigns(problem, hill_climbing, SEEDS))
    theirs = campaigns(problem, BayBESearcher, BAYBE_SEEDS)
    yield row("BayBE", theirs)
    yield _time_row(name, ours[:BAYBE_SEEDS], "BayBE", theirs)


def tradeoff_rows(name: str, problem: Tradeoff, most: float) -> Iterator[Row]:
    """``most`` is the hypervolume of the true front."""

    def peer(task: Task) -> Searcher:
        return HypervolumeSearcher(task.space, problem.reference, task.seed)

    ours, theirs = (campaigns(problem, start, BOTORCH_SEEDS) for start in (heat, peer))
    own, other = (
        100 * float(np.mean([problem.hypervolume(t.values) for t in runs])) / most
        for runs in (ours, theirs)
    )
    work = f"share of the best hypervolume in 42 runs of {name}, {BOTORCH_SEEDS} seeds"
    yield Row(work, own, "BoTorch qLogNEHVI", other, "%", at_least=0.98)
    yield _time_row(name, ours, "BoTorch qLogNEHVI", theirs)
