"""Reading a case's files, for its first job and for ``optatlas inspect``."""

import numpy as np

from optatlas.core.errors import InputError
from optatlas.firstorder.inverse.scan_files import count_rows, names_a_scan
from optatlas.firstorder.inverse.scans import MAX_SIDE, Scan, read_scan
from optatlas.firstorder.inverse.settings import ScanKeys
from optatlas.formats.account import accounting, warn
from optatlas.formats.matrices import Matrix, holds_vector, is_sparse_file, read_system
from optatlas.studies.reg_sgd.keys import MAX_ROWS, InverseCase

FULL_SIDE = 1024


def is_system(case: InverseCase) -> bool:
    """Whether the input is a matrix, and not a scan."""
    if case.data or case.input.is_dir():
        return bool(case.data)
    told = case.angles or case.rows or case.part(ScanKeys) != ScanKeys()
    return is_sparse_file(case.input) or (
        not told and not names_a_scan(case.input) and holds_vector(case.input)
    )


def case_system(case: InverseCase) -> tuple[Matrix, np.ndarray]:
    """The matrix and its data."""
    matrix, data = read_system(case.input, case.data)
    steps = np.diff(data)
    if not case.data and len(data) > 8 and np.ptp(data) > 0 and np.allclose(steps, steps[0], 1e-3):
        warn(
            case.input,
            "its vector is evenly spaced, but is taken as the right-hand side; "
            "set angles to this file if it holds a scan, and data if it does not",
        )
    return matrix, data


def needs_matrix(case: InverseCase) -> bool:
    """Whether some candidate reads the entries of a scan's matrix, as a user's own may."""
    names = [case.method] if case.method else case.extra_methods
    return any(name == "kaczmarz" or ":" in name for name in names)


def chosen_rows(case: InverseCase) -> list[int]:
    """The slices of the volume, in rising order."""
    if not case.rows:
        return []
    with accounting(quiet=True):
        count = count_rows(case.input, case.key, case.layout)
    rows = range(count) if case.rows == "all" else sorted(set(case.rows))
    if rows[-1] >= count:
        raise InputError(f"{case.input}: has rows 0 to {count - 1}, so there is no row {rows[-1]}")
    if len(rows) > MAX_ROWS:
        raise InputError(
            f"{case.input}: has over {MAX_ROWS:,} rows, the limit; set rows to a range"
        )
    return list(rows)


def case_scan(case: InverseCase) -> Scan:
    """The slice that the candidates are tried on."""
    keys = case.part(ScanKeys)
    if case.row is None and (rows := chosen_rows(case)):
        keys = keys.replace(row=rows[(len(rows) - 1) // 2])
    scan = read_scan(
        case.input, keys, case.angles, side=MAX_SIDE if needs_matrix(case) else FULL_SIDE
    )
    for line in scan.warnings:
        warn(case.input, line)
    return scan


def inspect(case: InverseCase) -> str:
    if is_system(case):
        rows, columns = case_system(case)[0].shape
        return f"A linear system of {rows:,} equations in {columns:,} unknowns."
    return f"A sinogram of {case_scan(case).about}"
