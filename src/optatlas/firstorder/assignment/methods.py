"""Restarts and local search for quadratic assignment."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.optimize import quadratic_assignment

from optatlas.firstorder.assignment.instance import Plain
from optatlas.firstorder.assignment.relaxation import halfway, rounded
from optatlas.firstorder.assignment.search import Search, searching
from optatlas.firstorder.assignment.tabu import Walk
from optatlas.firstorder.dc.baselines import frank_wolfe
from optatlas.firstorder.dc.methods import dc_frank_wolfe
from optatlas.firstorder.dc.task import Task
from optatlas.firstorder.meter import Meter

RESTART_CALLS, TABU_STEPS_AN_ITEM, FAQ_CALLS = 60, 100, 30
_WORK_BETWEEN_CLOCKS = 20_000_000


@cache
def _compile() -> None:
    ones = np.ones((2, 2))
    Walk(Plain(ones, ones, ones), np.arange(2), np.random.default_rng(0)).advance(1)


def _ready(task: Task) -> Search:
    search = searching(task)
    with search.meter.paused():
        _compile()
    return search


def _relaxed(
    search: Search, start: np.ndarray, method: Callable[[Task], None], calls: int
) -> np.ndarray:
    """The rounded end of a short run, which may take half of the time left."""
    inner = Task(search.problem, Meter(calls), search.tolerance, traced=False)
    if len(start) > 200:  # below that, reading the clock costs more than it can save
        inner.meter.limit = search.time_left / 2
    inner.x = start
    inner.meter.run(lambda: method(inner))
    search.meter.counts.update(inner.meter.counts)
    search.count("restarts")
    return rounded(inner.x)


def _tabu(search: Search, order: np.ndarray, steps: float) -> None:
    walk, chunk = (
        Walk(search.plain, order, search.rng),
        1 + _WORK_BETWEEN_CLOCKS // (len(order) + 30) ** 2,
    )
    while steps > 0 and search.go_on():
        search.offer(walk.advance(int(min(steps, chunk))))
        steps -= chunk


def _descend(search: Search, order: np.ndarray) -> None:
    search.offer(Walk(search.plain, order, search.rng).advance(10 * len(order), uphill=False))


def dcfw_tabu(task: Task) -> None:
    """Until the time is up: a short DC-FW run from a random start, rounding, and tabu search."""
    search = _ready(task)
    size = len(search.plain)
    while search.go_on():
        order = _relaxed(
            search, halfway(search.rng.permutation(size)), dc_frank_wolfe, RESTART_CALLS
        )
        search.offer(order)
        _tabu(search, order, TABU_STEPS_AN_ITEM * size)


def tabu(task: Task) -> None:
    """One tabu search from a random permutation, for all of the time."""
    search = _ready(task)
    _tabu(search, search.rng.permutation(len(search.plain)), np.inf)


def _faq(search: Search, start: np.ndarray) -> np.ndarray:
    plain = search.plain
    if plain.c.any():  # scipy's takes no linear cost; it is this same method
        return _relaxed(search, start, frank_wolfe, FAQ_CALLS)
    search.count("restarts")
    return quadratic_assignment(plain.a, plain.b, options={"P0": start, "rng": search.rng}).col_ind


def faq(task: Task) -> None:
    """scipy's FAQ with its defaults, once."""
    search = searching(task)
    search.offer(_faq(search, search.problem.region.centre(search.x.shape)))


def faq_swaps(task: Task) -> None:
    """Until the time is up: scipy's FAQ from a random start, and then the best swaps."""
    search = _ready(task)
    while search.go_on():
        _descend(search, _faq(search, halfway(search.rng.permutation(len(search.plain)))))
