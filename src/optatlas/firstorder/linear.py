"""The loss of a linear model on dense or sparse features."""

import copy
import math
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit

from optatlas.core.errors import InputError
from optatlas.firstorder.objectives import Smooth
from optatlas.firstorder.settings import Loss
from optatlas.numerics.lanczos import Product, extreme_eigenpair

CLASSIFYING = ("logistic", "hinge", "squared_hinge")
_SOFTNESS = {"logistic": 4.0, "squared": 1.0, "huber": 1.0, "squared_hinge": 0.5}


class LinearModel(Smooth):
    """mean(loss(X w + b, y)) + l2 |w|² / 2, as a function of w.

    The intercept b carries no penalty and is minimised out in each call, so the function stays
    l2-strongly convex. Every loss but the logistic is the maximum over a in an interval of
    a (margin - y) - softness a² / 2, which gives one formula for five losses.

    Args:
        features: X, of shape [rows, features]. A sparse matrix stays sparse.
        labels: y; -1 and +1 for a classifying loss.
        loss: Its name. ``squared`` is half the square.
        l2: The weight of the penalty.
        intercept: Whether to fit b.
        delta: Where Huber's loss turns linear.
    """

    convex = True

    def __init__(
        self,
        features: Any,
        labels: np.ndarray,
        loss: Loss = "logistic",
        l2: float = 0.0,
        *,
        intercept: bool = False,
        delta: float = 1.0,
    ) -> None:
        dense = not sparse.issparse(features)
        features, labels = np.asarray(features) if dense else features.tocsr(), np.asarray(labels)
        _check(features, labels, loss)
        self.features = features.astype(float, copy=False)
        self.labels, self.loss, self.l2, self.fits_intercept = (
            labels.astype(float),
            loss,
            l2,
            intercept,
        )
        self.rows, self.size = features.shape
        self._means = np.zeros(self.size)
        if dense and intercept:  # the same function, with less cancellation
            self._means = self.features.mean(0)
            self.features = self.features - self._means
        elif not dense and not self.features.has_canonical_format:
            self.features = self.features.copy()
            self.features.sum_duplicates()
        self.transposed = self.features.T
        self.softness, self.quadratic, self._offset = (
            _SOFTNESS.get(loss, 0.0),
            loss == "squared",
            0.0,
        )
        self._reach = {"squared": math.inf, "squared_hinge": math.inf, "huber": delta}.get(
            loss, 1.0
        )
        self._bound_slopes()

    def _bound_slopes(self) -> None:
        self.low, self.high = np.full(self.rows, -self._reach), np.full(self.rows, self._reach)
        if self.loss in CLASSIFYING:
            self.low[self.labels < 0] = self.high[self.labels > 0] = 0

    def relabelled(self, labels: np.ndarray) -> Self:
        """The same loss for other labels, with no copy of the features."""
        model = copy.copy(self)
        model.labels = labels.astype(float)
        model._bound_slopes()
        return model

    def on_rows(self, kept: np.ndarray, l2: float) -> "LinearModel":
        """The same loss on the rows of a mask, with another penalty."""
        features, labels, delta = self.features[kept], self.labels[kept], self._reach
        return LinearModel(
            features, labels, self.loss, l2, intercept=self.fits_intercept, delta=delta
        )

    def total_loss(self, labels: np.ndarray, margins: np.ndarray) -> float:
        """The loss of any rows, summed and without the penalty."""
        model = copy.copy(self)
        model.rows = len(labels)
        model = model.relabelled(labels)
        return model.rows * model.value_at(np.zeros(0), margins, model.slopes(margins))

    def softened(self, softness: float) -> Self:
        """The hinge or absolute loss with its kink rounded. It lies below this one everywhere."""
        model = copy.copy(self)
        model.softness = softness
        vars(model).pop("smoothness", None)
        return model

    def both(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """Evaluate the loss.

        Args:
            x: [features] weights.

        Returns:
            The value, and the [features] gradient.
        """
        margins, slopes = self.margins(x)
        return self.value_at(x, margins, slopes), self.gradient_at(x, slopes)

    def value(self, x: np.ndarray) -> float:
        """The value alone."""
        return self.value_at(x, *self.margins(x))

    def gradient(self, x: np.ndarray) -> np.ndarray:
        """The gradient alone."""
        return self.gradient_at(x, self.margins(x)[1])

    def hessian(self, x: np.ndarray) -> Product:
        """Products with the Hessian at ``x``."""
        return self._weighted_gram(self.bends(self.margins(x)[1]))

    def intercept(self, x: np.ndarray) -> float:
        """Find the intercept that goes with some weights.

        Args:
            x: [features] weights.

        Returns:
            The best b; 0 if none is fitted.
        """
        self.margins(x)
        return self._offset - float(self._means @ x)

    @cached_property
    def smoothness(self) -> float | None:
        """L, by Lanczos with a margin of 1%; None for a loss with a kink."""
        if not self.softness:
            return None
        product = self._weighted_gram(np.full(self.rows, 1 / self.softness))
        return 1.01 * extreme_eigenpair(product, self.size, largest=True).value or 1.0

    @cached_property
    def sizes(self) -> np.ndarray:
        """The root mean square of each column of ``features``."""
        if isinstance(x := self.features, np.ndarray):
            return np.sqrt(np.einsum("ij,ij->j", x, x) / self.rows)
        return np.sqrt(np.bincount(x.indices, x.data**2, self.size) / self.rows)

    def spreads(self) -> np.ndarray:
        """The root mean square of each column; about its mean, if there is an intercept."""
        means = np.asarray(self.features.mean(0)).ravel() * self.fits_intercept
        variances = self.sizes**2 - means**2
        return np.sqrt(np.where(variances > 1e-14 * self.sizes**2, variances, 0))

    def _weighted_gram(self, bends: np.ndarray) -> Product:
        def product(v: np.ndarray) -> np.ndarray:
            change = self.features @ v
            if self.fits_intercept and bends.any():
                change -= bends @ change / bends.sum()
            return self.gradient_at(v, bends * change)

        return product

    def value_at(self, x: np.ndarray, margins: np.ndarray, slopes: np.ndarray) -> float:
        """The value, given the margins and the slopes there."""
        if self.loss == "logistic":
            total = np.logaddexp(0, -self.labels * margins).sum()
        else:
            total = slopes @ (margins - self.labels - self.softness / 2 * slopes)
        return float(total / self.rows + self.l2 / 2 * (x @ x))

    def gradient_at(self, x: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """The gradient, given the slopes."""
        gradient = self.transposed @ slopes
        gradient /= self.rows
        gradient += self.l2 * x
        return gradient

    def slopes(self, margins: np.ndarray) -> np.ndarray:
        """The derivative of each row's loss."""
        if self.loss == "logistic":
            return -self.labels * expit(-self.labels * margins)
        residuals = margins - self.labels
        if self.softness:
            return np.minimum(np.maximum(residuals / self.softness, self.low), self.high)
        return np.where(residuals > 0, self.high, self.low) * (residuals != 0)

    def bends(self, slopes: np.ndarray) -> np.ndarray:
        """The second derivatives that go with those."""
        if self.loss == "logistic":
            return np.abs(slopes) * (1 - np.abs(slopes))
        return ((self.low < slopes) & (slopes < self.high)) / (self.softness or math.inf)

    def margins(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The margins and the loss's slopes there. With an intercept the slopes sum to zero."""
        return self.with_intercept(self.features @ x)

    def with_intercept(self, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same from X w."""
        if not self.fits_intercept:
            return margins, self.slopes(margins)
        slopes = self._balance(margins) if self.softness else self._balance_kinks(margins)
        return margins + self._offset, slopes

    def _balance(self, margins: np.ndarray) -> np.ndarray:
        """Newton's method on b from its last value, kept inside a bracket."""
        kinks = self.labels - margins
        slack = math.log(self.rows) + 1 if self.loss == "logistic" else 0.0
        low, high = kinks.min() - slack, kinks.max() + slack
        offset = min(max(self._offset, low), high)
        for _ in range(100):
            slopes = self.slopes(margins + offset)
            total, bend = float(slopes.sum()), float(self.bends(slopes).sum())
            if not abs(total) > 1e-14 * np.abs(slopes).sum():
                break
            low, high = (low, offset) if total > 0 else (offset, high)
            newton = offset - total / bend if bend else math.inf
            if min(abs(newton - offset), high - low) <= 4e-16 * abs(offset):
                break
            offset = newton if low < newton < high else (low + high) / 2
        self._offset = float(offset) if math.isfinite(offset) else 0.0
        return slopes

    def _balance_kinks(self, margins: np.ndarray) -> np.ndarray:
        """b is an order statistic; rows on either side of it take the two extreme slopes."""
        kinks = self.labels - margins
        count, part = divmod(-self.low.sum() / (self.high[0] - self.low[0]), 1)
        order = np.argpartition(kinks, (split := int(count)))
        slopes, self._offset = self.low.copy(), float(kinks[order[split]])
        slopes[order[:split]] = self.high[order[:split]]
        slopes[order[split]] += part * (self.high[0] - self.low[0])
        return slopes


def _check(features: Any, labels: np.ndarray, loss: str) -> None:
    if loss not in (*_SOFTNESS, "hinge", "absolute"):
        raise InputError(f"there is no loss '{loss}'")
    if features.ndim != 2 or labels.shape != features.shape[:1] or not min(features.shape):
        raise InputError(
            f"features of shape {features.shape} and labels of shape {labels.shape} do not "
            "match; give one label a row"
        )
    for name, values in (
        ("features", features.data if sparse.issparse(features) else features),
        ("labels", labels),
    ):
        if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
            raise InputError(f"the {name} must be real and finite numbers")
    if loss in CLASSIFYING and set(np.unique(labels)) != {-1, 1}:
        raise InputError(f"the {loss} loss needs labels -1 and +1, and both of them")
