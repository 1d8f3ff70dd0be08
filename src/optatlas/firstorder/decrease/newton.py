"""scipy's quasi-Newton and trust-region methods, stopped at a gradient of norm eps."""

import contextlib
import math
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.sparse.linalg import LinearOperator, minres

from optatlas.firstorder.decrease.task import Move, Task
from optatlas.firstorder.meter import Unsuitable
from optatlas.firstorder.sets import norm

MAX_DENSE, POLISH_STEPS = 2000, 5
_FOR_EVER = 2**30


def _run(task: Task, w: np.ndarray, method: str, options: dict[str, Any]) -> np.ndarray:
    """The lowest point met, which is ``w`` itself if none is lower."""
    least, gradient = task.at(w)
    if norm(gradient) <= task.eps:
        return w
    best, length = w, task.landscape.length
    unit = length * norm(gradient)  # scipy's first step and radius are 1, whatever the units

    def both(x: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal best, least
        value, gradient = task.at(point := w + length * x if x.any() else w)
        if not math.isfinite(value + (slope := norm(gradient))):  # make the search step back
            return (least + abs(least)) / unit + 1, np.zeros_like(x)
        if value < least or (slope <= task.eps and value <= least + task.rounding(least)):
            best, least = point, value
            if slope <= task.eps:
                raise StopIteration
        return value / unit, gradient * (length / unit)

    last: list[Any] = [None, None]

    def times(x: np.ndarray, v: np.ndarray) -> np.ndarray:
        if not np.array_equal(x, last[0]):
            last[:] = x.copy(), task.hessian(w + length * x)
        return last[1](v) * (length * length / unit)

    more: dict[str, Any] = {}
    if method == "trust-exact":
        more["hess"] = lambda x: np.array([times(x, e) for e in np.eye(len(x))])
    elif method == "trust-krylov":
        more["hessp"] = times
    options = options | {"gtol": 0, "maxiter": _FOR_EVER}
    with contextlib.suppress(StopIteration):
        minimize(both, np.zeros_like(w), method=method, jac=True, options=options, **more)
    return best


def lbfgs_run(task: Task, w: np.ndarray) -> np.ndarray:
    """Where L-BFGS-B ends."""
    return _run(task, w, "L-BFGS-B", {"ftol": 0, "maxfun": _FOR_EVER, "maxls": 40})


def polish(task: Task, w: np.ndarray) -> np.ndarray:
    """Newton steps judged by the gradient, for when the loss's gains are lost in rounding."""
    value, gradient = task.peek(w)
    for _ in range(POLISH_STEPS):
        if norm(gradient) <= task.eps:
            break
        hessian = LinearOperator((len(w),) * 2, task.hessian(w), dtype=float)
        after, slope = task.at(ahead := w - minres(hessian, gradient, rtol=1e-8, maxiter=100)[0])
        if not (after <= value + task.rounding(value) and norm(slope) < norm(gradient)):
            break
        w, gradient = ahead, slope
    return w


def _ended(w: np.ndarray) -> Move:
    return Move(w, candidate=w)


def lbfgs(task: Task, w: np.ndarray) -> Move:
    """L-BFGS-B alone."""
    return _ended(lbfgs_run(task, w))


def trust_krylov(task: Task, w: np.ndarray) -> Move:
    """Trust regions, solved with Hessian products."""
    return _ended(_run(task, w, "trust-krylov", {}))


def trust_exact(task: Task, w: np.ndarray) -> Move:
    """Trust regions, solved with the whole Hessian, which counts as d products."""
    if len(w) > MAX_DENSE:
        raise Unsuitable(f"it forms the Hessian, so it takes at most {MAX_DENSE:,} variables")
    return _ended(_run(task, w, "trust-exact", {}))


def spectral(task: Task, w: np.ndarray) -> Move:
    """An eigensolver, uncounted, and L-BFGS from there. It solves PCA outright."""
    if (guess := getattr(task.landscape.objective, "spectral", None)) is None:
        raise Unsuitable("it is for PCA and sampled phase retrieval")
    return _ended(polish(task, lbfgs_run(task, guess() if w is task.landscape.start else w)))
