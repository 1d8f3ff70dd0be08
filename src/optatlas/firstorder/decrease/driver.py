"""The one driver, which chains calls of any decrease procedure and holds it to its promises."""

import math
from dataclasses import dataclass

import numpy as np

from optatlas.core.errors import InputError
from optatlas.firstorder.decrease.landscape import Landscape
from optatlas.firstorder.decrease.task import UNBOUNDED, Move, Procedure, Task
from optatlas.firstorder.meter import DIVERGED, STALLED, Meter, Stop
from optatlas.firstorder.sets import norm
from optatlas.numerics.certificate import SADDLE, STATIONARY, Certificate

REACHED = "small gradient"
MAX_IDLE = 3
LEDGER = np.dtype([("calls", int), ("promised", float), ("achieved", float), ("kept", bool)])


@dataclass(frozen=True)
class Descent:
    """Where a run ended."""

    x: np.ndarray
    """The accepted candidate, or else the lowest point; the start if the loss is unbounded."""
    certificate: Certificate
    status: str
    """small gradient, no further progress, budget exhausted, diverged or unbounded below."""
    counts: dict[str, int]
    """The oracle calls by kind, the certificate's included."""
    ledger: np.ndarray
    """A record for each call of the procedure: its oracle calls, promised, achieved and kept."""
    bound: float
    """The most oracle calls that those promises allow: F_0 / min(promised / calls) + max calls."""
    trace: dict[str, np.ndarray]
    """calls, seconds, loss and gradient_norm, at log-spaced points."""
    notes: list[str]

    @property
    def certified(self) -> bool:
        """Whether the point is second-order stationary."""
        return self.certificate.verdict == STATIONARY

    @property
    def broken(self) -> int:
        """The calls that fell short of their promise. Without noise, one proves rho_1 wrong."""
        return int((~self.ledger["kept"]).sum())


def chain(task: Task, procedure: Procedure, ledger: list[tuple], *, eager: bool) -> np.ndarray:
    """Call the procedure until a candidate is accepted, and return that."""
    w, before, idle, landscape = task.landscape.start, task.first, 0, task.landscape
    while idle < MAX_IDLE:
        if landscape.rho1 and before < landscape.lower_bound - 1e3 * task.rounding(task.first):
            raise InputError(f"the loss is {before:g}, below its lower_bound; correct that")
        if eager and _small(task, w) and task.certificate(w).verdict == STATIONARY:
            return w
        spent = task.meter.calls
        move = procedure(task, w)
        spent = task.meter.calls - spent
        if move.candidate is not None and _accepted(task, move, move.candidate):
            ledger.append((spent, 0.0, 0.0, True))
            return move.candidate
        after = task.peek(move.point)[0]
        kept = before - after >= move.promised - task.rounding(before)
        ledger.append((spent, move.promised, before - after, kept))
        if not math.isfinite(after):
            raise Stop(DIVERGED)
        w, before, idle = move.point, after, idle + 1 if move.point is w or not spent else 0
    raise Stop(STALLED)


def _small(task: Task, w: np.ndarray) -> bool:
    return norm(task.peek(w)[1]) <= task.eps


def _accepted(task: Task, move: Move, w: np.ndarray) -> bool:
    return _small(task, w) and (move.order == 1 or task.certificate(w).verdict != SADDLE)


def descend(
    landscape: Landscape,
    procedure: Procedure,
    *,
    eps: float = 1e-3,
    gamma: float | None = None,
    calls: int = 100_000,
    seconds: float = math.inf,
    seed: int = 0,
    max_products: int = 2000,
    eager: bool = True,
) -> Descent:
    """Run a procedure to its target, and certify where it ends.

    Args:
        landscape: The problem.
        procedure: Any decrease procedure.
        eps: The tolerance of the gradient's norm.
        gamma: That of the curvature; by default sqrt(R eps).
        calls: The most gradients and Hessian products.
        seconds: The most CPU time.
        seed: Of perturbations, minibatches and the certificate.
        max_products: The most Lanczos steps of one certificate.
        eager: Examine every point with a small gradient, and stop if it passes. Without this a
            first-order procedure spends thousands of gradients to learn that it cannot escape.

    Returns:
        The end ``x``, its ``certificate``, the ``status``, the ``counts`` of oracle calls, a
        ``ledger`` of promised and achieved decreases, and a ``trace``.
    """
    meter = Meter(calls, seconds, 1.05)
    task, ledger = Task(landscape, meter, eps, gamma, seed, max_products), list[tuple]()
    task.record(landscape.start)
    x = meter.run(lambda: chain(task, procedure, ledger, eager=eager))
    if x is None:
        x = landscape.start if meter.status == UNBOUNDED else task.best
    certificate = task.certificate(x)
    task.record(x)
    records = np.array(ledger, LEDGER)
    moves = records[: len(records) - (not meter.status)]  # the last call found the target
    rate = (moves["promised"] / moves["calls"].clip(1)).min(initial=math.inf)
    bound = (landscape.height / rate if rate > 0 else math.inf) + records["calls"].max(initial=0)
    return Descent(
        x,
        certificate,
        meter.status or REACHED,
        dict(meter.counts),
        records,
        float(bound) if landscape.rho1 else math.inf,
        meter.columns(),
        list(dict.fromkeys(task.notes)),
    )
