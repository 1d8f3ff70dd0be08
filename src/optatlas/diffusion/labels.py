"""A user's verdicts on plain samples, from a table. No torch is loaded."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError
from optatlas.diffusion.settings import SEED_SPAN
from optatlas.formats.numbers import parse_number
from optatlas.formats.tables import Table, note_columns, read_table

_COLUMNS = ("seed", "hallucinated")
_WORDS = dict.fromkeys(("yes", "y", "true", "t"), True)
_WORDS |= dict.fromkeys(("no", "n", "false", "f"), False)


@dataclass(frozen=True)
class Labels:
    """The rows that hold a verdict."""

    table: Table
    rows: list[int]
    seeds: np.ndarray
    hallucinated: np.ndarray

    def positions(self, first: int, count: int) -> np.ndarray:
        """Where each labelled seed is among ``count`` consecutive ones."""
        positions = (self.seeds - first) % SEED_SPAN
        if (outside := np.flatnonzero(positions >= count)).size:
            raise self.table.error(
                self.rows[outside[0]],
                "seed",
                f"{self.seeds[outside[0]]} is not among the samples, seeds {first} to "
                f"{first + count - 1}; correct it, or set seed and samples as for the labelled run",
            )
        return positions


def read_labels(path: Path) -> Labels:
    """Read the columns ``seed`` and ``hallucinated``. A blank verdict leaves a sample out."""
    table = read_table(path, _COLUMNS)
    note_columns(table, _COLUMNS)
    seeds = table.numbers("seed")
    found: dict[int, tuple[int, bool]] = {}
    for row, (seed, cell) in enumerate(zip(seeds, table.text("hallucinated"), strict=True)):
        if seed % 1 or not 0 <= seed < SEED_SPAN:
            raise table.error(row, "seed", f"{seed:g} is no seed; copy it from risk.csv")
        if not cell:
            continue
        number = parse_number(cell.replace(",", "."))
        verdict = bool(number) if number in (0, 1) else _WORDS.get(cell.casefold())
        if verdict is None:
            allowed = "1, 0, yes, no, true, false; leave it blank if you cannot tell"
            raise table.error(row, "hallucinated", f"{cell[:40]!r} is not one of {allowed}")
        if found.setdefault(int(seed), (row, verdict))[1] != verdict:
            raise table.error(row, "seed", f"{int(seed)} is labelled both ways; keep one row")
    if not found:
        raise InputError(f"{path}: labels no sample; put 1 or 0 in the column 'hallucinated'")
    rows, verdicts = zip(*found.values(), strict=True)
    return Labels(table, list(rows), np.array(list(found)), np.array(verdicts))
