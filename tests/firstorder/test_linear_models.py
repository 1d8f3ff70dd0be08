"""Newton and dual coordinate descent, cross-validation, and the estimators."""

import json

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils.estimator_checks import check_estimator

from optatlas.core.errors import InputError
from optatlas.firstorder import CertifiedClassifier, CertifiedRegressor, LinearModel
from optatlas.firstorder.convex.fitting import dual_coordinate, fit_linear, newton
from optatlas.firstorder.convex.task import Problem, minimize
from optatlas.firstorder.convex.validation import Folds
from optatlas.firstorder.linear import CLASSIFYING

LOSSES = {
    "logistic": lambda m, y: cp.logistic(-cp.multiply(y, m)),
    "hinge": lambda m, y: cp.pos(1 - cp.multiply(y, m)),
    "squared_hinge": lambda m, y: cp.pos(1 - cp.multiply(y, m)) ** 2,
    "squared": lambda m, y: (m - y) ** 2 / 2,
    "huber": lambda m, y: cp.huber(m - y) / 2,
    "absolute": lambda m, y: cp.abs(m - y),
}


def data(rows, columns, seed=0, noise=1.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns)) * (rng.random((rows, columns)) < 0.5)
    return x, x @ rng.normal(size=columns) + 0.5 + noise * rng.normal(size=rows)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("shape", "stored", "intercept"),
    [
        ((90, 8), np.array, True),
        ((90, 8), sparse.csr_array, False),
        ((25, 60), sparse.csr_array, True),
    ],
)
def test_the_gap_brackets_a_conic_solvers_optimum(loss, shape, stored, intercept):
    x, y = data(*shape)
    y = np.sign(y) if loss in CLASSIFYING else y
    w, b = cp.Variable(shape[1]), cp.Variable() if intercept else 0
    value = cp.mean(LOSSES[loss](x @ w + b, y)) + 0.01 * cp.sum_squares(w)
    least = cp.Problem(cp.Minimize(value)).solve(cp.CLARABEL)
    model = LinearModel(stored(x), y, loss, 0.02, intercept=intercept)
    for tolerance in (0.1, 1e-9):
        found, certified = fit_linear(model, tolerance)
        assert certified
        assert model.value(found.x) - found.gap - 1e-7 <= least <= found.value + 1e-7
    assert found.value == pytest.approx(least, abs=1e-7)
    problem = Problem(model, np.zeros(model.size), mu=0.02)
    for method in [newton] if loss == "logistic" else [newton, dual_coordinate]:
        run = minimize(problem, method, tolerance=1e-6)
        assert run.converged
        assert run.bound - 1e-7 <= least <= run.value + 1e-7


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [CertifiedClassifier(), CertifiedRegressor()], ids=repr)
def test_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert len(results) > 40
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_several_classes_match_scikit_learn():
    x, y = load_wine(return_X_y=True)
    ours = CertifiedClassifier(l2=0.05, tol=1e-13).fit(x, y)
    peer = LogisticRegression(C=20 / len(y), solver="newton-cholesky", tol=1e-12)
    theirs = OneVsRestClassifier(peer).fit(x, y)
    assert ours.predict_proba(x) == pytest.approx(theirs.predict_proba(x), abs=1e-5)
    assert 0 < ours.gap_ < 1e-12


def test_without_a_penalty_no_gap_is_claimed():
    x, y = data(30, 3)
    with pytest.warns(ConvergenceWarning, match="l2 above 0"):
        ours = CertifiedRegressor(l2=0).fit(x, y)
    assert ours.gap_ == np.inf
    assert ours.coef_ == pytest.approx(Ridge(0).fit(x, y).coef_)


def test_held_out_errors_match_scikit_learn():
    x, y = data(60, 5)
    folds = Folds([LinearModel(x, y, "squared", intercept=True)])
    errors = y - cross_val_predict(Ridge(0.1 * 48), x, y, cv=PredefinedSplit(folds.fold))
    ours, mean = folds.held_out(0.1)["rms_error"]
    assert ours == pytest.approx(np.mean(errors**2) ** 0.5, rel=1e-3)
    assert y.std() < mean < 1.1 * y.std()


@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
def test_auto_finds_the_bayes_penalty_in_any_unit(unit):
    x, y = data(200, 100, noise=4)
    chosen = CertifiedRegressor(l2="auto").fit(unit * x, y).l2_
    assert 1 / 3 < chosen / (16 / 200 * unit**2) < 3


def test_choosing_l2_does_not_flatter_noise():
    rng = np.random.default_rng(0)
    signs, found = np.resize([-1, 1], 30), []
    for _ in range(6):
        folds = Folds([LinearModel(rng.normal(size=(30, 40)), signs, intercept=True)], 3)
        found.append(folds.held_out(None)["accuracy"][0])
    assert 0.35 < np.mean(found) < 0.6


def test_a_rare_class_cannot_be_validated():
    with pytest.raises(InputError, match="3 rows of each class"):
        CertifiedClassifier(l2="auto").fit(data(9, 2)[0], [0] * 7 + [1] * 2)


def test_a_case_chooses_l2_and_reports_held_out_rows(optatlas, tmp_path):
    table = load_wine(as_frame=True).frame
    table.assign(target=table["target"].map(dict(enumerate("abc")))).to_csv(
        tmp_path / "wine.csv", index=False
    )
    keys = ["--set=l2=auto", "--set=scale=true", "--set=method=newton"]
    optatlas(tmp_path, "run", "online_to_batch", "--input", "wine.csv", *keys)
    result = tmp_path / "results/cases/online_to_batch/wine"
    metrics = pd.read_csv(result / "metrics.csv").set_index(["metric", "method"])["value"]
    assert metrics["held_out_accuracy", "majority"] == pytest.approx(71 / 178)
    assert metrics["held_out_accuracy", "linear_model"] > 0.95
    assert metrics["converged", "newton"] == 1
    summary = json.loads((result / "summary.json").read_text())
    assert f"l2 = {1 / 178:.4g}" not in summary["notes"][0]
    assert "the majority class" in (result / "report.html").read_text()
