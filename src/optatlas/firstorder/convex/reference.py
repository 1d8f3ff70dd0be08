"""Optima of linear models from solvers that share nothing with the methods under test."""

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, linprog, minimize
from scipy.sparse.linalg import LinearOperator, aslinearoperator, cg

from optatlas.core.errors import InputError
from optatlas.firstorder.linear import LinearModel
from optatlas.firstorder.sets import norm


def reference(model: LinearModel) -> tuple[np.ndarray, float]:
    """A minimiser and the least value: by Newton's method, or from the dual of a kinked loss."""
    if model.softness:
        return _newton(model)
    if model.fits_intercept:
        raise InputError("there is no reference optimum for a kinked loss with an intercept")
    return _dual(model) if model.l2 else _linear_program(model)


def _newton(model: LinearModel) -> tuple[np.ndarray, float]:
    x = np.zeros(model.size)
    value, gradient = model.both(x)
    small = 1e-13 * norm(gradient)
    for _ in range(100):
        if norm(gradient) <= small:
            break
        hessian = LinearOperator((model.size, model.size), model.hessian(x), dtype=float)
        # Huber's Hessian can be zero far from the minimum.
        damping = aslinearoperator(sparse.eye_array(model.size) * norm(gradient) / (100 + norm(x)))
        direction, _ = cg(hessian + damping, -gradient, rtol=1e-4)
        for step in 0.5 ** np.arange(50):
            if model.value(x + step * direction) <= value + 1e-15 * abs(value):
                x = x + step * direction
                break
        value, gradient = model.both(x)
    return x, value


def _linear_program(model: LinearModel) -> tuple[np.ndarray, float]:
    """The dual: the least y'a over a in a box with X'a = 0. Its multipliers are the weights."""
    found = linprog(
        model.labels,
        A_eq=sparse.csr_array(model.features.T),
        b_eq=np.zeros(model.size),
        bounds=np.column_stack([model.low, model.high]),
    )
    return found.eqlin.marginals, -found.fun / model.rows


def _dual(model: LinearModel) -> tuple[np.ndarray, float]:
    def weights(slopes: np.ndarray) -> np.ndarray:
        return model.features.T @ slopes / (-model.l2 * model.rows)

    def negated(slopes: np.ndarray) -> tuple[float, np.ndarray]:
        w = weights(slopes)
        value = slopes @ model.labels + model.rows * model.l2 / 2 * (w @ w)
        return value, model.labels - model.features @ w

    found = minimize(
        negated,
        np.zeros(model.rows),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(model.low, model.high),
        options={"ftol": 0, "gtol": 1e-10, "maxiter": 20_000, "maxfun": 40_000},
    )
    return weights(found.x), -found.fun / model.rows
