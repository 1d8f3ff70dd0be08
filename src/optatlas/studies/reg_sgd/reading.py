"""Reading a case's files, for its first job and for ``optatlas inspect``."""

from optatlas.firstorder.inverse.scans import read_scan
from optatlas.formats.matrices import holds_vector, is_sparse_file, read_system
from optatlas.studies.reg_sgd.keys import InverseCase


def is_system(case: InverseCase) -> bool:
    """Whether the input is a matrix, and not a sinogram."""
    return bool(case.data) or is_sparse_file(case.input) or holds_vector(case.input)


def inspect(case: InverseCase) -> str:
    if is_system(case):
        rows, columns = read_system(case.input, case.data)[0].shape
        return f"A linear system of {rows:,} equations in {columns:,} unknowns."
    scan = read_scan(case.input, case, case.angles)
    return " ".join([f"A sinogram of {scan.about}", *scan.warnings])
