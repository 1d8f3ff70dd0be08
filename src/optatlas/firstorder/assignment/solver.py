"""Solving an instance within a time limit, by any method of the study."""

import math
from dataclasses import dataclass

import numpy as np

from optatlas.core.errors import InputError
from optatlas.firstorder.assignment.instance import Instance
from optatlas.firstorder.assignment.population import memetic
from optatlas.firstorder.assignment.relaxation import rounded
from optatlas.firstorder.assignment.search import TIME_UP, Search, searching
from optatlas.firstorder.dc.task import DcMethod

# Three of these were released from this module, and users' methods import them from it.
__all__ = ["TIME_UP", "Assignment", "Search", "searching", "solve"]
_SHOWN, _SHOWN_WORK, _FEWEST_STEPS = 40, 1_000_000, 30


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
    warning: str = ""
    """Why the answer may be far from the best, if the time was too short for the method."""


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
        method: By default, a population that is improved by tabu search.
        seconds: The most CPU time of the search. Compilation is not counted.
        calls: The LMO calls of a method that solves the relaxation once.
        seed: Of the starts.

    Returns:
        Each item's place from 0 as ``order``, its ``cost``, the ``status`` and the ``history`` of
        records.

    Raises:
        InputError: No permutation was found that keeps every flow off the infinite distances.
    """
    method, plain = method or memetic, instance.plain()
    if len(plain) < 2:
        cost = instance.cost(order := instance.complete(np.arange(len(plain))))
        return Assignment(order, cost, "nothing to choose", 0.0, {}, [(0.0, cost)], None)
    search, relaxed = Search(plain, calls, seconds, seed), None
    search.meter.run(lambda: method(search))
    if not search.records and search.meter.calls:
        search.offer(rounded(relaxed := search.x, plain.banned))
    elif not search.records:
        ready = "x" in vars(search) and not search.step_seconds
        search.offer(rounded(relaxed := search.x, plain.banned) if ready else search.at_random())
    spent, order = search.meter.seconds, instance.complete(search.records[-1][1])
    # An exact cost takes n² steps, so a large problem shows few of its records.
    count = min(_SHOWN, 1 + _SHOWN_WORK // len(plain) ** 2)
    shown = search.records[:: -math.ceil(len(search.records) / count)][::-1]
    history = [(time, instance.cost(instance.complete(found))) for time, found in shown]
    if history[-1][1] == math.inf:
        raise InputError(
            "no assignment was found that keeps every flow off the infinite distances; "
            "lift some, or raise seconds"
        )
    history = [record for record in history if math.isfinite(record[1])]
    status, warning = search.meter.status or "one pass", ""
    if seconds < (enough := _FEWEST_STEPS * search.step_seconds):
        warning = (
            f"{seconds:g} s is very little for {len(plain):,} items; "
            f"set seconds to {math.ceil(enough)} or more"
        )
    counts = dict(search.meter.counts)
    return Assignment(order, history[-1][1], status, spent, counts, history, relaxed, warning)
