"""The task that an assignment method gets: a relaxation, a clock and the best permutations."""

import math

import numpy as np

from optatlas.firstorder.assignment.instance import Plain
from optatlas.firstorder.assignment.relaxation import near_barycentre, relax
from optatlas.firstorder.dc.task import Task
from optatlas.firstorder.meter import Meter, Unsuitable

TIME_UP = "time limit"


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
