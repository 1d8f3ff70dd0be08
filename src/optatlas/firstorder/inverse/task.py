"""A run on a linear system, and the rules that end it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from optatlas.core.errors import InputError
from optatlas.firstorder.inverse.schedule import Schedule
from optatlas.firstorder.inverse.settings import Tuning
from optatlas.firstorder.inverse.system import System
from optatlas.firstorder.meter import DIVERGED, EXHAUSTED, Meter, Stop
from optatlas.firstorder.sets import norm

AT_NOISE, VALIDATED, DIRECT = "noise level reached", "stopped by held-out rows", "direct"
DISCREPANCY, HELD_SHARE, MIN_ROWS = 1.05, 0.1, 20
_PATIENCE, _PROGRESS, _MIN_PASSES = 3, 0.99, 10


HELD_OUT, ABSOLUTE = "held_out", "held_out_absolute"
Watch = Callable[[np.ndarray], dict[str, float]]


@dataclass(frozen=True)
class Solution:
    """Where a run ended."""

    x: np.ndarray
    residual: float
    """|A x - b| / |b|."""
    status: str
    """converged, noise level reached, stopped by held-out rows, direct, budget exhausted, no
    further progress (rounding leaves ``x`` unsure) or diverged (``x`` is the last point before)."""
    steps: int
    trace: dict[str, np.ndarray]
    """calls (the steps), passes, seconds, residual, norm and all that was watched."""
    schedule: Schedule | None
    held_out: float = math.nan
    """The relative residual on rows that a run on the others never saw."""
    weight: float | None = None
    """That of total variation, where the method has one."""


class Task:
    """What a method works with. It counts with :meth:`spend`, and offers points to :meth:`report`.

    Attributes:
        start: A copy of the start.
        schedule: The method may leave its own here, for the report.
        weight: A method that lowers a penalty in stages, and reports after each, leaves it here.
    """

    def __init__(
        self,
        system: System,
        meter: Meter,
        start: np.ndarray | None,
        tuning: Tuning,
        noise: float,
        gradient_noise: float,
        seed: int,
        watch: Watch | None,
    ) -> None:
        self.system, self.meter, self.tuning, self._watch = system, meter, tuning, watch
        self.gradient_noise, self.rng = gradient_noise, np.random.default_rng(seed)
        size = system.matrix.shape[1]
        start = np.zeros(size) if start is None else np.asarray(start)
        if start.size != size or start.dtype.kind not in "biuf" or not np.isfinite(start).all():
            raise InputError(f"the start must be {size:,} real, finite numbers")
        self.start = start.astype(float).ravel()
        self.x = self.last = self.start.copy()
        self.length = norm(system.data) or 1.0
        self.enough = DISCREPANCY * noise * self.length
        """The norm of a residual that is down to the noise."""
        self.passes, self.patient, self._record, self._deadline = 0.0, False, math.inf, math.inf
        self.schedule: Schedule | None = None
        self.weight: float | None = None

    def spend(self, steps: int, passes: float) -> None:
        """Count steps, and their cost in products with both A and A'; or stop, if none is left."""
        self.meter.spend("steps", steps)
        self.passes += passes

    def report(self, x: np.ndarray, *, urgent: bool = False) -> None:
        """Offer the current point. Now and then, or if urgent, it is judged off the clock."""
        self.last = x
        if (urgent or self.meter.due) and (status := self.judge()):
            raise Stop(status)

    def judge(self) -> str:
        """Trace the last point, and say why the run should end, if it should."""
        if np.shape(x := self.last) != self.start.shape:
            raise InputError(f"a method reported shape {np.shape(x)}, not {self.start.shape}")
        with self.meter.paused():
            misfit = norm(self.system.matrix @ x - self.system.data)
        first = self.meter.trace[0]["residual"] if self.meter.trace else math.inf
        if not misfit / self.length <= 1e3 * max(first, 1):
            return DIVERGED
        with self.meter.recording() as point:
            self.x = x.copy()
            point.update(passes=self.passes, residual=misfit / self.length, norm=norm(x))
            point.update(self._watch(x) if self._watch else {})
        if self.enough and misfit <= self.enough:
            return AT_NOISE
        if self.patient and self.weight:  # a stage is final, so the first rise ends the run
            before, now = (p.get(ABSOLUTE, p[HELD_OUT]) for p in self.meter.trace[-2:])
            return VALIDATED if now > before else ""
        if self.patient and point[HELD_OUT] < _PROGRESS * self._record:
            self._record = point[HELD_OUT]
            self._deadline = max(_MIN_PASSES, _PATIENCE * self.passes)
        return VALIDATED if self.passes > self._deadline else ""


