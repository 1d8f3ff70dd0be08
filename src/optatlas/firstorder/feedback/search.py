"""The best quadratic Lyapunov function for a scheme and a step, by semidefinite programming."""

import contextlib
import itertools
import math
import warnings
from dataclasses import dataclass
from typing import Any

import cvxpy
import numpy as np

from optatlas.core.errors import InputError
from optatlas.firstorder.feedback.rates import Setting

cp: Any = cvxpy
ACCEPTED, BISECTIONS = -1e-9, 24
POINTS = ("x*", "x", "x+")


@dataclass(frozen=True)
class Lyapunov:
    """V = z' P z + p (f - f*) obeys E V+ <= rate V, where z = (x - x*, g, u) and u is e or d.

    P, p and the multipliers are for f / L, whose step is L times as large. They are None where
    the rate is by formula, or where there is no guarantee: then the rate is 1.
    """

    rate: float
    P: np.ndarray | None = None
    p: float | None = None
    multipliers: dict[str, float] | None = None
    """Of the six interpolation inequalities, and of the compressor's."""
    margin: float | None = None
    """The least eigenvalue of the quadratic form that proves it."""


class _Proof:
    """sum lam_ij Q_ij + nu Q_C - V+ + rate V, over the basis x, g, c, g+ and any memory u."""

    def __init__(self, setting: Setting, step: float) -> None:
        mu, step = setting.mu / setting.L, step * setting.L
        x, g, c, later, *memory = np.eye(5 if setting.has_memory else 4)
        if setting.scheme == "ef":
            v = memory[0] + step * g
            after = [x - c, later, v - c]
        elif setting.scheme == "ef21":
            later = g + min(step, 1) * later  # a tiny step would make the basis nearly dependent
            v = later - memory[0]
            after = [x - step * memory[0], later, memory[0] + c]
        else:
            v, after = g, [x - step * c, later]
        self.before, self.after = np.array([x, g, *memory]), np.array(after)
        points = [(0 * x, 0 * x, [0, 0]), (x, g, [1, 0]), (after[0], later, [0, 1])]
        self.names, forms, values = [], [], []
        for i, j in itertools.permutations(range(3), 2):
            dx, dg = points[i][0] - points[j][0], points[i][1] - points[j][1]
            form = np.outer(points[j][1], dx) + np.outer(dg, dg) / 2
            forms.append(form + mu / (2 * (1 - mu)) * np.outer(dx - dg, dx - dg))
            values.append(np.subtract(points[j][2], points[i][2]))
            self.names.append(f"{POINTS[i]}, {POINTS[j]}")
        forms.append(np.outer(v - c, v - c) - setting.s**2 * np.outer(v, v))
        self.names.append("compressor")
        self.weights = cp.Variable(len(forms), nonneg=True)
        self._form = sum(self.weights[i] * (f + f.T) / 2 for i, f in enumerate(forms))
        self._values = np.array([*values, [0, 0]]).T @ self.weights

    def holds(self, rate: Any, matrix: Any, scalar: Any, margin: Any = 0) -> list[Any]:
        before, after = self.before, self.after
        self.form = self._form - after.T @ matrix @ after + rate * (before.T @ matrix @ before)
        return [
            (self.form + self.form.T) / 2 >> margin * np.eye(before.shape[1]),
            self._values[0] + rate * scalar == 0,
            self._values[1] - scalar == 0,
        ]


def _compiled(problem: Any) -> Any:
    return problem.get_problem_data(cp.CLARABEL, solver_opts={})


def _solved(problem: Any, compiled: tuple[Any, Any, Any] | None = None) -> bool:
    data, chain, inverse = compiled or _compiled(problem)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # an inaccurate answer is checked by its own eigenvalues
        for tol in (1e-11, 1e-8):  # at the tighter, the solver sometimes stalls
            with contextlib.suppress(cp.SolverError):
                options = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), tol)
                answer = chain.solve_via_data(problem, data, solver_opts=options)
                problem.unpack_results(answer, chain, inverse)
                return problem.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE)
    return False


def _by_formula(setting: Setting) -> bool:
    return setting.mu == setting.L or setting.s == 0


def stated_rate(setting: Setting) -> float:
    """The exact rate of the paper's own Lyapunov function at eta*, in one solve."""
    if _by_formula(setting):
        return setting.best_rate
    proof, rate = _Proof(setting, setting.best_step), cp.Variable()
    (matrix, scalar), size = setting.lyapunov(), len(proof.before)
    problem = cp.Problem(cp.Minimize(rate), proof.holds(rate, matrix[:size, :size], scalar))
    return float(rate.value) if _solved(problem) else math.nan


def search(setting: Setting, step: float | None = None) -> Lyapunov:
    """Bisect on the rate, over all P >= 0 and p >= 0 with trace P + p = 1.

    Args:
        setting: The scheme, the class of functions and the compressor's error.
        step: The step size; by default the best one.

    Returns:
        The least ``rate`` proved, with its ``P``, ``p`` and ``multipliers``. A rate of 1 is no
        guarantee.
    """
    step = setting.best_step if step is None else step
    if not 0 < step < math.inf:
        raise InputError(f"the step must be positive, not {step}")
    if _by_formula(setting):
        return Lyapunov(min(1.0, float(setting.rate(step))))
    proof, rate = _Proof(setting, step), cp.Parameter(nonneg=True)
    matrix = cp.Variable((len(proof.before),) * 2, PSD=True)
    scalar, margin = cp.Variable(nonneg=True), cp.Variable()
    conditions = [*proof.holds(rate, matrix, scalar, margin), cp.trace(matrix) + scalar == 1]
    problem = cp.Problem(cp.Maximize(margin), conditions)
    # The solver's matrix is linear in the rate, and compiling it takes as long as a solve.
    rate.value = 0.0
    base = _compiled(problem)[0]["A"]
    rate.value = 1.0
    data, *way_back = _compiled(problem)
    slope, low, best = data["A"] - base, 0.0, Lyapunov(1.0)
    for _ in range(BISECTIONS):
        rate.value = middle = (low + best.rate) / 2
        solved = _solved(problem, (data | {"A": base + middle * slope}, *way_back))
        least = np.linalg.eigvalsh(proof.form.value)[0] if solved else -math.inf
        if least < ACCEPTED:
            low = middle
            continue
        weights = dict(zip(proof.names, proof.weights.value.tolist(), strict=True))
        best = Lyapunov(middle, matrix.value.copy(), float(scalar.value), weights, float(least))
    return best
