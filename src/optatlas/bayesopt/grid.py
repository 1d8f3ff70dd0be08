"""GP-UCB as its theory has it: a known kernel and noise, and a sample path on a grid."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from optatlas.bayesopt.formulas import matern
from optatlas.bayesopt.rules import DELTA, Belief, Rule, grid_beta
from optatlas.core.errors import InputError
from optatlas.core.progress import track

_FOLD = 64


def unit_grid(side: int, dimension: int = 1) -> np.ndarray:
    """[side^dimension, dimension] equally spaced points of the unit cube."""
    axes = np.meshgrid(*[np.linspace(0, 1, side)] * dimension, indexing="ij")
    return np.column_stack([axis.ravel() for axis in axes])


def grid_kernel(points: np.ndarray, nu: float, length: float) -> np.ndarray:
    """The Matern kernel's matrix; infinite ``nu`` is the squared exponential."""
    squared = sum((column[:, None] - column) ** 2 for column in points.T)
    return matern(np.sqrt(squared) / length, nu)


def square_root(covariance: np.ndarray) -> np.ndarray:
    """R with R R' = covariance, so that R z is an exact sample path for standard normal z.

    Cholesky fails for smooth kernels, and jitter would add roughness that changes the regret.
    """
    variances, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(np.maximum(variances, 0))


class GridPosterior:
    """The posterior on m points, updated one reading at a time at a cost that does not grow.

    Attributes:
        mean: The posterior mean.
        variance: The posterior variance, without the noise.
        information: The information gain of the points read so far, in nats.
    """

    def __init__(self, covariance: np.ndarray, noise_variance: float) -> None:
        if not noise_variance > 0:
            raise InputError("the noise variance must be above 0")
        self.mean, self.variance = np.zeros(len(covariance)), np.diag(covariance).astype(float)
        self.information, self._noise = 0.0, noise_variance
        # The covariance is folded - recent' recent.
        self._folded = np.array(covariance, float, order="C")
        self._recent, self._count = np.empty((_FOLD, len(covariance))), 0
        self._root: np.ndarray | None = None

    def observe(self, index: int, value: float) -> None:
        """Take a noisy reading at one point."""
        recent = self._recent[: self._count]
        column = self._folded[index] - recent[:, index] @ recent
        spread = max(column.item(index), 0.0) + self._noise
        sd = math.sqrt(spread)
        scaled = np.divide(column, sd, out=self._recent[self._count])
        self.mean += scaled * ((value - self.mean.item(index)) / sd)
        self.variance -= scaled * scaled
        self.information += math.log(spread / self._noise) / 2
        if self._root is not None:  # Potter's update
            rate, row = -1 / (sd + math.sqrt(self._noise)), self._root[index].copy()
            self._root = blas.dger(rate, scaled, row, a=self._root, overwrite_a=True)
        self._count += 1
        if self._count == _FOLD:
            rows = self._recent.T
            folded = blas.dgemm(-1, rows, rows, 1, self._folded.T, trans_b=True, overwrite_c=True)
            self._folded, self._count = folded.T, 0

    def sd(self) -> np.ndarray:
        """The posterior standard deviation."""
        return np.sqrt(np.maximum(self.variance, 0))

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """One joint sample of the posterior."""
        if self._root is None:
            recent = self._recent[: self._count]
            self._root = np.asfortranarray(square_root(self._folded - recent.T @ recent))
        return self.mean + self._root @ rng.standard_normal(len(self.mean))


@dataclass(frozen=True)
class Play:
    """One rule's run on one path. The arrays have one entry a step."""

    queries: np.ndarray
    regret: np.ndarray
    """Cumulative, from the path's values and never the readings."""
    information: np.ndarray
    posterior: GridPosterior


def play(
    rule: Rule,
    path: np.ndarray,
    covariance: np.ndarray,
    noise_variance: float,
    steps: int,
    seed: int = 0,
    delta: float = DELTA,
) -> Play:
    """Maximise ``path`` from noisy readings. One seed gives every rule the same noise.

    Args:
        rule: The acquisition rule.
        path: [n] true values on the grid.
        covariance: [n, n] prior covariance of those.
        noise_variance: The variance of a reading's noise.
        steps: How many readings to take.
        seed: The seed of every random choice.
        delta: The chance of failure that sets the confidence width.

    Returns:
        The ``queries``, cumulative ``regret`` and ``information`` gain, each [steps], and the last
        ``posterior``.
    """
    noise, rng = np.random.default_rng(seed).spawn(2)
    errors = (math.sqrt(noise_variance) * noise.standard_normal(steps)).tolist()
    posterior, values = GridPosterior(covariance, noise_variance), path.tolist()
    queries, information = np.empty(steps, int), np.empty(steps)
    tried = np.full(len(path), -math.inf)

    def draw() -> np.ndarray:
        return posterior.draw(rng)

    for step in track(range(steps), "step"):
        best = (posterior.mean + tried).max() if step else 0.0
        beta = grid_beta(step + 1, len(values), delta)
        scores = np.asarray(
            rule(Belief(posterior.mean.copy(), posterior.sd(), best, beta, rng, draw))
        )
        if scores.shape != path.shape:
            raise InputError(f"a rule must return one score a point, not shape {scores.shape}")
        index = int(scores.argmax())
        posterior.observe(index, values[index] + errors[step])
        queries[step], information[step], tried[index] = index, posterior.information, 0
    return Play(queries, np.cumsum(path.max() - path[queries]), information, posterior)
