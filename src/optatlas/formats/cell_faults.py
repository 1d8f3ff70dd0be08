"""A table's bad cells, gathered so that one refusal lists them all."""

import itertools
from collections.abc import Sequence

import numpy as np

from optatlas.core.errors import MAX_LISTED, InputError
from optatlas.formats.tables import Table


class Faults:
    """The bad cells that have been found in one table."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._cells: dict[str, list[tuple[int, str, str]]] = {}
        self._refusals: list[str] = []

    def add(self, row: int, name: str, problem: str, fix: str = "") -> None:
        """Count the cell of ``table.rows[row]`` in the column ``name``."""
        self._cells.setdefault(name, []).append((row, problem, fix))

    def matrix(
        self, names: Sequence[str], table: Table | None = None, *, missing: bool = False
    ) -> np.ndarray:
        """Columns of the table, or of a part of it, as numbers; all NaN if a cell is bad."""
        table = self.table if table is None else table
        try:
            return table.matrix(names, missing=missing) if names else np.empty((len(table), 0))
        except InputError as error:
            self._refusals.append(error.args[0].removeprefix(f"{table.path}: "))
            return np.full((len(table), len(names)), np.nan)

    def refuse(self) -> None:
        """Raise one error for all of them, if there are any."""
        # The columns take turns, so that one ruined column hides no other.
        turns = itertools.zip_longest(
            *([(name, *cell) for cell in own[:MAX_LISTED]] for name, own in self._cells.items())
        )
        shown = [cell for turn in turns for cell in turn if cell][:MAX_LISTED]
        parts = [
            f"row {self.table.lines[row]}, column '{name}': {problem}"
            for name, row, problem, _ in sorted(shown, key=lambda cell: cell[1])
        ]
        if more := sum(map(len, self._cells.values())) - len(shown):
            parts.append(f"and {more:,} more cells")
        if parts := [*parts, *dict.fromkeys(fix for *_, fix in shown if fix), *self._refusals]:
            raise InputError(f"{self.table.path}: {'; '.join(parts)}")
