"""Phase retrieval and PCA from users' files."""

from collections.abc import Sequence
from pathlib import Path

from optatlas.core.errors import InputError
from optatlas.firstorder.decrease.problems import LowRank, SampledPhase, is_symmetric
from optatlas.formats.account import warn
from optatlas.formats.features import TARGET_NAMES, numeric_features
from optatlas.formats.libsvm import read_if_libsvm
from optatlas.formats.matrices import Matrix, holds_text, read_matrix, read_system
from optatlas.formats.roles import bare
from optatlas.formats.tables import read_table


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
    features: Sequence[str] | None = None,
) -> tuple[LowRank, Sequence[object], str]:
    """The problem, its features' names, and a sentence on how the file was taken.

    Unless ``rows`` says otherwise, a symmetric matrix is M itself and anything else is data.
    """
    matrix, names = _read(path, ignore, features)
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
    return problem, names or range(1, size + 1), about


def _read(
    path: Path, ignore: Sequence[str], features: Sequence[str] | None
) -> tuple[Matrix, Sequence[object]]:
    if not holds_text(path):
        return read_matrix(path), ()
    if examples := read_if_libsvm(path):
        return (examples := examples.compact()).features, examples.names
    table = read_table(path, header=None)
    names = numeric_features(table, ignore, features)
    labels = [name for name in names if bare(name) in set(TARGET_NAMES) - {"y"}]
    if labels and features is None:
        warn(path, f"'{labels[0]}' is taken as a feature; list it under features or ignore")
    return table.matrix(names), names
