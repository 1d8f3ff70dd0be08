"""Phase retrieval and PCA from users' files."""

from collections.abc import Sequence
from pathlib import Path

from optatlas.core.errors import InputError
from optatlas.firstorder.decrease.problems import LowRank, SampledPhase, is_symmetric
from optatlas.formats.libsvm import read_if_libsvm
from optatlas.formats.matrices import Matrix, holds_text, read_matrix, read_system
from optatlas.formats.numbers import is_number
from optatlas.formats.tables import INDEX, read_table


def read_phase(path: Path, data: Path | None, *, magnitudes: bool = False) -> SampledPhase:
    """A matrix, and the intensities or magnitudes in ``data`` or in the same archive."""
    matrix, values = read_system(path, data)
    return SampledPhase(matrix, values**2 if magnitudes else values)


def read_pca(
    path: Path,
    rank: int = 1,
    *,
    rows: bool | None = None,
    centre: bool = True,
    ignore: Sequence[str] = (),
) -> tuple[LowRank, Sequence[object], str]:
    """The problem, its features' names, and a sentence on how the file was taken.

    Unless ``rows`` says otherwise, a symmetric matrix is M itself and anything else is data.
    """
    matrix, names, skipped = _read(path, ignore)
    rows = not is_symmetric(matrix) if rows is None else rows
    try:
        problem = LowRank(matrix, rank, rows=rows, centre=centre)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    count, size = matrix.shape
    about = f"Rank-{rank} PCA of a symmetric matrix of side {size:,}."
    if rows:
        moments = "covariance (divisor n)" if centre else "second moments"
        about = f"Rank-{rank} PCA of the {moments} of {count:,} rows and {size:,} features."
    about += f" Columns of text are left out: {', '.join(skipped)}." if skipped else ""
    return problem, names or range(1, size + 1), about


def _read(path: Path, ignore: Sequence[str]) -> tuple[Matrix, Sequence[object], list[str]]:
    if not holds_text(path):
        return read_matrix(path), (), []
    if examples := read_if_libsvm(path):
        return examples.features, examples.names, []
    table = read_table(path, header=None)
    dropped = {INDEX, *(table.columns[table.index(name)] for name in ignore)}
    kept = [name for name in table.columns if name not in dropped]
    names = [name for name in kept if any(map(is_number, table.text(name)))]
    if not names:
        raise InputError(f"{path}: has no column of numbers")
    return table.matrix(names), names, [name for name in kept if name not in names]
