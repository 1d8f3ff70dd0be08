"""A search space: its factors, and which of their combinations are allowed."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np

from optatlas.bayesopt.constraints import Amounts, make_constraints
from optatlas.bayesopt.factors import Factor, Labels, Range, make_factor, position
from optatlas.bayesopt.feasibility import refuse_unmet, solve
from optatlas.bayesopt.forbidden import Forbidden
from optatlas.bayesopt.repair import Repair
from optatlas.bayesopt.similarity import LevelGraph, described
from optatlas.core.errors import InputError

Row = dict[str, Any]
"""One run's settings, by factor, in the user's labels and units."""
Goal = Literal["max", "min"]

MAX_FACTORS = 1000
SCORED_ROWS = 20_000
"""A space with at most so many allowed rows is searched by scoring them all."""
_FILTERED_ROWS = 300_000
_REPAIR_STEPS, _SOLVED = 50, 16
_FEW_LEVELS, _BENCH_SLIP, _BENCH_ROUNDING = 20, 0.05, 0.25


class Space:
    """The settings that may be tried.

    Args:
        factors: By name: a list of levels, or a mapping with ``type``, ``levels``, ``low``,
            ``high``, ``step`` and ``log``.
        forbidden: Combinations never to suggest. Each maps factors to a level, a list of levels,
            or ``low`` and ``high``, and forbids the rows that match all of its entries.
        candidates: If given, the only rows that may be suggested.
        constraints: What numbers must keep to. Each has ``sum`` (a list of factors), ``weights``
            (a number by factor) or ``nonzero`` (a list, of which those that are not 0 are counted);
            and ``equals``, or ``at_least``, ``at_most`` or both.
        descriptors: By categorical factor, what is known of its levels: a mapping of each level to
            its numbers or its SMILES, a data frame indexed by level, or ``"smiles"`` if the levels
            are SMILES.

    Attributes:
        numeric: The factors that are numbers, by position.
        unordered: The positions of the categorical factors that have no descriptors.
        graphs: The similarity of the other categorical factors' levels, by position.
        ordered: The positions of the factors with ordered labels.
    """

    def __init__(
        self,
        factors: Mapping[str, Any],
        forbidden: Sequence[Mapping[str, Any]] = (),
        candidates: Iterable[Mapping[str, Any]] | None = None,
        *,
        constraints: Sequence[Mapping[str, Any]] = (),
        descriptors: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(factors, Mapping) or not 0 < len(factors) <= MAX_FACTORS:
            raise InputError(f"factors should map 1 to {MAX_FACTORS:,} names to levels or bounds")
        self.factors = [make_factor(str(name), given) for name, given in factors.items()]
        self.names = [factor.name for factor in self.factors]
        self.numeric = {i: f for i, f in enumerate(self.factors) if isinstance(f, Range)}
        labels = {i: f for i, f in enumerate(self.factors) if isinstance(f, Labels)}
        self.graphs = _graphs(self.factors, descriptors or {})
        self.unordered = [i for i, f in labels.items() if not f.ordered and i not in self.graphs]
        self.ordered = [i for i, factor in labels.items() if factor.ordered]
        self.sizes = np.array([factor.size for factor in self.factors], float)
        self._rules = Forbidden(self.factors, forbidden)
        self._candidates = None if candidates is None else self.encode(candidates)
        self.constraints = make_constraints(self.factors, constraints)
        self._amounts = Amounts(self.factors, self.constraints) if self.constraints else None
        self._repair = Repair(self._amounts) if self._amounts else None
        if self._amounts:
            self._check(self._amounts)

    def _check(self, amounts: Amounts) -> None:
        if self._candidates is not None:
            met = amounts.met(self._candidates)
            refuse_unmet(
                self.constraints, lambda own: bool(met[:, own].all(1).any()), "no candidate"
            )
            return
        rng = np.random.default_rng(0)
        if not amounts.met(self.repair(self.draw(rng.random((32, len(self)))), rng)).all(1).any():
            what = "no settings within the factors' ranges and steps"
            refuse_unmet(self.constraints, lambda own: solve(amounts, own) is not None, what)

    @property
    def entangled(self) -> bool:
        """Whether a change of one factor may call for :meth:`repair` of the others."""
        return bool(self.constraints)

    def repair(
        self, points: np.ndarray, rng: np.random.Generator, keep: int | None = None
    ) -> np.ndarray:
        """Points moved onto the constraints, where that succeeds, without the factor ``keep``."""
        return self._repair(points, rng, keep=keep) if self._repair else points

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
        """Test points against the forbidden combinations and the constraints.

        Args:
            points: [rows, factors] codes.

        Returns:
            [rows] booleans, true where none is broken.
        """
        return self._rules.allow(points) & self.meets_constraints(points)

    def meets_constraints(self, points: np.ndarray) -> np.ndarray:
        """Which points meet every constraint, forbidden or not."""
        if not self._amounts:
            return np.ones(len(points), bool)
        return np.asarray(self._amounts.met(points).all(1))

    def on_steps(self, points: np.ndarray) -> np.ndarray:
        """Which points lie between no steps, as a past run may."""
        fits = np.ones(len(points), bool)
        for i, factor in self.numeric.items():
            if factor.size < math.inf:
                fits &= factor.nearest(factor.unit(points[:, i])) == points[:, i]
        return fits

    def meant(self, planned: np.ndarray, point: np.ndarray) -> int | None:
        """Which of the planned points was run at ``point``, perhaps rounded at the bench."""
        gaps = np.abs(self.scaled(planned) - self.scaled(point[None]))
        close = gaps == 0
        for i, factor in self.numeric.items():
            if factor.size > _FEW_LEVELS or point[i] not in factor.codes:
                digits, power = np.format_float_scientific(point[i], trim="-").split("e")
                last = 10.0 ** (int(power) - len(digits.partition(".")[2]))
                rounded = np.abs(planned[:, i] - point[i]) <= last / 2 * (1 + 1e-9)
                close[:, i] = gaps[:, i] <= np.where(rounded, _BENCH_ROUNDING, _BENCH_SLIP)
        near = np.flatnonzero(close.all(1))
        return int(near[gaps[near].sum(1).argmin()]) if len(near) else None

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Draw random allowed points.

        Args:
            count: How many.
            rng: The source of randomness.

        Returns:
            [rows, factors] codes. There may be fewer than ``count`` where some are forbidden.
        """
        points = self.draw(rng.random((count, len(self))))
        if self._repair:
            points = self._repair(points, rng, scatter=True)
        # Redrawing one factor of a broken rule finds rows that rejection alone never would.
        waiting = np.flatnonzero(~self._rules.allow(points))
        for _ in range(_REPAIR_STEPS * len(self)):
            if len(waiting) <= count // 2:
                break
            broken = self._rules.broken(points[waiting])
            waiting, broken = waiting[broken.any(1)], broken[broken.any(1)]
            rules = (broken * rng.random(broken.shape, np.float32)).argmax(1)
            fresh = self.draw(rng.random((len(waiting), len(self))))
            columns = (self._rules.involves[rules] * rng.random(fresh.shape)).argmax(1)
            points[waiting, columns] = fresh[np.arange(len(waiting)), columns]
        points = self.repair(points, rng)
        if self._amounts and not self.allows(points).any():  # steps that fit together in few ways
            every, points = range(len(self.constraints)), points[:_SOLVED]
            found = np.array([solve(self._amounts, list(every), rng) for _ in points])
            solved = ~np.isnan(found).any(1)
            points = self._amounts.put(points[solved], found[solved])
        return points[self.allows(points)]

    @cached_property
    def listed(self) -> np.ndarray | None:
        """Every allowed point, for a table of candidates or a small space; otherwise None."""
        if self._candidates is not None:
            points = np.unique(self._candidates, axis=0)
            return points[self.allows(points)]
        most = _FILTERED_ROWS if self._rules.count or self.entangled else SCORED_ROWS
        if not self.finite or (not self._amounts and math.prod(self.sizes.tolist()) > most):
            return None
        points = np.empty((1, 0))
        for factor in self.factors:
            if len(points) * factor.size > most or points.size * factor.size > 20 * most:
                return None
            codes = factor.codes
            points = np.column_stack([points.repeat(len(codes), 0), np.tile(codes, len(points))])
            points = points[self._amounts.met(points).all(1)] if self._amounts else points
        points = points[self.allows(points)]
        return points if len(points) <= SCORED_ROWS else None


def _graphs(factors: Sequence[Factor], descriptors: Mapping[str, Any]) -> dict[int, LevelGraph]:
    if not isinstance(descriptors, Mapping):
        raise InputError("descriptors should map factors to what is known of their levels")
    known = {f.name: f.smiles for f in factors if isinstance(f, Labels) and f.smiles}
    graphs = {}
    for name, given in (known | dict(descriptors)).items():
        try:
            factor = factors[i := position([factor.name for factor in factors], name)]
            if not isinstance(factor, Labels) or factor.ordered:
                raise InputError("only a categorical factor can have them")
            graphs[i] = LevelGraph(described(factor, given))
        except InputError as error:
            raise InputError(f"descriptors of '{name}': {error}") from error
    return graphs


def _code(factor: Factor, row: Mapping[str, Any]) -> float:
    if factor.name not in row:
        raise InputError(f"a row has no '{factor.name}'")
    try:
        return factor.encode(row[factor.name])
    except InputError as error:
        raise InputError(f"'{factor.name}': {error}") from error
