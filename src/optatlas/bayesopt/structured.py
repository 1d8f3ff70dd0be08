"""Kernels for categorical factors whose effects are additive, or invariant to a group."""

import math
from collections.abc import Sequence

import numpy as np

from optatlas.bayesopt.formulas import elementary_symmetric, one_hot
from optatlas.bayesopt.kernels import (
    Gram,
    Kernel,
    KernelFactory,
    Radial,
    exponential,
    with_other_factors,
)
from optatlas.bayesopt.space import Space
from optatlas.core.errors import InputError

MAX_GROUP = 120
_STEP = 1e-30  # a complex step gives derivatives to rounding error


class Additive:
    """sum_d s_d e_d(k_1..k_n) / C(n, d) over some orders d, where k_i is factor i's heat kernel.

    The factors share one weight, so the kernel is a table over Hamming distances. theta is
    ln w, then the logits of the shares s.
    """

    def __init__(self, space: Space, orders: Sequence[int]) -> None:
        self._columns, self._levels = space.unordered, space.sizes[space.unordered].astype(int)
        self._orders = sorted({min(order, len(self._columns)) for order in orders})
        self.prior_mean = np.zeros(1 + len(self._orders))
        self.prior_sd = np.full(1 + len(self._orders), 1.5)

    def features(self, points: np.ndarray) -> np.ndarray:
        """One-hot codes."""
        return one_hot(points[:, self._columns], self._levels)

    def _table(self, theta: np.ndarray) -> np.ndarray:
        """The kernel by the number of factors that match."""
        count = len(self._columns)
        terms = np.where(np.tri(count + 1, count, -1).T, 1, np.exp(-np.exp(theta[0])))
        sums, shares = elementary_symmetric(terms, self._orders[-1]), np.exp(theta[1:])
        return (shares / shares.sum()) @ [sums[d] / math.comb(count, d) for d in self._orders]

    def matrix(self, theta: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """See :class:`Kernel`."""
        return self._table(theta)[(a @ b.T).astype(int)]

    def gram(self, theta: np.ndarray, a: np.ndarray) -> Gram:
        """See :class:`Kernel`."""
        matches = (a @ a.T).astype(int)
        steps = theta + 1j * _STEP * np.eye(len(theta))
        slopes = np.array([self._table(step).imag / _STEP for step in steps])
        return self._table(theta)[
            matches
        ], lambda outer: slopes @ np.bincount(matches.ravel(), outer.ravel(), slopes.shape[1])


class GroupAverage:
    """The heat kernel averaged over a whole group of permutations of the factors; theta is ln w."""

    def __init__(self, space: Space, group: np.ndarray) -> None:
        self._columns, self._levels = space.unordered, space.sizes[space.unordered].astype(int)
        if (self._levels[group] != self._levels).any():
            raise InputError("a symmetry may only exchange factors with the same levels")
        self._group = group
        self.prior_mean, self.prior_sd = np.array([-math.log(group.shape[1])]), np.array([1.5])

    def features(self, points: np.ndarray) -> np.ndarray:
        """[group, rows, levels] one-hot codes of each image; the first is the point itself."""
        return np.array(
            [one_hot(points[:, self._columns][:, g], self._levels) for g in self._group]
        )

    def matrix(self, theta: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """See :class:`Kernel`."""
        weight, count = np.exp(theta[0]), len(self._columns)
        cross = sum(np.exp(weight * (a[0] @ image.T - count)) for image in b)
        left, right = (np.exp(weight * ((x * x[0]).sum(2) - count)).sum(0) for x in (a, b))
        return cross / np.sqrt(np.outer(left, right))

    def gram(self, theta: np.ndarray, a: np.ndarray) -> Gram:
        """See :class:`Kernel`."""
        k = self.matrix(theta + 1j * _STEP, a, a)
        return k.real.copy(), lambda outer: np.array([np.vdot(outer, k.imag) / _STEP])


def additive_kernel(orders: Sequence[int] = (1, 2)) -> KernelFactory:
    """Main effects and interactions of these orders among the categorical factors."""
    if not orders or min(orders) < 1:
        raise InputError("the orders of an additive kernel start at 1")
    return lambda space, runs, rng: with_other_factors(space, lambda: Additive(space, orders))


def invariant_kernel(symmetries: Sequence[Sequence[int]] | None = None) -> KernelFactory:
    """A heat kernel that is blind to some permutations of the categorical factors.

    Args:
        symmetries: Permutations of their positions, which generate the group. None is every
            permutation, where only the count of each level matters.
    """

    def categorical(space: Space) -> Kernel:
        if symmetries is None:
            return _level_counts(space)
        return GroupAverage(space, _closure(symmetries, len(space.unordered)))

    return lambda space, runs, rng: with_other_factors(space, lambda: categorical(space))


def _level_counts(space: Space) -> Kernel:
    """exp(-w sum |c - c'|): in unary codes of the counts c, that sum is a squared distance."""
    count, levels = len(space.unordered), int(space.sizes[space.unordered].max())

    def features(points: np.ndarray) -> np.ndarray:
        counts = (points[:, space.unordered, None] == np.arange(levels)).sum(1)
        return (counts[:, :, None] > np.arange(count)).reshape(len(points), -1).astype(float)

    return Radial(features, exponential, np.ones((count * levels, 1)), [(-math.log(count), 1.5)])


def _closure(generators: Sequence[Sequence[int]], count: int) -> np.ndarray:
    """The whole group, identity first: an average over a part of it is not a kernel."""
    if any(sorted(generator) != list(range(count)) for generator in generators):
        raise InputError(f"a symmetry lists each of the positions 0 to {count - 1} once")
    group = [tuple(range(count))]
    for element in group:
        images = {tuple(element[i] for i in generator) for generator in generators}
        group += sorted(images - set(group))
        if len(group) > MAX_GROUP:
            raise InputError(f"the symmetries generate over {MAX_GROUP} permutations, the limit")
    return np.array(group)
