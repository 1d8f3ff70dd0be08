"""MAT files before version 7.3. ``plain`` is the unzipped content of the user's ``path``."""

from pathlib import Path
from typing import Any

from optatlas.formats.isolation import isolated


def variables(path: Path, plain: Path) -> list[tuple[str, tuple[int, ...], str]]:
    """The name, shape and MATLAB class of each variable."""
    from scipy.io import whosmat

    return isolated(path, lambda: whosmat(str(plain)))


def load_variable(path: Path, plain: Path, name: str) -> Any:
    """One variable, as an array or a sparse matrix."""
    from scipy.io import loadmat

    def load() -> Any:
        value: Any = loadmat(str(plain), variable_names=[name])[name]
        if hasattr(value, "check_format"):  # an index out of range would crash its first use
            value.check_format(full_check=True)
        return value

    return isolated(path, load)
