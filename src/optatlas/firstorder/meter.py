"""Counting oracle calls against a budget, and tracing a run off the clock."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

from optatlas.core.errors import InputError

T = TypeVar("T")

CONVERGED, EXHAUSTED = "converged", "budget exhausted"
STALLED, DIVERGED = "no further progress", "diverged"


class Stop(BaseException):
    """Ends a run from inside an oracle. No ``except Exception`` in a method can swallow it."""


class Unsuitable(InputError):
    """A method cannot run on a problem. A comparison skips it, and gives this reason."""


class Meter:
    """The oracle calls, clock and trace of one run. The clock counts this thread's CPU time.

    Args:
        budget: The most calls.
        seconds: The most time.
        spacing: A trace point is due when the calls have grown by this factor.
    """

    def __init__(self, budget: float, seconds: float = math.inf, spacing: float = 1.02) -> None:
        self.budget, self.limit, self.spacing = budget, seconds, spacing
        self.calls = 0
        self.counts: Counter[str] = Counter()
        self.status = ""
        """Why the run was stopped; empty if the method ended it."""
        self.trace: list[dict[str, float]] = []
        self._due, self._origin = 0.0, time.thread_time()

    @property
    def seconds(self) -> float:
        """The time so far, pauses aside."""
        return time.thread_time() - self._origin

    def spend(self, kind: str, count: int = 1) -> None:
        """Count calls, or stop the run if the budget is spent."""
        if self.calls >= self.budget or (self.limit < math.inf and self.seconds > self.limit):
            raise Stop(EXHAUSTED)
        self.calls += count
        self.counts[kind] += count

    @property
    def due(self) -> bool:
        """Whether it is time for a trace point."""
        return self.calls >= self._due

    @property
    def ahead(self) -> float:
        """The calls until then."""
        return np.ceil(self._due - self.calls)

    @contextmanager
    def paused(self) -> Iterator[float]:
        """Stop the clock, and yield its reading."""
        seconds = self.seconds
        try:
            yield seconds
        finally:
            self._origin = time.thread_time() - seconds

    @contextmanager
    def recording(self) -> Iterator[dict[str, float]]:
        """Stop the clock, and yield a new trace point to fill in."""
        with self.paused() as seconds:
            if self.trace and self.trace[-1]["calls"] == self.calls:
                self.trace.pop()
            self.trace.append({"calls": self.calls, "seconds": seconds})
            self._due = max(self.calls + 1, self.calls * self.spacing)
            yield self.trace[-1]

    def run(self, work: Callable[[], T]) -> T | None:
        """Call ``work``; None if it was stopped. Overflow is left to show as divergence."""
        try:
            with np.errstate(over="ignore", invalid="ignore"):
                return work()
        except Stop as stop:
            self.status = str(stop)
            return None

    def columns(self) -> dict[str, np.ndarray]:
        """The trace, by column."""
        return {key: np.array([point[key] for point in self.trace]) for key in self.trace[0]}
