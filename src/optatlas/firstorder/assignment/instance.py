"""A quadratic assignment problem, its exact cost, and its plain form for the solvers."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from optatlas.core.errors import InputError, listing
from optatlas.firstorder.assignment.bans import avoiding, tamed

MAX_ITEMS = 5000


@dataclass(frozen=True)
class Plain:
    """Minimise sum a_ij b_p(i)p(j) + sum c_i,p(i) over permutations p. All are n x n floats."""

    a: np.ndarray
    b: np.ndarray
    c: np.ndarray
    banned: np.ndarray | None = None
    """Where c is so large that no best permutation goes, if anywhere."""

    def __len__(self) -> int:
        return len(self.a)

    def cost(self, order: np.ndarray) -> float:
        """The cost of a permutation, in floating point."""
        linear = self.c[np.arange(len(order)), order].sum()
        return float(np.vdot(self.a, self.b.take(order, 0).take(order, 1)) + linear)


@dataclass(frozen=True)
class Instance:
    """Give each item its own place. Items i and j in places k and l cost flows_ij distances_kl.

    If the counts differ, the shorter side is padded with dummies that cost nothing. A
    permutation lists each item's place from 0, dummies included.
    """

    flows: np.ndarray
    """[items, items]: the flow from one item to another."""
    distances: np.ndarray
    """[places, places]: the distance from one place to another; ``inf`` bans flows between them."""
    linear: np.ndarray | None = None
    """[items, places]: an item's cost in a place; ``inf`` is a ban (``-inf`` if maximising)."""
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
            if matrix.dtype.kind not in "biuf":
                raise InputError(f"{name} must hold real, finite numbers")
            if not (good := self._is_allowed(name, matrix)).all():
                i, j = np.argwhere(~good)[0]
                raise InputError(
                    f"{name} must hold real, finite numbers, but has {matrix[i, j]} in row "
                    f"{i + 1}, column {j + 1}. A ban is inf in the linear costs (-inf "
                    "if maximising), or in the distances of a minimisation with no negative flow"
                )
        inside = all(0 <= i < counts[0] and 0 <= k < counts[1] for i, k in self.fixed.items())
        if not inside or len(set(self.fixed.values())) < len(self.fixed):
            raise InputError("fixed must give existing items distinct, existing places")
        for name, count in zip(("items", "places"), counts, strict=True):
            if not getattr(self, name):
                object.__setattr__(self, name, [str(i + 1) for i in range(count)])
        if self.linear is not None and np.isinf(self.linear).any():
            self._check_bans()

    def _is_allowed(self, name: str, matrix: np.ndarray) -> np.ndarray:
        finite = np.isfinite(matrix)
        if name == "linear":
            return finite | (matrix == (-np.inf if self.maximise else np.inf))
        bans = name == "distances" and not self.maximise and self.flows.min() >= 0
        return finite | (matrix == np.inf) if bans else finite

    def _check_bans(self) -> None:
        banned, (items, places) = np.isinf(self._padded()[2]), self._free()
        if held := [self.items[i] for i, k in self.fixed.items() if banned[i, k]]:
            raise InputError(f"fixed puts {listing(held)} in a place that linear bans")
        if len(items) and (left := int((avoiding(banned[np.ix_(items, places)]) < 0).sum())):
            named = [self.items[i] for i in items if banned[i, places].all()]
            who = listing(named) if named else f"{left} of the items or places"
            raise InputError(f"the bans in linear leave no partner for {who}; lift some")

    def __len__(self) -> int:
        return max(len(self.flows), len(self.distances))

    def _padded(self) -> list[np.ndarray]:
        given = (
            self.flows,
            self.distances,
            np.zeros((0, 0), int) if self.linear is None else self.linear,
        )
        missing = ([(0, len(self) - side) for side in m.shape] for m in given)
        return [
            np.pad(m, ends) if np.any(ends) else m for m, ends in zip(given, missing, strict=True)
        ]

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
        paid = a != 0  # no flow, no cost, even over an infinite distance
        parts = a[paid], b.take(order, 0).take(order, 1)[paid], c[np.arange(len(self)), order]
        flows, distances, linear = (part.astype(float) for part in parts)
        whole = all(m.dtype.kind != "f" or np.array_equal(m, m.round()) for m in (a, b, c))
        most = np.abs(flows) @ np.abs(distances) + np.abs(linear).sum()
        if not whole or not np.isfinite(most):
            return float(flows @ distances + linear.sum())
        if most < 2**53:
            return int(flows @ distances + linear.sum())
        exact = [list(map(int, part.tolist())) for part in parts]
        return sum(map(operator.mul, exact[0], exact[1])) + sum(exact[2])

    def _free(self) -> tuple[np.ndarray, np.ndarray]:
        everything = np.arange(len(self))
        return np.delete(everything, list(self.fixed)), np.delete(
            everything, list(self.fixed.values())
        )

    def plain(self) -> Plain:
        """A minimisation over the free items. What the fixed ones add becomes a linear cost."""
        a, b, c = (matrix.astype(float) for matrix in self._padded())
        (items, places), held, taken = self._free(), list(self.fixed), list(self.fixed.values())
        sign, free = -1 if self.maximise else 1, np.ix_(items, places)
        if held:  # so that a ban counts as avoidable only with these where they are
            c[held], c[:, taken] = sign * np.inf, sign * np.inf
            c[held, taken] = 0
        a, b, c, banned = tamed(sign * a, b, sign * c)
        if held:
            c = (c + a[:, held] @ b[:, taken].T + a[held].T @ b[taken])[free]
            a, b, banned = a[np.ix_(items, items)], b[np.ix_(places, places)], banned[free]
        return Plain(a, b, c, banned if banned.any() else None)

    def complete(self, order: np.ndarray) -> np.ndarray:
        """A permutation of :meth:`plain` as one of this instance."""
        (items, places), whole = self._free(), np.empty(len(self), int)
        whole[items], whole[list(self.fixed)] = places[order], list(self.fixed.values())
        return whole
