"""The task that an assignment method gets: a relaxation, a clock and the best permutations."""

import math
import time
from functools import cached_property

import numpy as np

from optatlas.firstorder.assignment.bans import avoiding
from optatlas.firstorder.assignment.instance import Plain
from optatlas.firstorder.assignment.relaxation import near_barycentre, relax, rounded
from optatlas.firstorder.dc.problem import Problem
from optatlas.firstorder.dc.task import Task
from optatlas.firstorder.meter import Meter, Stop, Unsuitable

TIME_UP = "time limit"
_PROBE, _PRODUCTS_A_STEP, _PRODUCTS_TO_RELAX = 200, 4, 12


class Search(Task):
    """A task whose method may also work on permutations, and :meth:`offer` them.

    A matrix product or a linear assignment cannot be interrupted, and costs n³. So each is priced
    on a small corner of the problem, and begun only if there is time for it.
    """

    def __init__(self, plain: Plain, calls: int, seconds: float, seed: int) -> None:
        self.plain, self.seconds, self.rng = plain, seconds, np.random.default_rng(seed)
        # Bans swell the first gap, of which the tolerance is a share.
        self.meter, self.tolerance = Meter(calls), 1e-3 if plain.banned is None else 1e-9
        self._traced = False
        self.records: list[tuple[float, np.ndarray]] = []
        self._least = math.inf
        self.product_seconds, self.step_seconds = _prices(plain)

    @cached_property
    def problem(self) -> Problem:  # type: ignore[override]
        """The relaxation."""
        if not self.can_relax():
            raise Stop(TIME_UP)
        return relax(self.plain, near_barycentre(len(self.plain), self.rng))

    @cached_property
    def x(self) -> np.ndarray:  # type: ignore[override]
        """The last point of the relaxation."""
        return self.problem.start.copy()

    @property
    def time_left(self) -> float:
        """CPU seconds until the limit."""
        return self.seconds - self.meter.seconds

    @property
    def least_to_relax(self) -> float:
        """About the seconds that the relaxation needs for one step and its rounding."""
        setup = 0 if "problem" in vars(self) else _PRODUCTS_TO_RELAX * self.product_seconds
        return setup + 2 * self.step_seconds

    def can_relax(self, share: float = 1.0) -> bool:
        """Whether that fits in such a share of the time left. A small problem always does."""
        return not self.step_seconds or self.least_to_relax < share * self.time_left

    def lmo(self, gradient: np.ndarray) -> np.ndarray:
        """One counted call of the oracle, if that leaves the time to round."""
        if self.time_left < 2 * self.step_seconds:
            raise Stop(TIME_UP)
        return super().lmo(gradient)

    def go_on(self) -> bool:
        """Whether there is time for more, or nothing has been offered yet."""
        if self.time_left <= 0 and self.records:
            self.meter.status = TIME_UP
        return not self.meter.status

    def allowed(self, order: np.ndarray) -> np.ndarray:
        """A permutation with no banned pair: much like ``order``, if there is time for that."""
        banned, n = self.plain.banned, len(order)
        if banned is None or not banned[np.arange(n), order].any():
            return order
        if self.step_seconds > self.time_left / 4:
            return order[avoiding(banned[:, order])]
        return rounded(np.eye(n)[order] + self.rng.random((n, n)) / n, banned)

    def at_random(self) -> np.ndarray:
        """A random permutation with no banned pair."""
        return self.allowed(self.rng.permutation(len(self.plain)))

    def offer(self, order: np.ndarray) -> float:
        """Keep a permutation if it is the best so far, and return its cost."""
        if (cost := self.plain.cost(order)) < self._least:
            self._least = cost
            self.records.append((self.meter.seconds, order.copy()))
        return cost


def _prices(plain: Plain) -> tuple[float, float]:
    """The seconds of a matrix product, and of a step of Frank-Wolfe; 0 where they do not matter."""
    if len(plain) <= _PROBE:
        return 0.0, 0.0
    a, b = (matrix[:_PROBE, :_PROBE].copy() for matrix in (plain.a, plain.b))
    start = time.thread_time()
    gradient = a @ (1 + np.eye(_PROBE)) @ b
    product = (time.thread_time() - start) / 2
    rounded(-gradient)
    step = time.thread_time() - start + _PRODUCTS_A_STEP * product
    return product * (growth := (len(plain) / _PROBE) ** 3), step * growth


def searching(task: Task) -> Search:
    """The task, for a method that works on permutations."""
    if not isinstance(task, Search):
        raise Unsuitable("it solves assignment problems only")
    return task
