"""Sums that settings must keep to, and limits on how many of them may differ from zero."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from optatlas.bayesopt.factors import Factor, Labels, Steps, as_number, position
from optatlas.core.errors import InputError, suggest

MAX_CONSTRAINTS = 100
_KINDS, _LIMITS = ("sum", "weights", "nonzero"), ("equals", "at_least", "at_most")
_ROUNDING = 1e-11


@dataclass(frozen=True)
class Constraint:
    """low <= sum of weight times setting <= high, where a count takes a setting as 0 or 1."""

    name: str
    text: str
    weights: dict[int, float]
    low: float
    high: float
    counts: bool

    def __str__(self) -> str:
        return f"{self.name} ({self.text})"


def make_constraints(factors: Sequence[Factor], given: Any) -> list[Constraint]:
    """Build them from mappings as in a space file."""
    if not isinstance(given, list | tuple) or len(given) > MAX_CONSTRAINTS:
        raise InputError(
            f"constraints should list up to {MAX_CONSTRAINTS}, such as "
            "[{sum: [a, b, c], equals: 100}]"
        )
    made = []
    for number, own in enumerate(given, 1):
        named = isinstance(own, Mapping) and "name" in own
        name = f"constraint '{own['name']}'" if named else f"constraint {number}"
        try:
            made.append(_constraint(factors, name, own))
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
    return made


def _constraint(factors: Sequence[Factor], name: str, given: Any) -> Constraint:
    for key in given if isinstance(given, Mapping) else ():
        if key not in (keys := (*_KINDS, *_LIMITS, "name")):
            raise InputError(f"has no key '{key}'; {suggest(key, keys)}")
    if not isinstance(given, Mapping) or len(kinds := [k for k in _KINDS if k in given]) != 1:
        raise InputError("needs one of sum, weights and nonzero, as in {sum: [a, b], equals: 100}")
    kind, members = kinds[0], given[kinds[0]]
    if not members or not isinstance(members, Mapping if kind == "weights" else list | tuple):
        raise InputError(
            f"{kind} should be such as {'{a: 1, b: 2}' if kind == 'weights' else '[a, b]'}"
        )
    weights: dict[int, float] = {}
    for member in members:
        i = position([factor.name for factor in factors], member)
        weight = as_number(members[member]) if kind == "weights" else 1.0
        if i in weights or weight is None:
            raise InputError(f"'{member}' should be given once, with a number as its weight")
        if isinstance(f := factors[i], Labels) and None in map(_amount, f.levels):
            raise InputError(f"the levels of '{member}' are not numbers; use forbidden for labels")
        weights[i] = weight
    limits: dict[str, Any] = {key: as_number(given[key]) for key in _LIMITS if key in given}
    if not limits or None in limits.values() or ("equals" in limits and len(limits) > 1):
        raise InputError("needs a number for equals, or for at_least, at_most or both")
    terms = [f"{w:g} × " * (w != 1) + factors[i].name for i, w in weights.items()]
    left = f"nonzero among {', '.join(terms)}:" if kind == "nonzero" else " + ".join(terms)
    right = " and ".join(f"{key.replace('_', ' ')} {value:g}" for key, value in limits.items())
    low = limits.get("equals", limits.get("at_least", -math.inf))
    high = limits.get("equals", limits.get("at_most", math.inf))
    return Constraint(name, f"{left} {right}", weights, low, high, kind == "nonzero")


def _amount(level: object) -> float | None:
    return float(level) if isinstance(level, bool) else as_number(level)


class Amounts:
    """The constrained factors as numbers, and their constraints as matrices.

    Attributes:
        columns: Those factors' positions in the space.
        grids: Each one's values, rising; None for a real or a very long range.
        low: Each one's least value.
        high: Its greatest.
        sums: [constraints, columns] weights of the settings.
        counts: Likewise of whether each setting differs from zero.
        least: The lower limit of each constraint.
        most: The upper one.
    """

    def __init__(self, factors: Sequence[Factor], constraints: Sequence[Constraint]) -> None:
        self.constraints = constraints
        self.columns = sorted({i for own in constraints for i in own.weights})
        self.factors = [factors[i] for i in self.columns]
        self.grids: list[np.ndarray | None] = []
        self._levels: dict[int, np.ndarray] = {}
        ends = []
        for j, factor in enumerate(self.factors):
            if isinstance(factor, Labels):
                self._levels[j] = np.array(list(map(_amount, factor.levels)), float)
                grid = np.unique(self._levels[j])
            else:
                grid = (
                    factor.codes
                    if isinstance(factor, Steps)
                    else np.array([factor.low, factor.high])
                )
            self.grids.append(grid if isinstance(factor, Labels | Steps) else None)
            ends.append(grid[[0, -1]])
        self.low, self.high = np.array(ends).T
        self.width = np.where(self.high > self.low, self.high - self.low, 1)
        weights = np.array([[own.weights.get(i, 0) for i in self.columns] for own in constraints])
        self.is_count = np.array([own.counts for own in constraints])
        self.sums, self.counts = weights * ~self.is_count[:, None], weights * self.is_count[:, None]
        self.least, self.most = np.array([(own.low, own.high) for own in constraints]).T
        self.slack = _ROUNDING * np.abs(self.sums) @ np.maximum(-self.low, self.high)
        self.may_vanish = np.array(
            [
                low <= 0 <= high if grid is None else 0 in grid
                for low, high, grid in zip(self.low, self.high, self.grids, strict=True)
            ]
        )

    def of(self, points: np.ndarray) -> np.ndarray:
        """The amounts in points, which may lack their last factors."""
        amounts = points[:, [i for i in self.columns if i < points.shape[1]]]
        for j, levels in self._levels.items():
            if j < amounts.shape[1]:
                amounts[:, j] = levels[amounts[:, j].astype(int)]
        return amounts

    def put(self, points: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """Copies of the points with other amounts."""
        points = points.copy()
        points[:, self.columns] = amounts + 0.0
        for j, levels in self._levels.items():
            order = np.argsort(levels)
            points[:, self.columns[j]] = order[np.searchsorted(levels[order], amounts[:, j])]
        return points

    def met(self, points: np.ndarray) -> np.ndarray:
        """[points, constraints]: which hold, or still can where points lack their last factors."""
        amounts = self.of(points)
        known = amounts.shape[1]
        totals = amounts @ self.sums[:, :known].T + (amounts != 0) @ self.counts[:, :known].T
        ends = np.array([self.sums * self.low, self.sums * self.high + self.counts])[..., known:]
        return (totals + ends.max(0).sum(1) >= self.least - self.slack) & (
            totals + ends.min(0).sum(1) <= self.most + self.slack
        )
