"""A round beside a bare gradient, and a fit beside scikit-learn's."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from optatlas.core.errors import require
from optatlas.firstorder.convex import methods
from optatlas.firstorder.convex.lbfgs import lbfgs_tuned
from optatlas.firstorder.convex.problems import generated_model
from optatlas.firstorder.convex.task import Problem, minimize
from optatlas.report.speed import Row, in_turn

ROUNDS = 300


def rows() -> Iterator[Row]:
    model = generated_model("logistic", 5500, 5000, 0.004, 1e-4, 0)
    problem = Problem(model, np.zeros(model.size), model.smoothness, model.l2)
    x = minimize(problem, methods.restart, calls=20).x
    for method in (methods.convex, methods.strong, methods.universal):
        run = partial(minimize, problem, method, calls=ROUNDS, tolerance=0, spacing=ROUNDS)
        ours, bare = in_turn(20, run, lambda: [model.gradient(x).size for _ in range(ROUNDS)])
        work = f"{ROUNDS} rounds of {method.__name__}, {model.features.nnz:,} non-zeros"
        yield Row(work, ours, "as many bare gradients", bare, at_most=1.3)

    linear = require("sklearn.linear_model", "peers")
    peer = linear.LogisticRegression(
        C=1 / (model.rows * model.l2), fit_intercept=False, tol=1e-7, max_iter=5000
    )
    fit = partial(peer.fit, model.features, model.labels)
    ours, theirs = in_turn(3, partial(minimize, problem, lbfgs_tuned), fit)
    yield Row("that fit to a certified 1e-9", ours, "scikit-learn, tol 1e-7", theirs)
