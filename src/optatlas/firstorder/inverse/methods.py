"""SGD with vanishing regularisation (Kassing, Weissmann and Döring, 2025), and its variants."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from optatlas.firstorder.inverse.kernels import advance
from optatlas.firstorder.inverse.schedule import best_exponents
from optatlas.firstorder.inverse.system import System
from optatlas.firstorder.inverse.task import Task
from optatlas.firstorder.meter import Unsuitable

_NUMBERS_AT_ONCE, _ENTRIES_AT_ONCE = 1 << 18, 1 << 28
Draw = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]
"""From the numbers of some steps to their first rows, last rows, rates and keeps."""


def _unsigned(matrix: sparse.csr_array) -> list[np.ndarray]:
    """Compiled code would test each signed index for counting from the end."""
    return [part.view(f"u{part.itemsize}") for part in (matrix.indptr, matrix.indices)]


def _advance_unstored(
    system: System,
    blocks: dict[int, Any],
    firsts: np.ndarray,
    lasts: np.ndarray,
    rates: np.ndarray,
    keeps: np.ndarray,
    kicks: np.ndarray,
    x: np.ndarray,
    total: np.ndarray,
) -> None:
    """``kernels.advance`` for a projector, whose ``blocks`` are listed by their first rows."""
    for first, last, rate, keep, kick in zip(firsts, lasts, rates, keeps, kicks, strict=True):
        block = blocks[first]
        pull = block.rmatvec(rate * (block.matvec(x) - system.data[first:last]))
        x *= keep
        x -= pull + kick if len(kick) else pull
        total += x[: len(total)]


def _iterate(task: Task, draw: Draw, *, averaged: bool = False) -> None:
    """Take steps in runs, each as long as the trace allows."""
    blocks = len(task.system.bounds) - 1
    system, meter, x = task.system, task.meter, task.start.copy()
    kernel: Any = advance  # numba's own types do not describe its arguments
    if system.stored:
        run = partial(kernel, *_unsigned(system.matrix), system.matrix.data, system.data)
    else:
        run = partial(
            _advance_unstored, system, {r.start: system.matrix[r] for r in system.blocks()}
        )
    most = _NUMBERS_AT_ONCE // (len(x) if task.gradient_noise else 16)
    most = min(most, 8 * _NUMBERS_AT_ONCE * blocks // len(system.data))
    most = max(1, min(most, _ENTRIES_AT_ONCE * blocks // system.entries))
    mean, total = x, np.zeros(len(x) * averaged)
    with meter.paused():  # compile
        run(
            system.bounds[:1],
            system.bounds[1:2],
            np.zeros(1),
            np.ones(1),
            np.zeros((1, 0)),
            x,
            total,
        )
    while True:
        done = meter.calls
        count = int(max(1, min(meter.ahead, most, meter.budget - done)))
        task.spend(count, count / blocks)
        firsts, lasts, rates, keeps = draw(np.arange(done + 1, done + count + 1))
        kicks = task.rng.standard_normal((len(rates), len(x) if task.gradient_noise else 0))
        kicks *= (task.gradient_noise / blocks * rates)[:, None]
        total[:] = 0
        run(firsts, lasts, rates, keeps, kicks, x, total)
        if averaged:  # weights that grow like k, so that the start is soon forgotten
            mean = mean + (1 - (done / (done + count)) ** 2) * (total / count - mean)
        task.report(mean if averaged else x)


def reg_sgd(task: Task, *, averaged: bool = False, **changes: Any) -> None:
    """x <- x - alpha_k (g_k + lambda_k x), with g_k from one block drawn uniformly.

    Args:
        task: The run, which ``solve`` makes.
        averaged: Whether to report an average of the iterates, and not the last.
        changes: Keys of the task's tuning to replace.
    """
    bounds = task.system.bounds
    with task.meter.paused():  # the norms are kept, so only the first run would pay for them
        task.schedule = schedule = task.system.schedule(task.tuning.replace(**changes))

    def draw(k: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        (alpha, penalty), block = schedule.at(k), task.rng.integers(len(bounds) - 1, size=len(k))
        return bounds[block], bounds[block + 1], (len(bounds) - 1) * alpha, 1 - alpha * penalty

    _iterate(task, draw, averaged=averaged)


def theory(task: Task) -> None:
    """With the exponents whose guarantee for the distance is best."""
    p, q = best_exponents()
    reg_sgd(task, p=p, q=q)


def fast_decay(task: Task) -> None:
    """With a penalty that fades as fast as the steps."""
    reg_sgd(task, p=2 / 3, q=2 / 3)


def constant(task: Task) -> None:
    """With a penalty that stays: weight decay."""
    reg_sgd(task, p=0)


def sgd(task: Task) -> None:
    """The same steps with no penalty."""
    reg_sgd(task, strength=0, floor=0)


def averaged_sgd(task: Task) -> None:
    """The weighted mean of that run's iterates."""
    reg_sgd(task, averaged=True, strength=0, floor=0)


def kaczmarz(task: Task) -> None:
    """Projections on single rows, drawn by their squared norms; a step is a block's worth."""
    if task.gradient_noise:
        raise Unsuitable("it takes no gradients, so it would not feel their noise")
    if not task.system.stored:
        raise Unsuitable("it needs a stored matrix")
    squares = np.asarray(task.system.matrix.power(2).sum(1))
    each = round(len(squares) / (len(task.system.bounds) - 1))

    def draw(k: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        rows = task.rng.choice(len(squares), len(k) * each, p=squares / squares.sum())
        return rows, rows + 1, 1 / squares[rows], np.ones(len(rows))

    _iterate(task, draw)
