"""Objectives that are the mean of several workers' own."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse
from scipy.special import expit

from optatlas.core.errors import InputError
from optatlas.numerics.lanczos import extreme_eigenpair

Loss = Literal["logistic", "squared", "squared_hinge", "huber"]
Split = Literal["given", "shuffled", "unlike"]
_BENDS = {"logistic": 0.25, "squared": 1.0, "squared_hinge": 2.0, "huber": 1.0}
_DENSE_SIDE, _LANCZOS_MARGIN = 1500, 1.01


class Problem(ABC):
    """f = mean f_i. Points come in batches, [runs, size].

    Attributes:
        start: The first point, flat.
        shape: What the compressor takes it to be.
    """

    workers: int
    start: np.ndarray
    shape: tuple[int, ...]

    @abstractmethod
    def values(self, x: np.ndarray) -> np.ndarray:
        """f at each point."""

    @abstractmethod
    def gradients(self, x: np.ndarray) -> np.ndarray:
        """[runs, workers, size]."""

    @abstractmethod
    def curvature(self, pooled: bool = False) -> tuple[float, float]:
        """mu and L that hold for every worker's function or, if ``pooled``, for their mean."""

    @cached_property
    def minimiser(self) -> np.ndarray:
        """x*, by L-BFGS run until it makes no progress."""
        from scipy.optimize import minimize

        def both(x: np.ndarray) -> tuple[float, np.ndarray]:
            return self.values(x[None])[0], self.gradients(x[None])[0].mean(0)

        options = {"ftol": 0, "gtol": 0, "maxiter": 5000, "maxcor": 30}
        return minimize(both, self.start, jac=True, method="L-BFGS-B", options=options).x


class Linear(Problem):
    """mean loss(X w, y) + l2 |w|^2 / 2 from w = 0, with the rows cut into equal shards.

    ``split`` keeps their order, shuffles them, or sorts them to make the workers unlike.
    """

    def __init__(
        self,
        features: Any,
        labels: np.ndarray,
        loss: Loss = "logistic",
        l2: float = 0.01,
        workers: int = 1,
        split: Split = "given",
    ) -> None:
        rows, size = features.shape
        if not 1 <= workers <= rows:
            raise InputError(f"workers is {workers}, but there are {rows} rows to share; lower it")
        features = sparse.csr_array(features) if sparse.issparse(features) else np.asarray(features)
        order = np.arange(rows)
        if split == "shuffled":
            order = np.random.default_rng(0).permutation(rows)
        elif split == "unlike":
            order = np.argsort(labels * (features @ np.ones(size)), kind="stable")
        self._features, self._labels = features[order], np.asarray(labels, float)[order, None]
        self.loss, self.l2, self.workers = loss, l2, workers
        self.start, self.shape = np.zeros(size), (size,)
        self._cuts = [slice(p[0], p[-1] + 1) for p in np.array_split(range(rows), workers)]
        self._transposed = [self._features[cut].T for cut in self._cuts]

    def values(self, x: np.ndarray) -> np.ndarray:
        """f at each point."""
        margins, y = self._features @ x.T, self._labels
        if self.loss == "logistic":
            losses = np.logaddexp(0, -y * margins)
        else:  # each of the others is the conjugate of a clipped square
            slopes = self._slopes(margins)
            losses = slopes * (margins - y - slopes / (2 * _BENDS[self.loss]))
        return losses.mean(0) + self.l2 / 2 * np.square(x).sum(1)

    def _slopes(self, margins: np.ndarray) -> np.ndarray:
        y = self._labels
        if self.loss == "logistic":
            return -y * expit(-y * margins)
        if self.loss == "squared_hinge":
            return -2 * y * np.maximum(0, 1 - y * margins)
        return margins - y if self.loss == "squared" else np.clip(margins - y, -1, 1)

    def gradients(self, x: np.ndarray) -> np.ndarray:
        """[runs, workers, size]."""
        slopes = self._slopes(self._features @ x.T) * (self.workers / len(self._labels))
        found = np.empty((len(x), self.workers, x.shape[1]))
        for worker, (cut, transposed) in enumerate(zip(self._cuts, self._transposed, strict=True)):
            found[:, worker] = (transposed @ slopes[cut]).T
        return found + self.l2 * x[:, None]

    def curvature(self, pooled: bool = False) -> tuple[float, float]:
        """Bounds that hold everywhere."""
        shards = [self._features.T] if pooled else self._transposed
        ends = np.array([_gram_ends(shard) for shard in shards]) * len(shards) / len(self._labels)
        least = ends[:, 0].min() if self.loss == "squared" else 0.0
        return self.l2 + float(least), self.l2 + _BENDS[self.loss] * float(ends[:, 1].max())


def _gram_ends(a: Any) -> tuple[float, float]:
    """A lower bound on the least eigenvalue of A A', and its largest."""
    if min(a.shape) > _DENSE_SIDE:
        top = extreme_eigenpair(lambda v: a @ (a.T @ v), a.shape[0], largest=True)
        return 0.0, _LANCZOS_MARGIN * top.value
    gram = a @ a.T if a.shape[0] <= a.shape[1] else a.T @ a
    values = np.linalg.eigvalsh(gram.toarray() if sparse.issparse(gram) else gram)
    return max(0.0, values[0] - 1e-12 * values[-1]) * (a.shape[0] <= a.shape[1]), values[-1]


def census(rows: int, seed: int) -> tuple[sparse.csr_array, np.ndarray]:
    """Made-up examples like a census: 14 skewed categories in 120 indicators, and a rare class."""
    rng, sizes = np.random.default_rng(seed), [5, 8, 5, 16, 5, 7, 14, 6, 5, 2, 2, 2, 5, 38]
    shares = [rng.dirichlet(np.full(size, 3 / size)) for size in sizes]
    picks = np.column_stack([rng.choice(len(p), rows, p=p) for p in shares])
    columns = (picks + np.cumsum([0, *sizes[:-1]])).ravel()
    starts = np.arange(0, columns.size + 1, len(sizes))
    features = sparse.csr_array((np.ones(columns.size), columns, starts), (rows, sum(sizes)))
    scores = 0.6 * features @ rng.standard_normal(sum(sizes)) + rng.logistic(size=rows)
    return features, np.where(scores > np.quantile(scores, 0.75), 1.0, -1.0)