class InverseMethod(Protocol):
    """A method: it calls ``task.spend`` and ``task.report``, until it is stopped or done."""

    def __call__(self, task: Task, /) -> object:
        """Run.

        Args:
            task: The system, the start and the meter of steps.

        Returns:
            Anything. It is not used.
        """


def solve(
    system: System,
    method: InverseMethod,
    *,
    steps: int = 20_000,
    noise: float = 0.0,
    start: np.ndarray | None = None,
    tuning: Tuning | None = None,
    gradient_noise: float = 0.0,
    seconds: float = math.inf,
    seed: int = 0,
    watch: Watch | None = None,
    patient: bool = False,
) -> Solution:
    """Run a method. Its result is its last point.

    Args:
        system: The problem.
        method: Such as ``methods.reg_sgd`` or ``baselines.lsqr``.
        steps: The most steps or iterations.
        noise: The norm of the noise in b, as a share of b's. The run stops at 1.05 times that.
        start: By default zeros.
        tuning: The schedule's exponents and constants.
        gradient_noise: The deviation of Gaussian noise to add to each entry of a gradient.
        seconds: The most CPU time.
        seed: Of the blocks and that noise.
        watch: Further columns of the trace, from a point.
        patient: Stop once its column ``held_out`` has not fallen for a long time.

    Returns:
        The last point ``x`` [columns], its relative ``residual``, the ``status``, the ``steps``
        taken and a ``trace``.
    """
    meter = Meter(steps, seconds, 1.1)
    task = Task(system, meter, start, tuning or Tuning(), noise, gradient_noise, seed, watch)
    task.patient = patient
    task.judge()
    meter.run(lambda: method(task))
    status, residual = meter.run(task.judge) or meter.status or DIRECT, meter.trace[-1]["residual"]
    return Solution(
        task.x, residual, status, meter.calls, meter.columns(), task.schedule, weight=task.weight
    )


def solve_validated(
    system: System,
    method: InverseMethod,
    *,
    noise: float | None = None,
    seed: int = 0,
    **options: Any,
) -> Solution:
    """Run on nine tenths of the rows and score on the rest, then run again on all of them.

    With no ``noise`` given, the second run takes the steps that scored best in the first.

    Args:
        system: The problem.
        method: As in :func:`solve`.
        noise: The norm of the noise in b as a share of b's, if it is known.
        seed: The seed of the split and of both runs.
        options: Other keywords of :func:`solve`.

    Returns:
        The second run, with the first one's relative residual on unseen rows as ``held_out``.

    Raises:
        InputError: The rows are too few to hold some out, and no ``noise`` is given.
    """
    count = len(system.data)
    if count < MIN_ROWS:
        if noise is None:
            raise InputError(f"{count} rows are too few to hold some out; set noise to its level")
        return solve(system, method, noise=noise, seed=seed, **options)
    held = np.random.default_rng(seed).permutation(count) < HELD_SHARE * count
    rows, data = system.matrix[held], system.data[held]

    def score(x: np.ndarray) -> dict[str, float]:
        misfit = rows @ x - data
        return {HELD_OUT: norm(misfit) / (norm(data) or 1), ABSOLUTE: np.abs(misfit).mean()}

    options |= {"seed": seed, "noise": noise or 0}
    trial = solve(system.part(~held), method, watch=score, patient=noise is None, **options)
    scores = trial.trace[HELD_OUT]
    if noise is not None or len(scores) < 2:
        return replace(solve(system, method, **options), held_out=float(scores[-1]))
    # For a weight, squares would follow the few rays that graze an edge, and choose it too low.
    best = 1 + int(trial.trace[ABSOLUTE if trial.weight else HELD_OUT][1:].argmin())
    steps = int(trial.trace["calls"][best])
    options["steps"] = steps
    found = solve(system, method, **options)
    chosen = found.steps == steps and (trial.status != EXHAUSTED or steps < trial.steps / 2)
    status = VALIDATED if found.status == EXHAUSTED and chosen else found.status
    return replace(found, status=status, held_out=float(scores[best]))
