"""A search space: its factors, and which of their combinations are allowed."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse

from optatlas.bayesopt.factors import Factor, Labels, Range, as_number, make_factor
from optatlas.core.errors import InputError, suggest

Row = dict[str, Any]
"""One run's settings, by factor, in the user's labels and units."""
Goal = Literal["max", "min"]

MAX_FACTORS = 1000
SCORED_ROWS = 20_000
"""A space with at most so many allowed rows is searched by scoring them all."""
_FILTERED_ROWS = 300_000
_REPAIR_STEPS = 50


class Space:
    """The settings that may be tried.

    Args:
        factors: By name: a list of levels, or a mapping with ``type``, ``levels``, ``low``,
            ``high``, ``step`` and ``log``.
        forbidden: Combinations never to suggest. Each maps factors to a level, a list of levels,
            or ``low`` and ``high``, and forbids the rows that match all of its entries.
        candidates: If given, the only rows that may be suggested.

    Attributes:
        numeric: The factors that are numbers, by position.
        unordered: The positions of the categorical factors.
        ordered: The positions of the factors with ordered labels.
    """

    def __init__(
        self,
        factors: Mapping[str, Any],
        forbidden: Sequence[Mapping[str, Any]] = (),
        candidates: Iterable[Mapping[str, Any]] | None = None,
    ) -> None:
        if not isinstance(factors, Mapping) or not 0 < len(factors) <= MAX_FACTORS:
            raise InputError(f"factors should map 1 to {MAX_FACTORS:,} names to levels or bounds")
        self.factors = [make_factor(str(name), given) for name, given in factors.items()]
        self.names = [factor.name for factor in self.factors]
        self.numeric = {i: f for i, f in enumerate(self.factors) if isinstance(f, Range)}
        labels = {i: f for i, f in enumerate(self.factors) if isinstance(f, Labels)}
        self.unordered = [i for i, factor in labels.items() if not factor.ordered]
        self.ordered = [i for i, factor in labels.items() if factor.ordered]
        self.sizes = np.array([factor.size for factor in self.factors], float)
        self._rules = _Rules(self.factors, forbidden)
        self._candidates = None if candidates is None else self.encode(candidates)

    def __len__(self) -> int:
        return len(self.factors)

    @property
    def finite(self) -> bool:
        """Whether the rows can be counted."""
        return self._candidates is not None or bool(np.isfinite(self.sizes).all())

    def encode(self, rows: Iterable[Mapping[str, Any]]) -> np.ndarray:
        """Turn rows into points.

        Args:
            rows: Each maps every factor's name to its setting. Other keys are ignored.

        Returns:
            [rows, factors] codes in float64.
        """
        points = [[_code(factor, row) for factor in self.factors] for row in rows]
        return np.array(points, float).reshape(-1, len(self))

    def decode(self, point: np.ndarray) -> Row:
        """Turn a point into a row.

        Args:
            point: [factors] codes.

        Returns:
            Each factor's setting, by name.
        """
        return {
            f.name: f.decode(code) for f, code in zip(self.factors, point.tolist(), strict=True)
        }

    def scaled(self, points: np.ndarray) -> np.ndarray:
        """Points as the kernels take them: with the numbers scaled to [0, 1]."""
        scaled = points.copy()
        for i, factor in self.numeric.items():
            scaled[:, i] = factor.unit(points[:, i])
        return scaled

    def draw(self, uniform: np.ndarray) -> np.ndarray:
        """Points, allowed or not, from [rows, factors] numbers that are uniform on [0, 1)."""
        points = np.floor(uniform * np.minimum(self.sizes, 2**52))
        for i, factor in self.numeric.items():
            points[:, i] = factor.draw(uniform[:, i])
        return points

    def allows(self, points: np.ndarray) -> np.ndarray:
        """Test points against the forbidden combinations.

        Args:
            points: [rows, factors] codes.

        Returns:
            [rows] booleans, true where none is broken.
        """
        if not self._rules.count:
            return np.ones(len(points), bool)
        parts = np.array_split(points, 1 + len(points) * self._rules.count // 4_000_000)
        return np.concatenate([~self._rules.broken(part).any(1) for part in parts])

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Draw random allowed points.

        Args:
            count: How many.
            rng: The source of randomness.

        Returns:
            [rows, factors] codes. There may be fewer than ``count`` where some are forbidden.
        """
        points = self.draw(rng.random((count, len(self))))
        # Redrawing one factor of a broken rule finds rows that rejection alone never would.
        waiting = np.flatnonzero(~self.allows(points))
        for _ in range(_REPAIR_STEPS * len(self)):
            if len(waiting) <= count // 2:
                break
            broken = self._rules.broken(points[waiting])
            waiting, broken = waiting[broken.any(1)], broken[broken.any(1)]
            rules = (broken * rng.random(broken.shape, np.float32)).argmax(1)
            fresh = self.draw(rng.random((len(waiting), len(self))))
            columns = (self._rules.involves[rules] * rng.random(fresh.shape)).argmax(1)
            points[waiting, columns] = fresh[np.arange(len(waiting)), columns]
        return points[self.allows(points)]

    @cached_property
    def listed(self) -> np.ndarray | None:
        """Every allowed point, for a table of candidates or a small space; otherwise None."""
        if self._candidates is not None:
            points = np.unique(self._candidates, axis=0)
            return points[self.allows(points)]
        if math.prod(self.sizes.tolist()) > (_FILTERED_ROWS if self._rules.count else SCORED_ROWS):
            return None
        points = np.empty((1, 0))
        for codes in (factor.codes for factor in self.factors):
            points = np.column_stack([points.repeat(len(codes), 0), np.tile(codes, len(points))])
        points = points[self.allows(points)]
        return points if len(points) <= SCORED_ROWS else None


