"""Driving a searcher with a function."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from optatlas.bayesopt.campaign import Campaign, Searcher, SpaceUsedUp
from optatlas.bayesopt.space import Goal, Row
from optatlas.bayesopt.targets import Targets
from optatlas.core.checkpoints import Loop
from optatlas.core.errors import check_choice


@dataclass(frozen=True)
class Trials:
    """What a search tried, in order."""

    rows: list[Row]
    values: np.ndarray
    """[runs], or [runs, targets] where there are several. NaN marks a missing result."""
    seconds: float
    """CPU time of a suggestion, on average, without the objective's."""

    def best_so_far(self, goal: Goal) -> np.ndarray:
        """The best value after each run."""
        check_choice("goal", goal, Goal)
        return (np.fmax if goal == "max" else np.fmin).accumulate(self.values)


def _unnamed(value: Any) -> Targets:
    """For a searcher that does not say what its targets are."""
    return Targets(dict.fromkeys(value if isinstance(value, Mapping) else ["result"], "min"))


def optimize(
    objective: Callable[[Row], Any],
    searcher: Searcher,
    evaluations: int,
    *,
    batch: int = 1,
    start: Sequence[Row] = (),
) -> Trials:
    """Ask, evaluate and tell until ``evaluations`` runs are done or the space is used up.

    Args:
        objective: Gives a row's result as the searcher is told it, or None or NaN if it failed.
        searcher: The method.
        evaluations: The number of runs, those of ``start`` included.
        batch: Rows to ask for at a time.
        start: Rows to run first.

    Returns:
        The ``rows`` tried and their ``values`` in order, with NaN for a failed run, and the mean
        CPU ``seconds`` of a suggestion.
    """
    done: list[tuple[Row, Any]] = []
    waiting, told, asked, seconds = list(start), 0, 0, 0.0

    targets = searcher.targets if isinstance(searcher, Campaign) else None

    def catch_up() -> int:
        for row, value in done[told:]:
            searcher.tell(row, value)
        return len(done)

    for step in Loop(evaluations, "evaluation", done=done, waiting=waiting):
        if not waiting:
            clock, told = time.process_time(), catch_up()
            try:
                waiting += searcher.ask(min(batch, evaluations - step))
            except SpaceUsedUp:
                if not done:
                    raise
            if not waiting:
                break
            seconds, asked = seconds + time.process_time() - clock, asked + len(waiting)
        value = objective(dict(row := waiting.pop(0)))
        values = (targets or _unnamed(value)).values(value).tolist()
        done.append((row, values[0] if len(values) == 1 else values))
    catch_up()
    return Trials([row for row, _ in done], np.array([v for _, v in done]), seconds / max(asked, 1))
