"""Trust regions: Hamming balls about the best point, rebuilt from the runs in their order."""

import math
from collections import Counter

import numpy as np

from optatlas.bayesopt.space import Space
from optatlas.core.settings import Settings

_FEW_LEVELS = 20
_FADING, _AS_FRESH = 0.3, 0.2


class Schedule(Settings):
    """How the radius changes. It starts at ``start`` times the number of factors."""

    start: float = 0.8
    """The first radius, as a share of the factors."""
    successes: int = 3
    """So many improvements in a row multiply it by 1.5."""
    failures: int = 5
    """So many runs in a row without one divide it by 1.5."""
    floor: int = 1
    """Its least value. With 0, a region that shrinks to nothing restarts elsewhere."""
    remember: bool = True
    """At radius 1, whether a change that has lost waits until the others have had their turn."""
    probes: int = 2
    """A space that can be listed has no ball. There, one suggestion in so many changes one factor
    of the best run, to a level that has hardly been tried near it; 0 is none."""


PAPER_SCHEDULE = Schedule(failures=40, floor=0, remember=False, probes=0)


def local_factors(space: Space) -> np.ndarray:
    """Which factors count in a Hamming distance: labels, and numbers with few levels."""
    few = space.sizes <= _FEW_LEVELS
    few[[*space.unordered, *space.ordered, *space.graphs]] = True
    return few


def untested_changes(points: np.ndarray, centre: np.ndarray, tried: np.ndarray) -> np.ndarray:
    """The positions of the points that differ from the centre in one factor, by a level that the
    tried points say least about.

    A model writes a level off after one run under poor conditions, and then stays with the first
    good one. So a run counts for less with each other factor in which it differs from the centre.
    """
    near = np.flatnonzero((points != centre).sum(1) == 1)
    columns, tested = (points[near] != centre).argmax(1), np.zeros(len(near))
    weights = _FADING ** ((tried != centre).sum(1) - 1.0)
    for j in np.unique(columns):
        tested[columns == j] = (points[near[columns == j], j, None] == tried[:, j]) @ weights
    return near[tested <= tested.min(initial=math.inf) + _AS_FRESH]


class TrustRegion:
    """The current ball.

    Attributes:
        centre: The position, among the runs, of this region's best; None after a restart.
        finished: The centres of earlier regions.
    """

    def __init__(self, space: Space, schedule: Schedule) -> None:
        self._local, self._schedule = local_factors(space), schedule
        self._count = int(self._local.sum())
        self._seen = 0
        self.finished: list[int] = []
        self._restart()

    def _restart(self) -> None:
        self.centre: int | None = None
        self.radius = max(math.ceil(self._schedule.start * self._count), self._schedule.floor, 1)
        self._streak = 0
        self._lost: Counter[tuple[int, float]] = Counter()

    def update(self, points: np.ndarray, gains: np.ndarray, initial: int) -> None:
        """Catch up with the runs. The first ``initial`` only move the centre."""
        for i in range(self._seen, len(gains)):
            if self.centre is None:
                self.centre = i
                continue
            changed = np.flatnonzero((points[i] != points[self.centre]) & self._local).tolist()
            improved = gains[i] > gains[self.centre]
            if len(changed) == 1:
                self._lost[changed[0], points[self.centre if improved else i, changed[0]]] += 1
            self.centre = i if improved else self.centre
            # A run outside the ball, as in a sheet of earlier work, says nothing of its size.
            if i >= initial and len(changed) <= self.radius:
                self._streak = max(self._streak, 0) + 1 if improved else min(self._streak, 0) - 1
                self._resize(self.centre)
        self._seen = len(gains)

    def freshest(self, neighbours: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """Which neighbours of the centre make a change that has lost least often.

        The kernel forgets a change once the centre has moved on, and would try it again.
        """
        if not self._schedule.remember:
            return np.ones(len(neighbours), bool)
        rows, columns = np.nonzero(neighbours != centre)
        changes = zip(columns.tolist(), neighbours[rows, columns].tolist(), strict=True)
        losses = np.array([self._lost[change] for change in changes])
        return losses == losses.min()

    def _resize(self, centre: int) -> None:
        if self._streak >= self._schedule.successes:
            self.radius, self._streak = min(math.ceil(1.5 * self.radius), self._count), 0
        elif -self._streak >= self._schedule.failures:
            self.radius, self._streak = max(int(self.radius / 1.5), self._schedule.floor), 0
        if self.radius < 1:
            self.finished.append(centre)
            self._restart()
