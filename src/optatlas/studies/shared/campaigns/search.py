"""Search one problem with one method, from the same random start as every other method."""

from pathlib import Path

import numpy as np

from optatlas.bayesopt.campaign import Campaign
from optatlas.bayesopt.loop import optimize
from optatlas.bayesopt.peers import OptunaSearcher
from optatlas.bayesopt.problems import PROBLEMS, Problem, lookup, standardised_maxsat
from optatlas.bayesopt.sheets import read_sheet
from optatlas.bayesopt.task import SearchMethod, Task
from optatlas.bayesopt.wcnf import read_wcnf
from optatlas.core.errors import InputError
from optatlas.core.seeds import derive_seed
from optatlas.formats.tables import read_table
from optatlas.formats.text import suffix
from optatlas.pipeline.step import Step
from optatlas.studies.shared.campaigns.comparison import RELOCATED
from optatlas.studies.shared.campaigns.keys import Search


def run(step: Step, method: SearchMethod | None) -> None:
    """Measure ``method``, or the job's peer where it is None."""
    search, file = step.setting("search", Search), step.optional("file", Path)
    problem = from_file(file) if file else PROBLEMS[search.task]()
    generations = step.spec.settings.get("generations", Task.generations)
    for seed in step.seeds():
        task = Task(problem.space, problem.goal, seed, search.initial, generations)
        start = Campaign(problem.space, seed=derive_seed(seed, "start")).ask(search.initial)
        placements = {} if search.relocate == "only" else {step.problem: problem}
        if search.relocate:
            placements[step.problem + RELOCATED] = problem.relocated(seed)
        for name, placed in placements.items():
            searcher = method(task) if method else OptunaSearcher(step.method_name, task)
            trials = optimize(placed, searcher, search.evaluations, batch=search.batch, start=start)
            best = trials.best_so_far(problem.goal)
            metric = "highest" if problem.goal == "max" else "lowest"
            step.measure(metric, best[-1], problem=name)
            step.measure("suggestion_time", trials.seconds, "CPU s", timed=True, problem=name)
            step.trace(metric, best, x_name="evaluations", x=range(1, len(best) + 1), problem=name)
            if problem.optimum is not None:
                step.measure("simple_regret", abs(best[-1] - problem.optimum), problem=name)


def from_file(file: Path) -> Problem:
    if suffix(file) == ".wcnf":
        instance = read_wcnf(file)
        if instance.hard:
            raise InputError(
                f"{file}: has hard clauses, which cannot be relocated; run it as a case"
            )
        return standardised_maxsat(instance)
    sheet = read_sheet(file, candidates=file, target=read_table(file).columns[-1])
    values = np.array([value for _, value in sheet.runs])
    if sheet.pending or np.isnan(values).any():
        raise InputError(
            f"{file}: a benchmark's table needs a number in every row of its last column"
        )
    return lookup(sheet.space, sheet.space.encode(row for row, _ in sheet.runs), values)
