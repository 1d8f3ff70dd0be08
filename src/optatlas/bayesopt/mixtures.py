"""Noticing that some factors of a sheet are the parts of a recipe."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from optatlas.bayesopt.factors import as_number

_FEWEST_ROWS, _MOST_COMBINED, _ROUNDED = 4, 10, 0.011


def constant_sums(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """A constraint for each group of factors that have the same sum in every row."""
    columns = {name: [as_number(row[name]) for row in rows] for name in (rows[0] if rows else ())}
    values = {n: np.array(v, float) for n, v in columns.items() if None not in v and len({*v}) > 1}
    found: list[dict[str, Any]] = []
    taken: set[str] = set()
    for group in _groups(list(values)):
        if taken.intersection(group):
            continue
        parts = np.column_stack([values[name] for name in group])
        sums = parts.sum(axis=1)
        if np.ptp(sums) > min(0.05 * np.ptp(parts, axis=0).min(), _ROUNDED * abs(sums[0])):
            continue
        total = float(f"{np.median(sums):.10g}")
        whole = [round_ for round_ in (1, 100) if abs(total - round_) <= _ROUNDED * round_]
        if len(np.unique(parts, axis=0)) >= _FEWEST_ROWS - len(whole):
            # Thirds typed as 33.3 mean 100; a sum that never varies means itself.
            total = whole[0] if whole and np.ptp(sums) > 1e-9 else total
            found.append({"name": "the sheet's sum", "sum": list(group), "equals": total})
            taken.update(group)
    return found


def _groups(names: list[str]) -> Iterator[Sequence[str]]:
    """Small groups first. Of many factors, only neighbouring columns are tried."""
    for size in range(2, len(names) + 1):
        if len(names) <= _MOST_COMBINED:
            yield from itertools.combinations(names, size)
        elif len(names) <= 5 * _MOST_COMBINED or size == len(names):
            yield from (names[i : i + size] for i in range(len(names) - size + 1))
