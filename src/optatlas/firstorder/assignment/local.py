"""The starts and the local searches that the assignment methods share, each within the clock."""

from collections import deque
from collections.abc import Callable
from functools import cached_property

import numpy as np

from optatlas.firstorder.assignment.instance import Plain
from optatlas.firstorder.assignment.relaxation import halfway, rounded
from optatlas.firstorder.assignment.search import searching
from optatlas.firstorder.assignment.tabu import LONG, SHORT, Layers, Walk, try_swaps
from optatlas.firstorder.dc.task import Task
from optatlas.firstorder.meter import Meter

_WORK_BETWEEN_CLOCKS, _LARGEST_TABLE = 20_000_000, 400
_REMEMBERED, _EXPLORED = 30, 0.1  # costs drift as a search goes on, so few are kept


class Local:
    """Moves on the permutations of one search."""

    def __init__(self, task: Task) -> None:
        self.search = searching(task)
        self.size, self.rng = len(self.search.plain), self.search.rng
        self._ends: dict[tuple[float, float], deque[float]] = {
            tenure: deque(maxlen=_REMEMBERED) for tenure in (LONG, SHORT)
        }

    @cached_property
    def _layers(self) -> Layers:
        layers = Layers(self.search.plain)
        with self.search.meter.paused():  # to compile
            small = Layers(Plain(*np.full((3, 2, 2), 1 if layers.dtype == np.float32 else 0.5)))
            Walk(small, np.arange(2), np.random.default_rng(0)).advance(1)
            try_swaps(small, np.arange(2), 0, 1)
        return layers

    def relaxed(self, start: np.ndarray, method: Callable[[Task], None], calls: int) -> np.ndarray:
        """The rounded end of a short run, which may take two thirds of the time left."""
        search = self.search
        inner = Task(search.problem, Meter(calls), search.tolerance, traced=False)
        if search.step_seconds:  # on a small problem, reading the clock costs more than it saves
            inner.meter.limit = search.time_left * 2 / 3 - 2 * search.step_seconds
        inner.x = start
        inner.meter.run(lambda: method(inner))
        search.meter.counts.update(inner.meter.counts)
        search.count("restarts")
        return rounded(inner.x, search.plain.banned)

    def start(self, method: Callable[[Task], None], calls: int) -> np.ndarray:
        """A random permutation, taken through the relaxation if there is time for a few steps."""
        if not self.search.can_relax(1 / 3):
            return self.search.at_random()
        return self.relaxed(halfway(self.search.at_random()), method, calls)

    def improve(
        self, order: np.ndarray, steps: float, *, uphill: bool = True
    ) -> tuple[float, np.ndarray]:
        """The cost and permutation after a tabu search, or without ``uphill`` a descent."""
        search = self.search
        if self.size > _LARGEST_TABLE:
            order = self._first_swaps(order)
        if search.time_left < 4 * search.product_seconds:
            return search.offer(order), order
        walk = Walk(self._layers, order, self.rng)
        chunk = 1 + _WORK_BETWEEN_CLOCKS // (self.size + 30) ** 2
        tenure = self._tenure()
        while True:
            best = walk.advance(int(min(steps, chunk)), uphill=uphill, tenure=tenure)
            if (steps := steps - chunk) <= 0 or walk.stuck or search.time_left <= 0:
                self._ends[tenure].append(cost := search.offer(best))
                return cost, best

    def _tenure(self) -> tuple[float, float]:
        """Long tenures suit smooth landscapes and short ones rugged: mostly use what did better."""
        if min(map(len, self._ends.values())) < _REMEMBERED // 5:
            return min(self._ends, key=lambda tenure: len(self._ends[tenure]))
        if self.rng.random() < 2 * _EXPLORED:
            return (LONG, SHORT)[self.rng.integers(2)]
        return min(self._ends, key=lambda tenure: sum(self._ends[tenure]) / len(self._ends[tenure]))

    def _first_swaps(self, order: np.ndarray) -> np.ndarray:
        """Take any swap that helps. Far from a minimum that beats keeping a table of all swaps."""
        order, layers, row = order.astype(np.int64), self._layers, 0
        rows = 1 + _WORK_BETWEEN_CLOCKS // self.size**2 // 4
        while self.search.time_left > 0 and try_swaps(layers, order, row, rows) > rows:
            row += rows
        return order
