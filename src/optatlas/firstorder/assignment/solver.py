"""Solving an instance within a time limit, by any method of the study."""

from dataclasses import dataclass

import numpy as np

from optatlas.firstorder.assignment.instance import Instance
from optatlas.firstorder.assignment.methods import dcfw_tabu
from optatlas.firstorder.assignment.relaxation import rounded
from optatlas.firstorder.assignment.search import TIME_UP, Search, searching
from optatlas.firstorder.dc.task import DcMethod

# Three of these were released from this module, and users' methods import them from it.
__all__ = ["TIME_UP", "Assignment", "Search", "searching", "solve"]


@dataclass(frozen=True)
class Assignment:
    """The best permutation that a run met."""

    order: np.ndarray
    """Each item's place, from 0."""
    cost: int | float
    """Recomputed on the instance's own numbers."""
    status: str
    seconds: float
    counts: dict[str, int]
    history: list[tuple[float, int | float]]
    """The seconds and cost of each record."""
    relaxed: np.ndarray | None
    """The matrix before rounding, if the method only solves the relaxation."""


def solve(
    instance: Instance,
    method: DcMethod | None = None,
    *,
    seconds: float = 3.0,
    calls: int = 5000,
    seed: int = 0,
) -> Assignment:
    """Find a good permutation.

    Args:
        instance: The problem.
        method: By default, restarts of DC-FW with tabu search.
        seconds: The CPU time of a method that restarts. Compilation is not counted.
        calls: The LMO calls of a method that solves the relaxation once.
        seed: Of the starts.

    Returns:
        Each item's place from 0 as ``order``, its ``cost``, the ``status`` and the ``history`` of
        records.
    """
    method, plain = method or dcfw_tabu, instance.plain()
    if len(plain) < 2:
        cost = instance.cost(order := instance.complete(np.arange(len(plain))))
        return Assignment(order, cost, "nothing to choose", 0.0, {}, [(0.0, cost)], None)
    search, relaxed = Search(plain, calls, seconds, seed), None
    search.meter.run(lambda: method(search))
    if not search.records:
        search.offer(rounded(relaxed := search.x))
    spent, order = search.meter.seconds, instance.complete(search.records[-1][1])
    shown = search.records[:: -max(1, len(search.records) // 20)][::-1]
    history = [(time, instance.cost(instance.complete(found))) for time, found in shown]
    status = search.meter.status or "one pass"
    return Assignment(
        order, history[-1][1], status, spent, dict(search.meter.counts), history, relaxed
    )
