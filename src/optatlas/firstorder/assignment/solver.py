"""Solving an instance within a time limit, by any method of the study."""

import math
from dataclasses import dataclass

import numpy as np

from optatlas.firstorder.assignment.instance import Instance, Plain
from optatlas.firstorder.assignment.relaxation import near_barycentre, relax, rounded
from optatlas.firstorder.dc.task import DcMethod, Task
from optatlas.firstorder.meter import Meter, Unsuitable

TIME_UP = "time limit"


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


class Search(Task):
    """A task whose method may also work on permutations, and :meth:`offer` them."""

    def __init__(self, plain: Plain, calls: int, seconds: float, seed: int) -> None:
        self.plain, self.seconds, self.rng = plain, seconds, np.random.default_rng(seed)
        problem = relax(plain, near_barycentre(len(plain), self.rng))
        super().__init__(problem, Meter(calls), 1e-3, traced=False)
        self.records: list[tuple[float, np.ndarray]] = []
        self._least = math.inf

    @property
    def time_left(self) -> float:
        """CPU seconds until the limit."""
        return self.seconds - self.meter.seconds

    def go_on(self) -> bool:
        """Whether there is time for more, or nothing has been offered yet."""
        if self.time_left <= 0 and self.records:
            self.meter.status = TIME_UP
        return not self.meter.status

    def offer(self, order: np.ndarray) -> float:
        """Keep a permutation if it is the best so far, and return its cost."""
        if (cost := self.plain.cost(order)) < self._least:
            self._least = cost
            self.records.append((self.meter.seconds, order.copy()))
        return cost


def searching(task: Task) -> Search:
    """The task, for a method that works on permutations."""
    if not isinstance(task, Search):
        raise Unsuitable("it solves assignment problems only")
    return task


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
    if method is None:
        from optatlas.firstorder.assignment.methods import dcfw_tabu

        method = dcfw_tabu
    plain = instance.plain()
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
