"""Noticing that some factors of a sheet are the parts of a recipe."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from optatlas.bayesopt.factors import as_number

_FEWEST_ROWS, _MOST_COMBINED, _ROUNDED = 4, 10, 0.011
_MOST_ROWS, _FEWEST_AGREEING = 0.8, 6


def constant_sums(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """A constraint for each group of factors that have the same sum in every row.

    For a sum of 1 or 100 most rows are enough, since one may have a slip.
    """
    columns = {name: [as_number(row[name]) for row in rows] for name in (rows[0] if rows else ())}
    values = {n: np.array(v, float) for n, v in columns.items() if None not in v and len({*v}) > 1}
    found: list[dict[str, Any]] = []
    taken: set[str] = set()
    for total_of in (_sum_of_all, _sum_of_most):
        for group in _groups([name for name in values if name not in taken]):
            if taken.intersection(group):
                continue
            if (total := total_of(np.column_stack([values[name] for name in group]))) is not None:
                found.append({"name": "the sheet's sum", "sum": list(group), "equals": total})
                taken.update(group)
    return found


def _sum_of_all(parts: np.ndarray) -> float | None:
    sums, distinct = parts.sum(axis=1), len(np.unique(parts, axis=0))
    if np.ptp(sums) > 1e-9 and (whole := _whole(parts, len(parts))):
        return whole if distinct >= _FEWEST_ROWS - 1 else None
    if np.ptp(sums) > min(0.05 * np.ptp(parts, axis=0).min(), _ROUNDED * abs(sums[0])):
        return None
    total = float(f"{np.median(sums):.10g}")
    return total if distinct >= _FEWEST_ROWS - (total in (1, 100)) else None


def _sum_of_most(parts: np.ndarray) -> float | None:
    return _whole(np.unique(parts, axis=0), None)


def _whole(parts: np.ndarray, needed: int | None) -> float | None:
    """1 or 100, if enough rows miss it by no more than rounding each part to a percent does."""
    for whole in (1.0, 100.0):
        misses = np.abs(parts.sum(axis=1) - whole)
        near = misses <= whole * max(_ROUNDED, parts.shape[1] / 200)
        enough = near.sum() >= (needed or max(_FEWEST_AGREEING, _MOST_ROWS * len(parts)))
        if enough and misses[near].max() <= np.ptp(parts[near], axis=0).min() / 4:
            return whole
    return None


def _groups(names: list[str]) -> Iterator[Sequence[str]]:
    """Small groups first. Of many factors, only neighbouring columns are tried."""
    for size in range(2, len(names) + 1):
        if len(names) <= _MOST_COMBINED:
            yield from itertools.combinations(names, size)
        elif len(names) <= 5 * _MOST_COMBINED or size == len(names):
            yield from (names[i : i + size] for i in range(len(names) - size + 1))
