"""Combinations of settings that are never to be suggested."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from optatlas.bayesopt.factors import Factor, Labels, as_number
from optatlas.core.errors import InputError, suggest


class Forbidden:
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

    def allow(self, points: np.ndarray) -> np.ndarray:
        """Which points match no rule."""
        if not self.count:
            return np.ones(len(points), bool)
        parts = np.array_split(points, 1 + len(points) * self.count // 4_000_000)
        return np.concatenate([~self.broken(part).any(1) for part in parts])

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
