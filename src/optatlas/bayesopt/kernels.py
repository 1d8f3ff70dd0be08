"""Kernels that a Gaussian process can fit. All have unit diagonal and take scaled points."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from scipy.special import expit

from optatlas.bayesopt.formulas import one_hot, path_heat
from optatlas.bayesopt.similarity import LevelGraph
from optatlas.bayesopt.space import Space

PER_FACTOR_UP_TO = 10
RUNS_A_WEIGHT = 12
_CODED_LEVELS = 64


class Kernel(Protocol):
    """A correlation function with parameters theta, whose prior is normal."""

    prior_mean: np.ndarray
    prior_sd: np.ndarray

    def features(self, points: np.ndarray) -> Any:
        """Whatever of [rows, factors] points can be worked out without theta."""

    def matrix(self, theta: np.ndarray, a: Any, b: Any) -> np.ndarray:
        """The kernel between two sets of features."""

    def gram(self, theta: np.ndarray, a: Any) -> "Gram":
        """K = ``matrix(theta, a, a)``, and a map from symmetric W to the gradient of sum(W * K)."""


Gram = tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]
KernelFactory = Callable[[Space, int, np.random.Generator], Kernel]
"""Builds the kernel for a space and a number of runs. It is called before each fit."""
Profile = Callable[[np.ndarray, bool], tuple[np.ndarray, np.ndarray | None]]
"""A kernel as a function of squared distance H and, if asked, its derivative."""


def exponential(h: np.ndarray, slope: bool) -> tuple[np.ndarray, np.ndarray | None]:
    """exp(-H): the heat kernel of a weighted Hamming distance."""
    k = np.exp(-h)
    return k, -k if slope else None


def matern52(h: np.ndarray, slope: bool) -> tuple[np.ndarray, np.ndarray | None]:
    """Matern 5/2 at distance sqrt(H). At distance H it would not be positive definite."""
    a = np.sqrt(5 * np.maximum(h, 0))
    decay = np.exp(-a)
    return (1 + a + a * a / 3) * decay, -5 / 6 * (1 + a) * decay if slope else None


def rational(h: np.ndarray, slope: bool) -> tuple[np.ndarray, np.ndarray | None]:
    """The rational quadratic kernel (1 + H/2)^-2."""
    base = 1 / (1 + h / 2)
    return base * base, -(base**3) if slope else None


class Radial:
    """A profile of H = sum_j w_j (a_j - b_j)^2 over features j, where ln w = ``spread`` @ theta."""

    def __init__(
        self,
        features: Callable[[np.ndarray], np.ndarray],
        profile: Profile,
        spread: np.ndarray,
        prior: Sequence[tuple[float, float]],
    ) -> None:
        self._features, self._profile, self._spread = features, profile, spread
        self.prior_mean, self.prior_sd = np.array(prior).T

    def features(self, points: np.ndarray) -> np.ndarray:
        """[rows, features]."""
        return self._features(points)

    def _distances(self, weights: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        h = (a * (-2 * weights)) @ b.T
        h += ((a * a) @ weights)[:, None]
        h += (b * b) @ weights
        return h

    def matrix(self, theta: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """See :class:`Kernel`."""
        return self._profile(self._distances(np.exp(self._spread @ theta), a, b), False)[0]

    def gram(self, theta: np.ndarray, a: np.ndarray) -> Gram:
        """See :class:`Kernel`."""
        weights = np.exp(self._spread @ theta)
        k, slope = self._profile(self._distances(weights, a, a), True)

        def gradient(outer: np.ndarray) -> np.ndarray:
            g = outer * slope
            by_feature = 2 * (g.sum(0) @ (a * a) - np.einsum("ij,ij->j", a, g @ a))
            return (by_feature * weights) @ self._spread

        return k, gradient


class Hamming:
    """A profile of H = sum_i w_i [x_i != x'_i] over the categorical factors.

    theta is a shared ln w and, with ``per_factor``, an offset for each factor.
    """

    def __init__(self, space: Space, profile: Profile, *, per_factor: bool) -> None:
        # Matches are a product of one-hot codes, but for factors with too many levels for that.
        columns = np.array(space.unordered)
        few, count = space.sizes[columns] <= _CODED_LEVELS, len(columns)
        self._coded, self._compared, self._profile = columns[few], columns[~few], profile
        self._levels = space.sizes[self._coded].astype(int)
        spread, prior = np.ones((count, 1)), [(-math.log(count + len(space.graphs)), 1.5)]
        if per_factor:
            spread, prior = np.hstack([spread, np.eye(count)]), prior + [(0.0, 1.0)] * count
        self._spread = np.vstack([spread[few], spread[~few]])
        self.prior_mean, self.prior_sd = np.array(prior).T

    def features(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One-hot codes, and the level numbers of the factors that have none."""
        return one_hot(points[:, self._coded], self._levels), points[:, self._compared].T

    def _distances(self, weights: np.ndarray, a: Any, b: Any) -> np.ndarray:
        coded = len(self._coded)
        h = a[0] @ (b[0] * -weights[:coded].repeat(self._levels)).T
        h += weights[:coded].sum()
        for weight, left, right in zip(weights[coded:], a[1], b[1], strict=True):
            h += weight * (left[:, None] != right)
        return h

    def matrix(self, theta: np.ndarray, a: Any, b: Any) -> np.ndarray:
        """See :class:`Kernel`."""
        return self._profile(self._distances(np.exp(self._spread @ theta), a, b), False)[0]

    def gram(self, theta: np.ndarray, a: Any) -> Gram:
        """See :class:`Kernel`."""
        weights = np.exp(self._spread @ theta)
        k, slope = self._profile(self._distances(weights, a, a), True)

        def gradient(outer: np.ndarray) -> np.ndarray:
            g, owners = outer * slope, np.arange(len(self._levels)).repeat(self._levels)
            same = np.bincount(owners, np.einsum("ij,ij->j", a[0], g @ a[0]))
            same = np.append(same, [g[codes[:, None] == codes].sum() for codes in a[1]])
            return ((g.sum() - same) * weights) @ self._spread

        return k, gradient


class PathHeat:
    """The heat kernel of a product of paths, for the ordered factors; theta is each ln beta."""

    _SMALLEST = 1e-13  # the eigendecomposition's rounding is not far below

    def __init__(self, space: Space) -> None:
        self._columns, self._levels = space.ordered, space.sizes[space.ordered].astype(int)
        # Heat spreads over about sqrt(2 beta) levels.
        self.prior_mean = np.log(self._levels**2 * math.sqrt(len(space)) / 16)
        self.prior_sd = np.full(len(self._levels), 1.5)

    def features(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Level numbers, and their indicators."""
        codes = points[:, self._columns].astype(int)
        return codes, one_hot(codes, self._levels)

    def _tables(self, theta: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each factor's logarithm of its kernel, and the derivative of that."""
        tables = []
        for beta, levels in zip(np.exp(theta), self._levels, strict=True):
            heat, slope = path_heat(beta, int(levels))
            floored = np.maximum(heat, self._SMALLEST)
            tables.append((np.log(floored), slope * (heat > self._SMALLEST) / floored))
        return tables

    def matrix(self, theta: np.ndarray, a: Any, b: Any) -> np.ndarray:
        """See :class:`Kernel`."""
        rows = [log[codes] for (log, _), codes in zip(self._tables(theta), a[0].T, strict=True)]
        return np.exp(np.hstack(rows) @ b[1].T)

    def gram(self, theta: np.ndarray, a: Any) -> Gram:
        """See :class:`Kernel`."""
        k = self.matrix(theta, a, a)

        def gradient(outer: np.ndarray) -> np.ndarray:
            pairs, ends = a[1].T @ (outer * k) @ a[1], np.cumsum(self._levels)
            blocks = [pairs[e - n : e, e - n : e] for e, n in zip(ends, self._levels, strict=True)]
            slopes = [slope for _, slope in self._tables(theta)]
            return np.array([np.vdot(*pair) for pair in zip(blocks, slopes, strict=True)])

        return k, gradient


class GraphHeat:
    """The kernel of a factor whose levels have descriptors: rho + (1 - rho) (s c + (1 - s) g).

    c is the heat kernel of the levels' graph. g is that of the space which the descriptors span,
    a Gaussian, and it learns which of them matter. With s = 1 and no time to diffuse, this is the
    kernel of a factor without descriptors, so the runs can show that they are of no use.
    theta is ln(-ln rho), the logit of s, ln beta, and then the Gaussian's.
    """

    def __init__(self, column: int, graph: LevelGraph, labelled: int) -> None:
        self._column, self._graph, count = column, graph, graph.places.shape[1]
        spread, prior = np.ones((count, 1)), [(-1.0, 1.0)]
        if graph.weighed:
            spread, prior = np.hstack([spread, np.eye(count)]), prior + [(0.0, 1.5)] * count
        self._gaussian = Radial(graph.places.__getitem__, exponential, spread, prior)
        own = [(1 - math.log(labelled), 1.5), (-1.0, 2.0), (math.log(graph.time) - 0.5, 1.5)]
        self.prior_mean, self.prior_sd = np.array(own + prior).T

    def features(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The distinct levels, each point's position among them, and their coordinates."""
        levels, at = np.unique(points[:, self._column].astype(int), return_inverse=True)
        return levels, at, self._gaussian.features(levels)

    def matrix(self, theta: np.ndarray, a: Any, b: Any) -> np.ndarray:
        """See :class:`Kernel`."""
        rho, share = math.exp(-math.exp(theta[0])), expit(theta[1])
        table = share * self._graph.heat(math.exp(theta[2]), a[0], b[0])
        table += (1 - share) * self._gaussian.matrix(theta[3:], a[2], b[2])
        return (rho + (1 - rho) * table)[:, b[1]][a[1]]

    def gram(self, theta: np.ndarray, a: Any) -> Gram:
        """See :class:`Kernel`."""
        (levels, at, places), share = a, expit(theta[1])
        rho = math.exp(-(weight := math.exp(theta[0])))
        # A complex step gives the derivative to rounding error.
        heat = self._graph.heat(np.exp(theta[2] + 1e-30j), levels, levels)
        gaussian, slopes = self._gaussian.gram(theta[3:], places)
        table = share * heat.real + (1 - share) * gaussian

        def gradient(outer: np.ndarray) -> np.ndarray:
            pairs = np.bincount((at[:, None] * len(levels) + at).ravel(), outer.ravel())
            pairs = pairs.reshape(table.shape)
            by_share = share * (1 - share) * np.vdot(pairs, heat.real - gaussian)
            by_time = share * np.vdot(pairs, heat.imag) * 1e30
            rest = np.append([by_share, by_time], (1 - share) * slopes(pairs))
            return np.append(-weight * rho * np.vdot(pairs, 1 - table), (1 - rho) * rest)

        return (rho + (1 - rho) * table)[:, at][at], gradient


class Product:
    """The product of kernels on different factors."""

    def __init__(self, parts: Sequence[Kernel]) -> None:
        self._parts = parts
        self.prior_mean = np.concatenate([part.prior_mean for part in parts])
        self.prior_sd = np.concatenate([part.prior_sd for part in parts])
        ends = np.cumsum([len(part.prior_mean) for part in parts])
        self._slices = [slice(e - len(p.prior_mean), e) for e, p in zip(ends, parts, strict=True)]

    def features(self, points: np.ndarray) -> list[Any]:
        """Those of each part."""
        return [part.features(points) for part in self._parts]

    def matrix(self, theta: np.ndarray, a: Any, b: Any) -> np.ndarray:
        """See :class:`Kernel`."""
        parts = zip(self._parts, self._slices, a, b, strict=True)
        return _product([part.matrix(theta[own], left, right) for part, own, left, right in parts])

    def gram(self, theta: np.ndarray, a: Any) -> Gram:
        """See :class:`Kernel`."""
        parts = zip(self._parts, self._slices, a, strict=True)
        grams, gradients = zip(*(part.gram(theta[own], f) for part, own, f in parts), strict=True)

        def gradient(outer: np.ndarray) -> np.ndarray:
            others = ([outer, *grams[:i], *grams[i + 1 :]] for i in range(len(grams)))
            return np.concatenate([g(_product(o)) for g, o in zip(gradients, others, strict=True)])

        return _product(grams), gradient


def _product(matrices: Sequence[np.ndarray]) -> np.ndarray:
    return math.prod(matrices[1:], start=matrices[0])


def with_other_factors(space: Space, categorical: Callable[[], Kernel]) -> Kernel:
    """Multiply a kernel of the categorical factors by those of graphs, paths and numbers."""
    parts = [categorical()] if space.unordered else []
    labelled = len(space.unordered) + len(space.graphs)
    parts += [GraphHeat(i, graph, labelled) for i, graph in space.graphs.items()]
    if space.ordered:
        parts.append(PathHeat(space))
    if columns := list(space.numeric):
        # w = 1 / length^2, with ln length ~ N(ln(sqrt(d) / 2), 1).
        prior = [(-math.log(len(space) / 4), 2.0)] * len(columns)
        parts.append(Radial(lambda x: x[:, columns] - 0.5, matern52, np.eye(len(columns)), prior))
    return parts[0] if len(parts) == 1 else Product(parts)


def hamming_kernel(
    profile: Profile = exponential, *, per_factor: bool | None = None
) -> KernelFactory:
    """The heat kernel, or another Hamming kernel, for any space.

    By default factors have weights of their own where they are few or the runs are many.
    """

    def build(space: Space, runs: int, rng: np.random.Generator) -> Kernel:
        count = len(space.unordered)
        affordable = count <= PER_FACTOR_UP_TO or runs >= RUNS_A_WEIGHT * count
        own = affordable if per_factor is None else per_factor
        return with_other_factors(space, lambda: Hamming(space, profile, per_factor=own))

    return build
