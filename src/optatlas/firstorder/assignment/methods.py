"""Restarts and local search for quadratic assignment."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import quadratic_assignment

from optatlas.firstorder.assignment.local import Local
from optatlas.firstorder.assignment.relaxation import halfway
from optatlas.firstorder.dc.baselines import frank_wolfe
from optatlas.firstorder.dc.methods import dc_frank_wolfe
from optatlas.firstorder.dc.task import Task

RESTART_CALLS, TABU_STEPS_AN_ITEM, FAQ_CALLS = 60, 100, 30


def _restarts(task: Task, relaxation: Callable[[Task], None]) -> None:
    local = Local(task)
    while local.search.go_on():
        local.improve(local.start(relaxation, RESTART_CALLS), TABU_STEPS_AN_ITEM * local.size)


def dcfw_tabu(task: Task) -> None:
    """Until the time is up: a short DC-FW run from a random start, rounding, and tabu search."""
    _restarts(task, dc_frank_wolfe)


def frank_wolfe_tabu(task: Task) -> None:
    """The same with plain Frank-Wolfe, which is what FAQ runs."""
    _restarts(task, frank_wolfe)


def tabu(task: Task) -> None:
    """Until the time is up: the same tabu search, from a random permutation."""
    local = Local(task)
    while local.search.go_on():
        local.search.count("restarts")
        local.improve(local.search.at_random(), TABU_STEPS_AN_ITEM * local.size)


def _faq(local: Local, start: np.ndarray) -> np.ndarray:
    search, plain = local.search, local.search.plain
    # scipy's takes no linear cost and cannot be stopped; Frank-Wolfe is this same method.
    if plain.c.any() or (FAQ_CALLS + 2) * search.step_seconds > max(search.time_left, 0):
        return local.relaxed(start, frank_wolfe, FAQ_CALLS)
    search.count("restarts")
    return quadratic_assignment(plain.a, plain.b, options={"P0": start, "rng": search.rng}).col_ind


def faq(task: Task) -> None:
    """scipy's FAQ with its defaults, once."""
    local = Local(task)
    local.search.offer(_faq(local, np.full((local.size,) * 2, 1 / local.size)))


def faq_swaps(task: Task) -> None:
    """Until the time is up: scipy's FAQ from a random start, and then the best swaps."""
    local = Local(task)
    while local.search.go_on():
        order = local.search.at_random()
        order = _faq(local, halfway(order)) if local.search.can_relax(1 / 3) else order
        local.improve(order, 10 * local.size, uphill=False)
