"""A space in which some factors exist only for certain settings of another."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from optatlas.bayesopt.space import Space

Condition = tuple[str, frozenset[float]]
"""The factor that decides whether another exists, and its codes at which it does not."""


def find_conditions(
    runs: Sequence[Mapping[str, float]], names: Sequence[str]
) -> dict[str, Condition | None]:
    """Work out from runs, given as codes, when each name exists. None means always.

    Parents come before their children, and a name whose parent cannot be told is left out.
    """
    having = {name: [run for run in runs if name in run] for name in names}
    found: dict[str, Condition | None] = {}
    for name in sorted(names, key=lambda name: -len(having[name])):
        if not (lacking := [run for run in runs if name not in run]):
            found[name] = None
            continue
        parents = []
        for parent in found:
            on = {run.get(parent) for run in having[name]}
            off = frozenset(run[parent] for run in lacking if parent in run)
            if None not in on and not on & off:
                parents.append((len(on) + len(off), parent, off))
        if parents:
            found[name] = min(parents, key=lambda own: own[0])[1:]
    return found


class Branches(Space):
    """A factor that does not exist in a row rests at its middle, so that equal rows look equal."""

    def __init__(
        self, factors: Mapping[str, Any], conditions: Mapping[str, Condition | None], **rest: Any
    ) -> None:
        self._conditions: list[tuple[int, int, list[float]]] = []
        super().__init__(factors, **rest)
        at = self.names.index
        self._conditions = [(at(n), at(c[0]), list(c[1])) for n, c in conditions.items() if c]
        self._middle = self.draw(np.full((1, len(self)), 0.5))[0]

    @property
    def entangled(self) -> bool:
        """See :class:`Space`."""
        return bool(self._conditions) or super().entangled

    def settled(self, points: np.ndarray) -> np.ndarray:
        """The points with each factor that does not exist put to rest."""
        points, absent = points.copy(), np.zeros(points.shape, bool)
        for child, parent, off in self._conditions:
            absent[:, child] = absent[:, parent] | np.isin(points[:, parent], off)
            points[absent[:, child], child] = self._middle[child]
        return points

    def completed(self, run: Mapping[str, float]) -> np.ndarray | None:
        """A run's point; None if it lacks a factor that should exist."""
        point = self.settled(np.array([[run.get(name, math.nan) for name in self.names]]))[0]
        return None if np.isnan(point).any() else point

    def repair(
        self, points: np.ndarray, rng: np.random.Generator, keep: int | None = None
    ) -> np.ndarray:
        """See :class:`Space`."""
        return self.settled(super().repair(points, rng, keep))

    def allows(self, points: np.ndarray) -> np.ndarray:
        """See :class:`Space`."""
        return super().allows(points) & (self.settled(points) == points).all(1)
