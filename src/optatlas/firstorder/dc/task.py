"""A run on a DC problem: counted oracles, a trace, and the limit that ended it."""

import math
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from optatlas.core.errors import InputError
from optatlas.firstorder.dc.problem import Problem
from optatlas.firstorder.meter import CONVERGED, STALLED, Meter, Stop
from optatlas.firstorder.probes import MAX_RESTARTS, curving_down
from optatlas.numerics.lanczos import EPSILON

GRADIENTS, SUBGRADIENTS = "gradients_of_f", "subgradients_of_g"


@dataclass(frozen=True)
class Solution:
    """Where a run ended."""

    x: np.ndarray
    value: float
    gap: float
    """The Frank-Wolfe gap q of phi there, which bounds the DC gap from above."""
    status: str
    """``converged``, or the limit that ended the run."""
    counts: dict[str, int]
    """lmo_calls, gradients_of_f and subgradients_of_g."""
    trace: dict[str, np.ndarray]
    """Those counts as calls, gradients and subgradients, with seconds, objective and gap."""


class Task:
    """What a method works with. :meth:`lmo` and :meth:`report` end the run.

    Attributes:
        x: The method's last feasible point. It may set this between reports.
    """

    _first_gap = _first = math.nan

    def __init__(
        self, problem: Problem, meter: Meter, tolerance: float, *, traced: bool = True
    ) -> None:
        self.problem, self.meter, self.tolerance, self._traced = problem, meter, tolerance, traced
        self.x = np.array(problem.start, float)

    def count(self, *kinds: str) -> None:
        """Count gradients or subgradients, which have no budget of their own."""
        for kind in kinds:
            self.meter.counts[kind] += 1

    def lmo(self, gradient: np.ndarray) -> np.ndarray:
        """One counted call of the linear minimisation oracle."""
        self.meter.spend("lmo_calls")
        if not math.isfinite(gradient.sum()):
            raise InputError(f"the gradient is NaN or infinite after {self.meter.calls - 1} steps")
        return self.problem.region.lmo(gradient)

    def report(self, x: np.ndarray, gap: float) -> None:
        """Offer a feasible point with its Frank-Wolfe gap."""
        self.x = x
        if math.isnan(self._first):
            self._first_gap, self._first = gap, self._value()
        if self._traced and self.meter.due:
            self.record(gap)
        if gap <= 0 or (gap <= self.tolerance * self._first_gap and gap <= self._enough()):
            raise Stop(CONVERGED)

    def _value(self) -> float:
        with self.meter.paused():
            return self.problem.phi.value(self.x)

    def _enough(self) -> float:
        """One stiff direction can make the first gap huge, so phi's fall limits the gap too."""
        fall = abs(self._first - self._value()) + EPSILON * abs(self._first)
        return min(self.tolerance * max(self._first_gap, 0.0), math.sqrt(self.tolerance) * fall)

    def leave_hump(self) -> bool:
        """Start again lower down, if phi falls by more than a gap of this size accounts for.

        A gap of 0 also holds on a maximum, on a saddle, and for one subgradient at a kink of g.
        """
        phi, region = self.problem.phi, self.problem.region
        with self.meter.paused():
            lower = curving_down(phi, self.x, region, self._enough())
            if lower is None:
                return False
            self._first_gap = max(self._first_gap, phi.value(self.x) - phi.value(lower))
        self.x, self.meter.status = lower, ""
        return True

    def record(self, gap: float) -> float:
        """Add the last point to the trace, and return its value."""
        with self.meter.recording() as point:
            counts = self.meter.counts
            point.update(objective=self.problem.phi.value(self.x), gap=gap)
            point.update(gradients=counts[GRADIENTS], subgradients=counts[SUBGRADIENTS])
        return point["objective"]


class DcMethod(Protocol):
    """A method: it asks ``task.lmo`` and tells ``task.report``, until it is stopped."""

    def __call__(self, task: Any, /) -> object:
        """Run.

        Args:
            task: The problem, the present point ``x`` and the oracle that counts calls.

        Returns:
            Anything. It is not used.
        """


def frank_wolfe_gap(problem: Problem, x: np.ndarray) -> float:
    """q: how far the linearisation of phi at ``x`` can fall inside the set."""
    gradient = problem.phi.gradient(x)
    return max(0.0, float(np.vdot(gradient, x - problem.region.lmo(gradient))))


def minimize(
    problem: Problem,
    method: DcMethod,
    *,
    calls: int = 10_000,
    tolerance: float = 1e-3,
    seconds: float = math.inf,
) -> Solution:
    """Run a method until the Frank-Wolfe gap is small or the budget is spent.

    Where phi curves down from the end, or falls from a kink, the run goes on from a lower point.

    Args:
        problem: The two functions, the set and the start.
        method: Such as ``dc_frank_wolfe``.
        calls: The most calls of the linear minimisation oracle.
        tolerance: The gap to reach, as a share of its first value. It must also be at most
            sqrt(tolerance) times the fall of phi since the start.
        seconds: The most CPU time.

    Returns:
        The last point ``x``, its ``value`` and ``gap``, the ``status``, the ``counts`` of calls and
        a ``trace``.
    """
    task = Task(problem, meter := Meter(calls, seconds, 1.05), tolerance)
    with meter.paused():
        blur = 16 * EPSILON * float(np.vdot(np.abs(problem.phi.gradient(task.x)), np.abs(task.x)))
        level = 0 < frank_wolfe_gap(problem, task.x) <= blur < math.inf
    if level:  # no share of a gap that is only rounding could be reached
        meter.run(lambda: task.report(task.x, 0.0))
    for _ in range(MAX_RESTARTS):
        if not meter.status:
            meter.run(lambda: method(task))
        if meter.status != CONVERGED or not task.leave_hump():
            break
    spent, gap = meter.seconds, frank_wolfe_gap(problem, task.x)
    value = task.record(gap)
    meter.trace[-1]["seconds"] = spent
    counts = {kind: meter.counts[kind] for kind in ("lmo_calls", GRADIENTS, SUBGRADIENTS)}
    return Solution(task.x, value, gap, meter.status or STALLED, counts, meter.columns())
