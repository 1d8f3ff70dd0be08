"""The range of each column of some points, for a user to check a reading by."""

from collections.abc import Sequence

import numpy as np

from optatlas.core.errors import listing


def ranges(names: Sequence[str], values: np.ndarray) -> str:
    """Such as ``x from 0 to 1, y from 2 to 3``, for ``values`` of [n, columns]."""
    ends = zip(names, values.min(axis=0), values.max(axis=0), strict=True)
    return listing(f"{name} from {low:.10g} to {high:.10g}" for name, low, high in ends)
