"""Dual coordinate descent on a linear model."""

import itertools
from collections.abc import Iterator

import numpy as np

from optatlas.firstorder.convex.duality import Iterate, checked
from optatlas.firstorder.convex.kernels import dual_sweeps, rows_of, squared_lengths
from optatlas.firstorder.linear import LinearModel
from optatlas.firstorder.meter import Unsuitable

SWEEPS, BIAS = 6, 0.1


def coordinate_iterates(model: LinearModel) -> Iterator[Iterate]:
    """Yield an iterate after every few sweeps' worth of work, for ever."""
    if model.loss == "logistic" or not model.l2:
        raise Unsuitable("it needs l2, and a loss other than the logistic")
    lengths = squared_lengths(rows := rows_of(model.features))
    terms = np.array([model.labels, model.low, model.high, lengths])
    slopes, w, offsets = np.zeros(model.rows), np.zeros(model.size), np.zeros(2)
    pull, bias = 1 / (model.l2 * model.rows), model.fits_intercept * BIAS * (lengths.mean() or 1.0)
    for turn in itertools.count():
        state = slopes, w, offsets
        dual_sweeps(rows, terms, model.softness, pull, bias, *state, SWEEPS * model.rows, turn)
        yield checked(model, w.copy(), slopes.copy(), SWEEPS)
