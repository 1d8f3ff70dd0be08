"""A round beside a bare gradient, and a fit beside scikit-learn's."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from optatlas.core.errors import require
from optatlas.firstorder.convex import methods
from optatlas.firstorder.convex.fitting import fit_linear
from optatlas.firstorder.convex.problems import generated_model
from optatlas.firstorder.convex.task import Problem, minimize
from optatlas.firstorder.estimators import CertifiedClassifier, CertifiedRegressor
from optatlas.firstorder.linear import LinearModel
from optatlas.report.speed import Row, in_turn

ROUNDS, GAP = 300, 1e-6
SHAPES = {"sparse": (20_000, 5000, 0.004, 1e-4), "dense": (10_000, 100, 1.0, 1e-3)}
"""Rows, features, density and l2."""


def rows() -> Iterator[Row]:
    model = generated_model("logistic", 5500, 5000, 0.004, 1e-4, 0)
    problem = Problem(model, np.zeros(model.size), model.smoothness, model.l2)
    x = minimize(problem, methods.restart, calls=20).x
    for method in (methods.convex, methods.strong, methods.universal):
        run = partial(minimize, problem, method, calls=ROUNDS, tolerance=0, spacing=ROUNDS)
        ours, bare = in_turn(20, run, lambda: [model.gradient(x).size for _ in range(ROUNDS)])
        work = f"{ROUNDS} rounds of {method.__name__}, {model.features.nnz:,} non-zeros"
        yield Row(work, ours, "as many bare gradients", bare, at_most=1.3)

    for loss in ("logistic", "hinge", "squared"):
        for kind, shape in SHAPES.items():
            yield fit_row(generated_model(loss, *shape, 0), kind)


def peers(model: LinearModel, tol: float) -> dict[str, Any]:
    """Every solver that scikit-learn has for this objective."""
    linear, svm = (require(f"sklearn.{name}", "peers") for name in ("linear_model", "svm"))
    alpha, common = model.rows * model.l2, {"fit_intercept": False, "tol": tol, "max_iter": 2000}
    is_sparse = sparse.issparse(model.features)
    if model.loss == "hinge":
        return {
            "liblinear": svm.LinearSVC(loss="hinge", C=1 / alpha, **common | {"max_iter": 10**6})
        }
    if model.loss == "squared":
        names = ["lsqr", "sparse_cg"] + ["cholesky"] * (not is_sparse)
        return {name: linear.Ridge(alpha, solver=name, **common) for name in names}
    names = ["lbfgs", "liblinear", "newton-cg", "sag"] + ["newton-cholesky"] * (not is_sparse)
    return {name: linear.LogisticRegression(C=1 / alpha, solver=name, **common) for name in names}


def fit_row(model: LinearModel, kind: str) -> Row:
    """Each peer gets the loosest tolerance that happens to reach the gap, and proves nothing."""
    x, y, least = model.features, model.labels, fit_linear(model, 1e-10)[0].value
    if sparse.issparse(x):  # liblinear wants these indices
        x = sparse.csr_matrix((x.data, x.indices.astype("i4"), x.indptr.astype("i4")), x.shape)
    enough = least + GAP * (model.value(np.zeros(model.size)) - least)
    tuned: dict[str, Any] = {}
    for tol in np.geomspace(1e-1, 1e-9, 17):
        for name, peer in peers(model, tol).items():
            if name not in tuned and model.value(peer.fit(x, y).coef_.ravel()) <= enough:
                tuned[name] = peer
    kind_of = CertifiedRegressor if model.loss == "squared" else CertifiedClassifier
    ours = kind_of(model.loss, l2=model.l2, fit_intercept=False, tol=GAP)
    mine, *times = in_turn(5, *(partial(e.fit, x, y) for e in (ours, *tuned.values())))
    best, name = min(zip(times, tuned, strict=True))
    work = f"{model.loss} loss to a certified 1e-6, {kind} {model.rows:,} × {model.size:,}"
    return Row(work, mine, f"scikit-learn's {name}", best, at_most=1.5)
