"""A convex problem, and a run on it that counts gradients and stops on a certified gap."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from optatlas.core.errors import InputError
from optatlas.firstorder.meter import DIVERGED, STALLED, Meter, Stop, Unsuitable
from optatlas.firstorder.objectives import Objective
from optatlas.firstorder.sets import Region, norm

CERTIFIED, SMALL_GRADIENT = "certified", "small gradient"


@dataclass(frozen=True)
class Problem:
    """Minimise a convex function of a vector."""

    objective: Objective
    """The function, with its gradient."""
    start: np.ndarray
    """[n], the first point."""
    smoothness: float | None = None
    """L, if the gradient is known to be L-Lipschitz."""
    mu: float = 0.0
    """A modulus of strong convexity."""
    region: Region | None = None
    """The feasible set, which needs a projection."""
    enclosure: Region | None = None
    """A set known to hold a minimiser, for the methods that need a bounded one."""
    optimum: float | None = None
    """The least value, if it is known. It then stands in for the certificate."""


@dataclass(frozen=True)
class Solution:
    """The best point that a run reported."""

    x: np.ndarray
    value: float
    bound: float
    """A lower bound on the least value; -inf where there is none."""
    status: str
    """certified, small gradient, no further progress, budget exhausted or diverged."""
    calls: int
    trace: dict[str, np.ndarray]
    """calls, seconds, objective and bound, at log-spaced points."""

    @property
    def converged(self) -> bool:
        """Whether the tolerance was met."""
        return self.status in (CERTIFIED, SMALL_GRADIENT)


class Task:
    """What a method works with. It loops for ever: :meth:`gradient` and :meth:`report` end it."""

    def __init__(self, problem: Problem, meter: Meter, tolerance: float) -> None:
        self.problem, self.meter, self.tolerance = problem, meter, tolerance
        self.start = self.project(np.array(problem.start, float))
        self._first, slope = problem.objective.both(self.start)
        self._first_slope = norm(slope)
        if not math.isfinite(self._first + self._first_slope):
            raise InputError("the objective or its gradient is NaN or infinite at the start")
        self.best, self.last, self.value = self.start, self.start, self._first
        self.bound = -math.inf if problem.optimum is None else problem.optimum
        self._bounded = problem.optimum is None and bool(problem.mu or problem.region)
        # At a kink one tangent bounds little, but the mean of many does.
        self._averages = self._bounded and problem.smoothness is None
        self._level, self._tilt = 0.0, np.zeros_like(self.start)

    @property
    def smoothness(self) -> float:
        """L, for a method that cannot do without."""
        if self.problem.smoothness is None:
            raise Unsuitable("it needs a smooth function and its smoothness")
        return self.problem.smoothness

    @property
    def mu(self) -> float:
        """The modulus of strong convexity, likewise."""
        if not self.problem.mu:
            raise Unsuitable("it needs a strongly convex function; set l2")
        return self.problem.mu

    @property
    def bounded(self) -> Region:
        """A bounded set that holds a minimiser, likewise."""
        if (region := self.problem.region or self.problem.enclosure) is None:
            raise Unsuitable("it needs a bounded set; set constraint")
        return region

    def project(self, x: np.ndarray) -> np.ndarray:
        """The nearest feasible point."""
        return self.problem.region.project(x) if self.problem.region else x

    def gradient(self, x: np.ndarray) -> np.ndarray:
        """One counted gradient."""
        if self._averages:
            return self.both(x)[1]
        self.meter.spend("gradients")
        return self.problem.objective.gradient(x)

    def both(self, x: np.ndarray, below: Objective | None = None) -> tuple[float, np.ndarray]:
        """The value too; perhaps of a convex stand-in that lies ``below`` the objective."""
        self.meter.spend("gradients")
        value, gradient = (below or self.problem.objective).both(x)
        if self._averages and math.isfinite(value):
            level, tilt = self._tangent(x, value, gradient)
            share = 2 / (self.meter.calls + 1)
            self._level += share * (level - self._level)
            self._tilt += share * (tilt - self._tilt)
            if below:
                self._raise_bound(level, tilt)
        return value, gradient

    def report(self, x: np.ndarray) -> None:
        """Offer the method's current output, which must be feasible. It is judged off the clock."""
        self.last = x
        if self.meter.due and (status := self.judge()):
            raise Stop(status)

    def judge(self) -> str:
        """Trace the last output, and say why the run should end, if it should."""
        x = self.last
        if np.shape(x) != self.start.shape:
            raise InputError(f"a method reported shape {np.shape(x)}, not {self.start.shape}")
        with self.meter.recording() as point:
            objective, known = self.problem.objective, self.problem.optimum is not None
            value, gradient = (objective.value(x), x) if known else objective.both(x)
            if value <= self.value:
                self.best, self.value = x.copy(), value
            if self._bounded and math.isfinite(value):
                self._raise_bound(*self._tangent(x, value, gradient))
                if self._averages and self.meter.calls:
                    self._raise_bound(self._level, self._tilt)
            point.update(objective=value, bound=self.bound)
        if not math.isfinite(value) or value < -1e100:
            return DIVERGED
        rounding = 1e-15 * abs(self.value)
        if math.isfinite(self.bound):
            if not known and self.bound - self.value > 1e-7 * max(abs(self._first), abs(value)):
                raise InputError("a tangent plane lies above the function, so it is not convex")
            allowed = self.tolerance * (self._first - self.bound) + rounding
            return CERTIFIED if self.tolerance and self.value - self.bound <= allowed else ""
        flat = norm(gradient) <= math.sqrt(self.tolerance) / 100 * self._first_slope
        return SMALL_GRADIENT if flat else ""

    def _tangent(self, z: np.ndarray, value: float, g: np.ndarray) -> tuple[float, np.ndarray]:
        """f(x) >= level + <tilt, x> + mu |x|² / 2 everywhere."""
        mu = self.problem.mu
        return value - float(g @ z) + mu / 2 * float(z @ z), g - mu * z

    def _raise_bound(self, level: float, tilt: np.ndarray) -> None:
        mu = self.problem.mu
        x = self.project(-tilt / mu) if mu else self.bounded.lmo(tilt)
        self.bound = max(self.bound, level + float(tilt @ x) + mu / 2 * float(x @ x))


