"""The duality gap of a linear model, which its own solvers stop on."""

import math
from typing import NamedTuple

import numpy as np

from optatlas.firstorder.linear import LinearModel
from optatlas.firstorder.objectives import Objective
from optatlas.firstorder.sets import norm
from optatlas.numerics.lanczos import EPSILON


class Iterate(NamedTuple):
    """Where a solver of linear models stands."""

    x: np.ndarray
    """[features] weights."""
    slopes: np.ndarray
    """[rows] dual variables: a slope that each row's loss can have; 0 in sum with an intercept."""
    value: float
    gap: float
    """A bound on how far ``value`` is above the least; inf without a penalty."""
    work: float
    """The arithmetic since the last iterate, in gradients."""


class Tangents(Objective):
    """The model with each row's loss replaced by its tangent of a given slope, which lies below."""

    def __init__(self, model: LinearModel, slopes: np.ndarray) -> None:
        self.model, self.slopes = model, slopes

    def both(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """The value and the gradient. It is not for the logistic loss."""
        model = self.model
        return model.value_at(x, model.features @ x, self.slopes), model.gradient_at(x, self.slopes)


def balanced(model: LinearModel, slopes: np.ndarray) -> np.ndarray:
    """Slopes that sum to zero, as a free intercept demands: the larger side is scaled down."""
    if not model.fits_intercept:
        return slopes
    up, down = slopes.sum(where=slopes > 0), -slopes.sum(where=slopes < 0)
    if up == down:
        return slopes
    return np.where((slopes > 0) == (up > down), slopes * (min(up, down) / max(up, down)), slopes)


def duality_gap(
    model: LinearModel, x: np.ndarray, gradient: np.ndarray, slopes: np.ndarray, slack: float = 0.0
) -> float:
    """The gap as a sum of terms that cannot cancel, with an allowance for rounding.

    Args:
        model: The problem.
        x: Its weights.
        gradient: That of :class:`Tangents` there.
        slopes: The tangents' slopes, balanced.
        slack: How far those lie below the loss at ``x``; 0 for the loss's own slopes.
    """
    if not model.l2:
        return math.inf
    error = 4 * EPSILON * norm(slopes) / math.sqrt(model.rows)
    pull = norm(gradient) + error * norm(model.sizes)
    reach = model.sizes @ np.abs(x) + norm(model.labels) / math.sqrt(model.rows)
    return max(slack, 0.0) + pull * pull / (2 * model.l2) + 2 * error * float(reach)


def checked(model: LinearModel, x: np.ndarray, slopes: np.ndarray, work: float) -> Iterate:
    """An iterate with the gap that any feasible slopes prove."""
    slopes, (margins, own) = balanced(model, slopes), model.margins(x)
    value = model.value_at(x, margins, own)
    slack = value - model.value_at(x, margins, slopes)
    gap = duality_gap(model, x, model.gradient_at(x, slopes), slopes, slack)
    return Iterate(x, slopes, value, gap, work + 1)
