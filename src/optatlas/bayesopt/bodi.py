"""BODi's dictionary kernel (Deshwal et al. 2023): the baseline that depends on level order."""

import math

import numpy as np

from optatlas.bayesopt.formulas import one_hot
from optatlas.bayesopt.kernels import Kernel, Radial, matern52, with_other_factors
from optatlas.bayesopt.space import Space

ANCHORS = 128


def dictionary_kernel(space: Space, runs: int, rng: np.random.Generator) -> Kernel:
    """Matern 5/2 on Hamming distances to random anchors, with one length scale.

    An anchor draws all its factors from one set of level probabilities, which favours points
    that repeat a level.
    """

    def categorical() -> Kernel:
        columns, levels = space.unordered, space.sizes[space.unordered].astype(int)
        cumulative = rng.exponential(size=(ANCHORS, levels.max())).cumsum(1)
        thresholds = rng.random((ANCHORS, len(columns))) * cumulative[:, levels - 1]
        anchors = np.array(
            [np.searchsorted(c, t) for c, t in zip(cumulative, thresholds, strict=True)]
        )
        codes = one_hot(anchors, levels).T / math.sqrt(ANCHORS)
        codes -= codes.mean(0)  # distances between features are the same, with less rounding
        prior = [(-math.log(len(columns)), 3.0)]
        return Radial(
            lambda x: one_hot(x[:, columns], levels) @ codes, matern52, np.ones((ANCHORS, 1)), prior
        )

    return with_other_factors(space, categorical)
