"""DataFrames to and from the CSV files that optatlas writes."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from optatlas.core.errors import InputError, damage_reported
from optatlas.formats.table_shapes import FORMULA_STARTS
from optatlas.formats.tables import write_table

_ESCAPE = re.compile(f"^'(?=[{re.escape(''.join(FORMULA_STARTS))}])")


def read_frame(path: Path, types: Mapping[str, Any] | None = None) -> pd.DataFrame:
    """Read a stored table. Only a blank is missing, and names such as ``007`` stay text."""
    with damage_reported(path):
        cells = pd.read_csv(path, dtype=str, keep_default_na=False)
        texts = [name for name in cells if cells[name].str.match(r"0\d").any()]
        kinds = dict.fromkeys(texts, str) | dict(types or {})
        frame = pd.read_csv(path, dtype=kinds, keep_default_na=False, na_values=[""])
    for name in frame:
        if kinds.get(name) is str or pd.api.types.is_string_dtype(frame[name].dropna()):
            frame[name] = cells[name].str.replace(_ESCAPE, "", regex=True)
    return frame.rename(columns=lambda name: _ESCAPE.sub("", name))


def write_frame(path: Path, frame: pd.DataFrame) -> None:
    """Write a DataFrame for our readers. Its index is kept if it has a name or holds labels, and
    pandas' own numbers for columns are not, since they would be read as data."""
    if frame.columns.nlevels > 1:
        raise InputError("the DataFrame has several levels of column names; keep one")
    counted = pd.api.types.is_integer_dtype(frame.index) and frame.index.name is None
    names = [] if counted else [str(name or "") for name in frame.index.names]
    unnamed = list(frame.columns) == list(range(frame.shape[1]))
    header = None if unnamed and counted else [*names, *map(str, frame.columns)]
    frame = frame if counted else frame.reset_index(allow_duplicates=True)
    cells = frame.astype(object).where(frame.notna(), None).itertuples(index=False)
    write_table(path, header or next(cells, ()), cells)
