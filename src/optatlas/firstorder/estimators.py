"""Linear models with a certified gap, as scikit-learn estimators. They need the extra sklearn."""

import warnings
from numbers import Real
from typing import Any, Literal, Self, get_args

import numpy as np
from scipy.special import expit, log_expit, softmax

from optatlas.core.errors import InputError, listing, require
from optatlas.firstorder.convex.fitting import fit_linear
from optatlas.firstorder.convex.validation import Folds
from optatlas.firstorder.linear import CLASSIFYING, LinearModel
from optatlas.firstorder.settings import Loss

require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin  # noqa: E402
from sklearn.exceptions import ConvergenceWarning  # noqa: E402
from sklearn.utils.metaestimators import available_if  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

Penalty = float | Literal["auto"] | None
_ARRAYS: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64}


class _Certified(BaseEstimator):  # type: ignore[misc]
    loss: Loss
    l2: Penalty
    fit_intercept: bool
    tol: float

    def _fit(self, features: Any, labels: list[np.ndarray], delta: float = 1.0) -> None:
        classifies = isinstance(self, ClassifierMixin)
        losses = [name for name in get_args(Loss) if (name in CLASSIFYING) == classifies]
        if self.loss not in losses:
            raise InputError(f"loss must be one of {listing(losses)}, not {self.loss!r}")
        stated = isinstance(self.l2, Real) and 0 <= float(self.l2) < np.inf
        if not stated and self.l2 not in (None, "auto"):
            raise InputError(f"l2 must be 0 or more, 'auto' or None, not {self.l2!r}")
        if not (0 <= self.tol < 1 and delta > 0):
            raise InputError("tol must be at least 0 and under 1, and delta above 0")
        first = LinearModel(
            features, labels[0], self.loss, intercept=self.fit_intercept, delta=delta
        )
        models = [first, *map(first.relabelled, labels[1:])]
        l2 = Folds(models).choose() if self.l2 == "auto" else self.l2
        self.l2_ = 1 / first.rows if l2 is None else float(l2)
        for model in models:
            model.l2 = self.l2_
        found, certified = zip(*(fit_linear(model, self.tol) for model in models), strict=True)
        self.coef_ = np.array([own.x for own in found])
        pairs = zip(models, self.coef_, strict=True)
        self.intercept_ = np.array([self.fit_intercept and m.intercept(x) for m, x in pairs], float)
        self.objective_, self.gap_ = sum(f.value for f in found), sum(f.gap for f in found)
        if not all(certified):
            why = "raise tol or l2, or scale the columns" if self.l2_ else "that needs l2 above 0"
            under = f" under {self.gap_:.3g}" if np.isfinite(self.gap_) else ""
            message = f"No gap{under} is certified; {why}."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _scores(self, features: Any) -> np.ndarray:
        check_is_fitted(self)
        return (
            validate_data(self, features, reset=False, **_ARRAYS) @ self.coef_.T + self.intercept_
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class CertifiedClassifier(ClassifierMixin, _Certified):  # type: ignore[misc]
    """Minimises the mean loss plus l2 |w|² / 2. Of over two classes, each is set against the rest.

    Args:
        loss: ``logistic``, ``hinge`` or ``squared_hinge``.
        l2: The penalty's weight, which is 1 / (C rows). None is 1 / rows, and ``auto`` chooses it
            by five-fold cross-validation.
        fit_intercept: Whether to fit an intercept, which has no penalty.
        tol: The gap to certify, as a share of that at zero weights.

    Attributes:
        coef_: [1, features] for two classes, else [classes, features].
        intercept_: One for each row of ``coef_``.
        classes_: The labels, sorted.
        l2_: The penalty's weight that was used.
        objective_: The value reached, summed over the classes.
        gap_: A bound on how far that is above the least; inf where ``l2`` is 0.
    """

    def __init__(
        self,
        loss: Loss = "logistic",
        *,
        l2: Penalty = None,
        fit_intercept: bool = True,
        tol: float = 1e-9,
    ) -> None:
        self.loss, self.l2, self.fit_intercept, self.tol = loss, l2, fit_intercept, tol

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the weights, and warn if the gap is not certified.

        Args:
            X: [rows, features], dense or sparse.
            y: [rows] labels.

        Returns:
            This estimator.
        """
        X, y = validate_data(self, X, y, **_ARRAYS)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if (count := len(self.classes_)) < 2:
            raise InputError("the labels have one class, and a classifier needs two or more")
        self._fit(X, [np.where(codes == k, 1.0, -1.0) for k in range(count == 2, count)])
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Score rows.

        Args:
            X: [rows, features].

        Returns:
            [rows, classes]; for two classes [rows], positive for the second.
        """
        scores = self._scores(X)
        return scores if scores.shape[1] > 1 else scores[:, 0]

    def predict(self, X: Any) -> np.ndarray:
        """Classify rows.

        Args:
            X: [rows, features].

        Returns:
            [rows] labels.
        """
        scores = self.decision_function(X)
        return self.classes_[scores.argmax(1) if scores.ndim > 1 else (scores > 0).astype(int)]

    @available_if(lambda self: self.loss == "logistic")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> np.ndarray:
        """Give each class's chance, for the logistic loss.

        Args:
            X: [rows, features].

        Returns:
            [rows, classes], each row summing to 1.
        """
        if (scores := self.decision_function(X)).ndim > 1:
            return softmax(log_expit(scores), axis=1)
        return expit(np.column_stack([-scores, scores]))


class CertifiedRegressor(RegressorMixin, _Certified):  # type: ignore[misc]
    """Minimises the mean loss plus l2 |w|² / 2.

    Args:
        loss: ``squared``, which is half the square, ``huber`` or ``absolute``.
        l2: The penalty's weight, which is Ridge's alpha / rows. None is 1 / rows, and ``auto``
            chooses it by five-fold cross-validation.
        fit_intercept: Whether to fit an intercept, which has no penalty.
        tol: The gap to certify, as a share of that at zero weights.
        delta: The residual at which Huber's loss turns linear.

    Attributes:
        coef_: [features] weights.
        intercept_: One number.
        l2_: The penalty's weight that was used.
        objective_: The value reached.
        gap_: A bound on how far that is above the least; inf where ``l2`` is 0.
    """

    def __init__(
        self,
        loss: Loss = "squared",
        *,
        l2: Penalty = None,
        fit_intercept: bool = True,
        tol: float = 1e-9,
        delta: float = 1.0,
    ) -> None:
        self.loss, self.l2, self.fit_intercept, self.tol = loss, l2, fit_intercept, tol
        self.delta = delta

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the weights, and warn if the gap is not certified.

        Args:
            X: [rows, features], dense or sparse.
            y: [rows] values.

        Returns:
            This estimator.
        """
        X, y = validate_data(self, X, y, y_numeric=True, **_ARRAYS)
        self._fit(X, [y], self.delta)
        self.coef_, self.intercept_ = self.coef_[0], self.intercept_[0]
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict values.

        Args:
            X: [rows, features].

        Returns:
            [rows] values.
        """
        return self._scores(X)
