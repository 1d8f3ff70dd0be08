"""Finished results in Python, and the use of a saved case on new input."""

import base64
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from optatlas.core.errors import InputError
from optatlas.core.files import read_json
from optatlas.formats.frames import read_frame
from optatlas.pipeline.applying import applier_of, apply_case
from optatlas.pipeline.hashes import HashCache
from optatlas.pipeline.layout import SUMMARY
from optatlas.pipeline.objects import as_file, as_keys
from optatlas.pipeline.publishing import checked_summary, damaged_files, read_summary
from optatlas.pipeline.step import COLUMNS
from optatlas.pipeline.study import load_study
from optatlas.report.pages import render
from optatlas.report.wording import headline

_CLAIM = ["id", "statement", "source", "value", "interval", "threshold", "verdict", "reason"]
_TYPES = {"problem": str, "method": str, "seed": "Int64", "metric": str, "value": float}
_TYPES |= {"unit": str, "timed": bool, "x_name": str, "x": float}


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A finished benchmark or case, as :func:`optatlas.run` and :func:`optatlas.load` give it."""

    folder: Path
    """The folder of its artefacts, figures and page."""
    summary: dict[str, Any]
    """``summary.json``: the headline, the outcome against the baseline, warnings and settings."""
    metrics: pd.DataFrame
    """One row a measurement: problem, method, seed, metric, value, unit and timed."""
    curves: pd.DataFrame
    """The same with x_name and x; it has no rows where nothing was traced."""
    claims: pd.DataFrame
    """One row a claim, with its value, interval, threshold and verdict; a case may have none."""

    @property
    def table(self) -> pd.DataFrame:
        """``table.csv``: each method's score. A sweep's has a column for each swept key."""
        if "table.csv" not in self.summary["files"]:
            raise InputError(f"{self.folder}: has no table.csv; run the study again")
        return read_frame(self.folder / "table.csv")

    def apply(self, input: Any, out: str | PathLike[str] | None = None, **keys: Any) -> Any:
        """Use this case's saved menu, model or map on new input, as ``optatlas apply`` does.

        Args:
            input: A path, a DataFrame or an array.
            out: A file to keep the answer in.
            keys: The keys of ``optatlas apply`` for this study.

        Returns:
            The answer: a DataFrame for a table, or a dict for JSON and for arrays. Where ``out``
            asks for another format, its path. A row for each of a DataFrame's has that row's index.
        """
        if (read_summary(self.folder) or {}).get("key") != self.summary["key"]:
            raise InputError(f"{self.folder}: holds another result now; load it again")
        applier = applier_of(self.folder, self.summary)
        with tempfile.TemporaryDirectory() as scratch:
            suffixes = load_study(self.summary["study"]).suffixes
            file = Path(as_file(input, Path(scratch), suffixes))
            given = as_keys(keys, applier.settings, Path(scratch), suffixes)
            answer = Path(out or Path(scratch, f"answer{applier.suffix}"))
            apply_case(self.folder, file, answer, given)
            found = _READERS.get(answer.suffix.lower(), Path)(answer)
        framed = isinstance(found, pd.DataFrame) and isinstance(input, pd.DataFrame | pd.Series)
        aligned = framed and applier.by_row and len(found) == len(input)
        return found.set_axis(input.index) if aligned else found

    def __repr__(self) -> str:
        return f"{headline(self.summary)}\n  {self.folder}"

    def _repr_html_(self) -> str:
        first = (self.folder / f"figures/{name}.png" for name in self.summary["figures"])
        picture = next((base64.b64encode(f.read_bytes()).decode() for f in first if f.exists()), "")
        claims = self.claims.to_dict("records")
        shown = {"summary": self.summary, "folder": self.folder, "picture": picture}
        return render("notebook.html", claims=claims, **shown)


def _arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as stored:
        return dict(stored)


_READERS: dict[str, Callable[[Path], Any]] = {
    ".csv": read_frame,
    ".json": read_json,
    ".npz": _arrays,
}


def load(folder: str | PathLike[str]) -> Result:
    """Read a result from disk.

    Args:
        folder: As ``results/cases/STUDY/NAME`` or ``results/benchmarks/SIZE/STUDY``.

    Returns:
        The result, with its tables in memory.

    Raises:
        InputError: The folder holds no result, a table of it is damaged, or its format is later.
    """
    folder = Path(folder).expanduser().resolve()
    if (summary := checked_summary(folder)) is None:
        raise InputError(
            f"{folder}: has no readable {SUMMARY}; name a folder like results/cases/STUDY/NAME"
        )
    stored = [n for n in ("metrics.csv", "curves.csv", "claims.json") if n in summary["files"]]
    if damaged := damaged_files(folder, summary | {"files": stored}, HashCache()):
        raise InputError(f"{folder / damaged[0]}: is missing, cut or edited; run the study again")
    metrics, curves = (
        read_frame(folder / f"{name}.csv", _TYPES)
        if f"{name}.csv" in stored
        else pd.DataFrame(columns=COLUMNS[name])
        for name in ("metrics", "curves")
    )
    found = read_json(folder / "claims.json")["claims"] if "claims.json" in stored else []
    claims = pd.DataFrame(found, columns=_CLAIM).astype({"value": float})
    return Result(folder, summary, metrics, curves, claims)