def _code(factor: Factor, row: Mapping[str, Any]) -> float:
    if factor.name not in row:
        raise InputError(f"a row has no '{factor.name}'")
    try:
        return factor.encode(row[factor.name])
    except InputError as error:
        raise InputError(f"'{factor.name}': {error}") from error


class _Rules:
    """Forbidden combinations, each a set of conditions on single factors."""

    def __init__(self, factors: Sequence[Factor], forbidden: Sequence[Mapping[str, Any]]) -> None:
        if not isinstance(forbidden, list | tuple):
            raise InputError("forbidden should be a list, such as [{solvent: water, base: NaH}]")
        self.count = len(forbidden)
        self.involves = np.zeros((self.count, len(factors)), bool)
        positions = {factor.name: i for i, factor in enumerate(factors)}
        self._conditions: dict[tuple[int, tuple[tuple[float, float], ...]], int] = {}
        members = sparse.dok_array((self.count, sum(map(_entries, forbidden))), dtype=np.float32)
        for number, rule in enumerate(forbidden):
            for name, given in rule.items():
                try:
                    if (i := positions.get(str(name))) is None:
                        raise InputError(f"there is no such factor; {suggest(name, positions)}")
                    condition = i, _intervals(factors[i], given)
                except InputError as error:
                    raise InputError(f"forbidden entry {number + 1}, '{name}': {error}") from error
                members[number, self._conditions.setdefault(condition, len(self._conditions))] = 1
                self.involves[number, i] = True
        self._members = members.tocsr()[:, : len(self._conditions)]
        self._lengths = self.involves.sum(1)

    def broken(self, points: np.ndarray) -> np.ndarray:
        """[points, rules]: which rules each point matches."""
        met = np.zeros((len(self._conditions), len(points)), np.float32)
        for row, (i, intervals) in zip(met, self._conditions, strict=True):
            for low, high in intervals:
                row[(low <= points[:, i]) & (points[:, i] <= high)] = 1
        return self._lengths == (self._members @ met).T


def _entries(rule: object) -> int:
    if not isinstance(rule, Mapping) or not rule:
        raise InputError(f"a forbidden entry should map factors to levels, not be {rule!r}")
    return len(rule)


def _intervals(factor: Factor, given: Any) -> tuple[tuple[float, float], ...]:
    if not isinstance(given, Mapping):
        if factor.size == math.inf:
            raise InputError("a real factor needs a range, such as {low: 80}")
        levels = given if isinstance(given, list | tuple) else [given]
        return tuple((code, code) for code in map(factor.encode, levels))
    unordered = isinstance(factor, Labels) and not factor.ordered
    if unordered or not given or not set(given) <= {"low", "high"}:
        raise InputError("give levels, or for numbers and ordered levels low, high or both")
    bounds = {"low": -math.inf, "high": math.inf}
    for key, value in given.items():
        bound = factor.encode(value) if isinstance(factor, Labels) else as_number(value)
        if bound is None:
            raise InputError(f"'{value}' is not a number")
        bounds[key] = bound
    if bounds["low"] > bounds["high"]:
        raise InputError("low is above high")
    return ((bounds["low"], bounds["high"]),)
