"""The time of a suggestion beside one of Optuna's samplers."""

import numpy as np

from optatlas.bayesopt import problems
from optatlas.bayesopt.campaign import Campaign
from optatlas.bayesopt.loop import optimize
from optatlas.bayesopt.peers import PEER_LABELS, OptunaSearcher
from optatlas.bayesopt.task import SearchMethod, Task
from optatlas.report.speed import Row

PEER_SAMPLES = 5


def suggestion_row(
    work: str,
    problem: problems.Problem,
    method: SearchMethod,
    peer: str,
    runs: tuple[int, int],
    at_most: float | None,
) -> Row:
    """Our mean over a whole search; the slow peer's over a few stages of that same search."""
    initial, evaluations = runs
    task = Task(problem.space, problem.goal, 0, initial)
    start = Campaign(problem.space).ask(initial)
    optimize(problem, method(task), initial + 1, start=start)  # pays for lazy imports
    optimize(problem, OptunaSearcher(peer, task), initial + 1, start=start)
    ours = optimize(problem, method(task), evaluations, start=start)
    theirs = [
        optimize(problem, OptunaSearcher(peer, task), stage + 2, start=ours.rows[:stage]).seconds
        for stage in np.linspace(initial, evaluations - 2, PEER_SAMPLES).astype(int)
    ]
    return Row(work, ours.seconds, PEER_LABELS[peer], float(np.mean(theirs)), at_most=at_most)
