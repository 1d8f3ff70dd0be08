"""Working out, from a table alone, which columns are factors and of what kind."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from optatlas.bayesopt.factors import as_number
from optatlas.formats.numbers import unit_of
from optatlas.formats.tables import Table

PREDICTIONS = ("predicted_mean", "predicted_sd", "upper_bound", "lower_bound")
_BOOKKEEPING = re.compile(
    r"((run|exp|experiment|sample|trial|row|entry|reaction) ?)?(id|no|nr|number|index|#)"
    r"|run|exp|experiment|trial|row|entry|replicate|notes?|comments?|remarks?|date|timestamp"
    r"|operator|status|column 1|unnamed: \d+"
)
_FEW_VALUES = 8


def setting_columns(table: Table, names: Sequence[str]) -> list[str]:
    """Those of ``names`` that hold settings, and not ids, notes or earlier predictions."""
    kept = [
        name
        for name in names
        if name not in PREDICTIONS
        and not _BOOKKEEPING.fullmatch(re.sub(r"[\s_.-]+", " ", name).strip().casefold())
        and (not len(table) or 2 * sum(map(bool, table.text(name))) > len(table))
    ]
    for name in list(kept):
        if _names_the_rows(table, name):
            others = [table.text(other) for other in kept if other != name]
            if others and 2 * len(set(zip(*others, strict=True))) > len(table):
                kept.remove(name)
    return kept


def _names_the_rows(table: Table, name: str) -> bool:
    """Whether every cell differs, as text or as a count."""
    cells = table.text(name)
    if len(cells) < 3 or len(set(cells)) < len(cells):
        return False
    if not table.is_numeric(name):
        return True
    return all(map(str.isdecimal, cells)) and np.mean(np.diff(sorted(map(float, cells))) == 1) > 0.8


def factor_of(table: Table, name: str, *, ranges: bool) -> dict[str, Any]:
    """The factor that a column shows. With ``ranges``, numbers that vary freely span one."""
    cells = [cell for cell in table.text(name) if cell]
    codes = any(re.fullmatch(r"0\d+", cell) for cell in cells)
    if codes or not table.is_numeric(name) or any(map(unit_of, cells)):
        levels: dict[object, str] = {}
        for cell in cells:
            number = None if codes else as_number(cell)
            levels.setdefault(cell if number is None else number, cell)
        return {"type": "categorical", "levels": sorted(levels.values())}
    numbers = table.numbers(name, missing=True)
    values = np.unique(numbers[~np.isnan(numbers)])
    if not ranges or len(values) <= min(_FEW_VALUES, max(len(cells) / 2, 1)):
        return {"type": "discrete", "levels": values}
    kind = "integer" if (values == np.round(values)).all() else "real"
    return {"type": kind, "low": values[0], "high": values[-1]}
