"""A convex problem, and a run on it that counts gradients and stops on a certified gap."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from optatlas.core.errors import InputError
from optatlas.firstorder.convex.bounds import Minorant
from optatlas.firstorder.meter import DIVERGED, STALLED, Meter, Stop, Unsuitable
from optatlas.firstorder.objectives import Objective
from optatlas.firstorder.probes import MAX_RESTARTS, curving_down, newton_look, rounding
from optatlas.firstorder.sets import Region, norm
from optatlas.numerics.lanczos import EPSILON

CERTIFIED, SMALL_GRADIENT = "certified", "small gradient"
NOT_CONVEX = "The function is not convex, so a lower minimum may lie elsewhere."
_NO_BOUND = (
    "a tangent plane lies above the function, so it is not convex; "
    "use generalized_smoothness, or dc_frank_wolfe on a set"
)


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
    warnings: tuple[str, ...] = ()
    """Reasons to doubt that ``x`` is the minimum, as sentences."""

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
        self._mean: Minorant | None = None
        self._unchecked, self._source = -math.inf, self.start
        self._attainable = math.inf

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
            tangent = Minorant.tangent(x.copy(), value, gradient, self.problem.mu)
            share = 2 / (self.meter.calls + 1)
            self._mean = self._mean.towards(tangent, share) if self._mean else tangent
            if below:
                self._offer(tangent)
        return value, gradient

    def report(self, x: np.ndarray) -> None:
        """Offer the method's current output, which must be feasible. It is judged off the clock."""
        self.last = x
        if self.meter.due and (status := self.judge()):
            raise Stop(status)

    def judge(self, *, final: bool = False) -> str:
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
                self._offer(Minorant.tangent(x.copy(), value, gradient, self.problem.mu))
                if self._mean:
                    self._offer(self._mean)
            if not math.isfinite(value) or value < -1e100:
                status = DIVERGED
            elif known:
                status = CERTIFIED if self._closes(self.bound, 1e-15) else ""
            elif self._bounded:
                status = self._by_gap(value, final)
            else:
                status = self._by_gradient(gradient)
            point.update(objective=value, bound=max(self.bound, self._unchecked))
        return status

    def _closes(self, bound: float, digits: float = 32 * EPSILON) -> bool:
        allowed = self.tolerance * (self._first - bound) + digits * abs(self.value)
        return bool(self.tolerance) and math.isfinite(bound) and self.value - bound <= allowed

    def _offer(self, minorant: Minorant) -> None:
        if (least := minorant.least(self.problem.region)) > max(self.bound, self._unchecked):
            self._unchecked, self._source = least, minorant.centre

    def _by_gap(self, value: float, final: bool) -> str:
        """A bound counts once the function's own rounding, which is dear to measure, is off it."""
        reached = self._closes(self._unchecked) or self._unchecked > self.value
        if self._unchecked > self.bound and (reached or final):
            noise = rounding(self.problem.objective, self._source)
            self.bound, self._unchecked = max(self.bound, self._unchecked - noise), -math.inf
        if self.bound - self.value > 1e-7 * max(abs(self._first), abs(value)) and (
            self.bound - self.value > rounding(self.problem.objective, self.best)
        ):
            raise InputError(_NO_BOUND)
        if self._closes(self.bound):
            return CERTIFIED
        return STALLED if reached and self.tolerance and self._at_noise() else ""

    def _at_noise(self) -> bool:
        noise = rounding(self.problem.objective, self.best)
        return noise > self.tolerance * (self._first - self.bound)

    def _by_gradient(self, gradient: np.ndarray) -> str:
        """One stiff direction can make the first gradient huge, so a small one proves little."""
        if norm(gradient) > math.sqrt(self.tolerance) / 100 * self._first_slope:
            return ""
        if self._attainable < math.inf and not self._near(self._attainable):
            return ""
        self._attainable, distance = newton_look(self.problem.objective, self.best)
        # From far up a steep wall, nearly all of the first gap goes long before the minimum.
        root, travelled = math.sqrt(self.tolerance), norm(self.best - self.problem.start)
        flat = self.value - self._attainable <= root * abs(self.value)
        arrived = flat or distance <= math.sqrt(root) * travelled
        return SMALL_GRADIENT if arrived and self._near(self._attainable) else ""

    def _near(self, least: float) -> bool:
        return self.value - least <= self.tolerance * (self._first - least)

    def leave_hump(self) -> bool:
        """Start again lower down, if the function falls below its tangent at the best point."""
        objective, region = self.problem.objective, self.problem.region
        if objective.convex or self.problem.optimum is not None:
            return False
        with self.meter.paused():
            lower = curving_down(objective, self.best, region)
        if lower is None:
            return False
        if self._bounded:
            raise InputError(_NO_BOUND)
        self.start = self.last = lower
        # The slope on the way down, as both of its ends may be stationary.
        self._first_slope = max(
            self._first_slope, norm(objective.gradient((self.best + lower) / 2))
        )
        self._attainable, self.meter.status = math.inf, ""
        return True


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
    norm has fallen by sqrt(tolerance) / 100 and a Newton step gains no more than the tolerance and
    is short; if the function curves down there, it goes on from a lower point and warns. The gap
    allows for rounding. It is checked whenever the calls have grown by the factor ``spacing``, and
    a tolerance of 0 spends all ``calls``.

    Args:
        problem: The function, the start and what is known of them.
        method: Such as ``restart`` or ``universal``.
        calls: The most gradients.
        tolerance: The gap to reach, as a share of that at the start.
        spacing: The growth of the calls between two checks.

    Returns:
        The best point ``x``, its ``value``, a lower ``bound`` on the least value, the ``status``,
        the ``calls`` spent, a ``trace`` and ``warnings``.
    """
    task = Task(problem, meter := Meter(calls, spacing=spacing), tolerance)

    def work() -> None:
        task.report(task.start)
        method(task)

    warnings: tuple[str, ...] = ()
    for _ in range(MAX_RESTARTS):
        meter.run(work)
        with np.errstate(over="ignore", invalid="ignore"):
            status = task.judge(final=True) or meter.status or STALLED
            if status not in (CERTIFIED, SMALL_GRADIENT, STALLED) or not task.leave_hump():
                break
        status, warnings = STALLED, (NOT_CONVEX,)
    trace, bound = meter.columns(), min(task.bound, task.value)
    trace["bound"] = np.minimum(trace["bound"], bound)  # earlier ones had no allowance for noise
    return Solution(task.best, task.value, bound, status, meter.calls, trace, warnings)
