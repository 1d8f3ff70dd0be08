"""Three kernels of the literature, each coded from its own definition.

The paper's point is that all are the heat kernel. Each takes the heat kernel's arguments, and
returns a Gram matrix with unit diagonal.
"""

import numpy as np
from scipy.spatial.distance import cdist

from optatlas.bayesopt.formulas import heat_correlation


def combo(points: np.ndarray, beta: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """COMBO's diffusion kernel, from the spectrum of each factor's graph."""
    gram = np.ones((len(points), len(points)))
    for column, time, count in zip(points.T.astype(int), beta, levels, strict=True):
        adjacency = 1 - np.eye(count)
        rates, vectors = np.linalg.eigh(np.diag(adjacency.sum(0)) - adjacency)
        gram *= (vectors[column] * np.exp(-time * rates)) @ vectors[column].T
    return gram / gram[0, 0]


def casmopolitan(points: np.ndarray, beta: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """CASMOPOLITAN's exponentiated overlap kernel."""
    lengths = -len(levels) * np.log(heat_correlation(beta, levels))
    gram = np.exp(((points[:, None] == points) * lengths).mean(2))
    return gram / gram[0, 0]


def one_hot_rbf(points: np.ndarray, beta: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The squared exponential kernel on one-hot codes."""
    lengths = (-np.log(heat_correlation(beta, levels))) ** -0.5
    factors = zip(points.T.astype(int), levels, lengths, strict=True)
    codes = np.hstack([np.eye(count)[column] / length for column, count, length in factors])
    return np.exp(-cdist(codes, codes, "sqeuclidean") / 2)
