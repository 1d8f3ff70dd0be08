"""An array that has been seen in a file, but not yet loaded."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Stored:
    """What a file's headers tell of one array."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    load: Callable[[], Any]
    """Gives an array, or one of scipy's sparse ones."""
    sparse: bool = False
    entries: int = 0
    """How many values a sparse matrix stores, where the file tells."""

    @property
    def sides(self) -> int:
        """How many axes are longer than 1. Text and empty arrays have none."""
        if self.dtype.kind in "US" or not math.prod(self.shape):
            return 0
        return 2 if self.sparse and not self.shape else sum(side > 1 for side in self.shape)


OPAQUE = Stored((), np.dtype(object), lambda: None)
"""A part that is no array, such as a MATLAB cell or object."""
