"""A quadratic assignment problem, its exact cost, and its plain form for the solvers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from optatlas.core.errors import InputError

MAX_ITEMS = 5000


@dataclass(frozen=True)
class Plain:
    """Minimise sum a_ij b_p(i)p(j) + sum c_i,p(i) over permutations p. All are n x n floats."""

    a: np.ndarray
    b: np.ndarray
    c: np.ndarray

    def __len__(self) -> int:
        return len(self.a)

    def cost(self, order: np.ndarray) -> float:
        """The cost of a permutation, in floating point."""
        linear = self.c[np.arange(len(order)), order].sum()
        return float(np.vdot(self.a, self.b[order][:, order]) + linear)


@dataclass(frozen=True)
class Instance:
    """Give each item its own place. Items i and j in places k and l cost flows_ij distances_kl.

    If the counts differ, the shorter side is padded with dummies that cost nothing. A
    permutation lists each item's place from 0, dummies included.
    """

    flows: np.ndarray
    """[items, items]: the flow from one item to another."""
    distances: np.ndarray
    """[places, places]: the distance from one place to another."""
    linear: np.ndarray | None = None
    """[items, places]: the cost of an item in a place."""
    fixed: Mapping[int, int] = field(default_factory=dict)
    """Items whose places are given."""
    maximise: bool = False
    """Whether to seek the greatest cost, as in matching graphs."""
    items: Sequence[str] = ()
    """The items' names; by default the numbers from 1."""
    places: Sequence[str] = ()
    """The places' names, likewise."""

    def __post_init__(self) -> None:
        counts = len(self.flows), len(self.distances)
        wanted = {"flows": (counts[0],) * 2, "distances": (counts[1],) * 2, "linear": counts}
        for name, shape in wanted.items():
            if (matrix := getattr(self, name)) is None:
                continue
            if matrix.shape != shape or not 0 < max(shape) <= MAX_ITEMS:
                raise InputError(
                    f"{name} has shape {matrix.shape}, but needs {shape}, of 1 to {MAX_ITEMS} rows"
                )
            if matrix.dtype.kind not in "biuf" or not np.isfinite(matrix).all():
                raise InputError(f"{name} must hold real, finite numbers")
        inside = all(0 <= i < counts[0] and 0 <= k < counts[1] for i, k in self.fixed.items())
        if not inside or len(set(self.fixed.values())) < len(self.fixed):
            raise InputError("fixed must give existing items distinct, existing places")
        for name, count in zip(("items", "places"), counts, strict=True):
            if not getattr(self, name):
                object.__setattr__(self, name, [str(i + 1) for i in range(count)])

    def __len__(self) -> int:
        return max(len(self.flows), len(self.distances))

    def _padded(self) -> list[np.ndarray]:
        given = (
            self.flows,
            self.distances,
            np.zeros((0, 0), int) if self.linear is None else self.linear,
        )
        return [np.pad(m, [(0, len(self) - side) for side in m.shape]) for m in given]

    def cost(self, order: Sequence[int] | np.ndarray) -> int | float:
        """Compute the cost of a permutation.

        Args:
            order: Each item's place from 0, dummies included.

        Returns:
            The cost. With whole numbers it is an exact integer, however large.
        """
        order = np.asarray(order)
        if sorted(order.tolist()) != list(range(len(self))):
            raise InputError(f"a solution must be a permutation of 0 to {len(self) - 1}")
        a, b, c = self._padded()
        parts = [a.ravel(), b[order][:, order].ravel(), c[np.arange(len(self)), order]]
        whole = all((part == part // 1).all() for part in (a + 0, b + 0, c + 0))
        flows, distances, linear = (
            [(int if whole else float)(v) for v in part.tolist()] for part in parts
        )
        return sum(f * d for f, d in zip(flows, distances, strict=True)) + sum(linear)

    def _free(self) -> tuple[np.ndarray, np.ndarray]:
        everything = np.arange(len(self))
        return np.delete(everything, list(self.fixed)), np.delete(
            everything, list(self.fixed.values())
        )

    def plain(self) -> Plain:
        """A minimisation over the free items. What the fixed ones add becomes a linear cost."""
        a, b, c = (matrix.astype(float) for matrix in self._padded())
        (items, places), held, taken = self._free(), list(self.fixed), list(self.fixed.values())
        c = c + a[:, held] @ b[:, taken].T + a[held].T @ b[taken]
        sign = -1 if self.maximise else 1
        return Plain(
            sign * a[np.ix_(items, items)],
            b[np.ix_(places, places)],
            sign * c[np.ix_(items, places)],
        )

    def complete(self, order: np.ndarray) -> np.ndarray:
        """A permutation of :meth:`plain` as one of this instance."""
        (items, places), whole = self._free(), np.empty(len(self), int)
        whole[items], whole[list(self.fixed)] = places[order], list(self.fixed.values())
        return whole
