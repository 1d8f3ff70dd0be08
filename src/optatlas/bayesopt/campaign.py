"""The ask/tell loop that every method shares: what was tried, and what may be tried next."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Protocol

import numpy as np

from optatlas.bayesopt.space import Goal, Row, Space
from optatlas.bayesopt.targets import Targets
from optatlas.core.errors import InputError

_DRAWS = (64, 512, 4096)


class SpaceUsedUp(InputError):
    """No allowed row is left to suggest."""


class Searcher(Protocol):
    """Whatever can be asked for rows and told their results."""

    def ask(self, count: int = 1) -> list[Row]:
        """The next rows to try."""

    def tell(self, row: Mapping[str, Any], value: Any) -> None:
        """Take a row's result; None or NaN marks a failed run."""


class Campaign:
    """Keeps the runs, and suggests random untried rows. A method overrides :meth:`propose`.

    Args:
        space: What may be tried.
        goal: Whether results should be high or low.
        seed: The seed of every random choice.
        targets: In place of ``goal``, what is wanted of each result by name: ``"max"``, ``"min"``,
            or a mapping with ``goal`` or ``near``, ``at_least``, ``at_most`` and ``bounds``.

    Attributes:
        points: [runs, factors] codes of the runs with a result.
        results: [runs, targets], with NaN where a run lacks one.
        pending: Points that were asked for and have no result yet.
        failed: Points whose run failed.
    """

    def __init__(
        self,
        space: Space,
        goal: Goal = "min",
        seed: int = 0,
        *,
        targets: Mapping[str, Any] | None = None,
    ) -> None:
        if goal not in ("max", "min"):
            raise InputError(f"goal should be max or min, not {goal!r}")
        self.targets = Targets({"result": goal} if targets is None else targets)
        self.sign = self.targets[0].sign
        self.space, self.seed = space, seed
        self.goal: Goal = "max" if self.sign > 0 else "min"
        self.points, self.results = np.empty((0, len(space))), np.empty((0, len(self.targets)))
        self.pending: list[np.ndarray] = []
        self.failed: list[np.ndarray] = []
        self.rng = np.random.default_rng(seed)
        self._taken: set[bytes] = set()
        listed = () if space.listed is None else space.listed
        self._positions = {point.tobytes(): i for i, point in enumerate(listed)}
        self._open = np.ones(len(listed), bool)

    @property
    def gains(self) -> np.ndarray:
        """[runs] results with the sign that makes more better; for several targets, a ranking."""
        return self.targets.merit(self.results)

    def ask(self, count: int = 1) -> list[Row]:
        """Suggest distinct, allowed, untried rows, which are pending until told.

        Args:
            count: How many to suggest.

        Returns:
            The rows, each with every factor's setting by name; fewer if fewer are left.

        Raises:
            SpaceUsedUp: No row is left.
        """
        rows: list[Row] = []
        for _ in range(count):
            # Seeded by the count of runs, so that a longer sheet does not meet the same draws.
            self.rng = np.random.default_rng([self.seed, len(self._taken)])
            try:
                point = np.array(self.propose(), float)
            except SpaceUsedUp:
                if rows:
                    break
                raise
            if not self.is_new(point[None])[0] and not (self.repeatable() == point).all(1).any():
                raise InputError(f"{type(self).__name__} proposed a tried or forbidden row")
            self.pending.append(point)
            self._take(point)
            rows.append(self.space.decode(point))
        return rows

    def tell(self, row: Mapping[str, Any], value: Any) -> None:
        """Record a run, asked for or not. It closes the pending row that it was rounded from.

        Args:
            row: Each factor's setting, by name.
            value: Its result; with ``targets``, a mapping of their names to results, which may
                lack some. None, NaN or an infinity in place of every result marks a failed run.
        """
        point, values = self.space.encode([row])[0], self.targets.values(value)
        self._take(point)
        if self.pending and (i := self.space.meant(np.array(self.pending), point)) is not None:
            del self.pending[i]
        if np.isnan(values).all():
            self.failed.append(point)
        else:
            self.points = np.vstack([self.points, point])
            self.results = np.vstack([self.results, values])

    def front(self) -> list[tuple[Row, dict[str, float]]]:
        """The best trade-offs so far.

        Returns:
            Each row, with its mean results by target, that has every result, meets every
            requirement and is not dominated: no other is as good in all goals and better in one.
        """
        points, at = np.unique(self.points, axis=0, return_inverse=True)
        sums, counts = np.zeros((2, len(points), len(self.targets)))
        np.add.at(sums, at, np.nan_to_num(self.results))
        np.add.at(counts, at, ~np.isnan(self.results))
        means = sums / np.where(counts, counts, math.nan)
        chosen = np.flatnonzero(self.targets.front(means))
        lead = self.targets.utilities(means[chosen])[:, :1].sum(1)
        return [
            (
                self.space.decode(points[i]),
                dict(zip(self.targets.names, means[i].tolist(), strict=True)),
            )
            for i in chosen[np.argsort(-lead, kind="stable")]
        ]

    def repeatable(self) -> np.ndarray:
        """The tried points that may be suggested again: none, unless a method says otherwise."""
        return self.points[:0]

    def cancel_pending(self) -> None:
        """Forget the pending rows, so that they may be suggested again."""
        done = {point.tobytes() for point in (*self.points, *self.failed)}
        for key in {point.tobytes() for point in self.pending} - done:
            self._taken.discard(key)
            if key in self._positions:
                self._open[self._positions[key]] = True
        self.pending.clear()

    def tell_pending(self, rows: Iterable[Mapping[str, Any]]) -> None:
        """Record runs that are under way.

        Args:
            rows: Each maps every factor's name to its setting.
        """
        for point in self.space.encode(rows):
            self.pending.append(point)
            self._take(point)

    def _take(self, point: np.ndarray) -> None:
        self._taken.add(key := point.tobytes())
        if key in self._positions:
            self._open[self._positions[key]] = False

    def is_new(self, points: np.ndarray) -> np.ndarray:
        """Which points are allowed, and neither tried nor pending."""
        points = np.ascontiguousarray(points)
        keys = points.view(f"V{points.itemsize * points.shape[1]}").ravel().tolist()
        new = np.array([key not in self._taken for key in keys], bool)
        if self.space.listed is None:
            return new & self.space.allows(points)
        return new & np.array([key in self._positions for key in keys], bool)

    def untried(self) -> np.ndarray:
        """New points: all of a listed space, or some random ones of a larger space."""
        if self.space.listed is not None:
            if not len(self._open):
                raise InputError("the space allows no row; loosen what is forbidden or constrained")
            if not self._open.any():
                raise SpaceUsedUp(
                    f"the space is used up: its {len(self._open):,} rows are all tried or pending"
                )
            return self.space.listed[self._open]
        for count in _DRAWS:
            points = self.space.sample(count, self.rng)
            if len(points := points[self.is_new(points)]):
                return points
        raise SpaceUsedUp(
            "a long random search found no allowed, untried row: the space is used up, or too "
            "much is forbidden"
        )

    def propose(self) -> np.ndarray:
        """One new point."""
        points = self.untried()
        return points[self.rng.integers(len(points))]
