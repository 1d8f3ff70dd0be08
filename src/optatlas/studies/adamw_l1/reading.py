"""Reading a case's files, for its first job and for ``optatlas inspect``."""

from pathlib import Path

from optatlas.formats.gradients import gradient_files, read_gradients
from optatlas.studies.adamw_l1.keys import L1Case
from optatlas.studies.shared.corpora import reading


def inspect(case: L1Case) -> str:
    if "include" in case.model_fields_set or not (files := gradient_files(Path(case.input))):
        return reading.inspect(case)
    first = read_gradients(next(iter(files.values())))
    entries = sum(array.size for array in first.values())
    steps = f"Gradients of {len(files):,} step(s)."
    return f"{steps} The first has {entries:,} entries in {len(first):,} tensors."