class ConvexMethod(Protocol):
    """A method: it asks ``task.gradient`` and tells ``task.report``, until it is stopped."""

    def __call__(self, task: Task, /) -> object:
        """Run.

        Args:
            task: The problem, and the oracle that counts calls.

        Returns:
            Anything. It is not used.
        """


def minimize(
    problem: Problem,
    method: ConvexMethod,
    *,
    calls: int = 10_000,
    tolerance: float = 1e-9,
    spacing: float = 1.02,
) -> Solution:
    """Run a method until the gap is certified to be ``tolerance`` times that at the start.

    A certificate needs mu > 0 or a bounded set. With neither, the run ends when the gradient's
    norm has fallen by sqrt(tolerance) / 100. The gap is checked whenever the calls have grown by
    the factor ``spacing``, and a tolerance of 0 spends all ``calls``.

    Args:
        problem: The function, the start and what is known of them.
        method: Such as ``restart`` or ``universal``.
        calls: The most gradients.
        tolerance: The gap to reach, as a share of that at the start.
        spacing: The growth of the calls between two checks.

    Returns:
        The best point ``x``, its ``value``, a lower ``bound`` on the least value, the ``status``,
        the ``calls`` spent and a ``trace``.
    """
    task = Task(problem, meter := Meter(calls, spacing=spacing), tolerance)

    def work() -> None:
        task.report(task.start)
        method(task)

    meter.run(work)
    with np.errstate(over="ignore", invalid="ignore"):
        status = task.judge() or meter.status or STALLED
    bound = min(task.bound, task.value)
    return Solution(task.best, task.value, bound, status, meter.calls, meter.columns())
