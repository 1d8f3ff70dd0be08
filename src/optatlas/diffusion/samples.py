"""What a sampler returns. No torch is loaded."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np


@dataclass
class Samples:
    """Finished samples, and what is known of each. Only ``x`` is needed."""

    x: np.ndarray
    """[n, *shape], in the model's units."""
    curvature: np.ndarray | None = None
    """[n, steps]: the index H, and 0 where it was not taken."""
    fired: np.ndarray | None = None
    """[n, steps]: where a sample was nudged."""
    forward: np.ndarray | None = None
    """[n]: forward passes of the network."""
    backward: np.ndarray | None = None
    """[n]: its backward passes."""
    variance: np.ndarray | None = None
    """[n, windows]: the variance of D over each window that was asked for."""
    residual: np.ndarray | None = None
    """[n]: ‖D(x, σ*) - x‖."""
    path: np.ndarray | None = None
    """[n, steps, *shape]: the state before each step."""

    def arrays(self) -> dict[str, Any]:
        """The fields that are known."""
        named = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in named.items() if value is not None}

    def __getitem__(self, name: str) -> np.ndarray:
        """A field that must be known."""
        return self.arrays()[name]

    def overwritten(self, rows: np.ndarray, other: "Samples") -> Self:
        """A copy with ``other`` in these rows, of the fields that both know."""
        theirs = other.arrays()
        kept = {name: value.copy() for name, value in self.arrays().items() if name in theirs}
        for name, value in kept.items():
            value[rows] = theirs[name]
        return type(self)(**kept)

    def save(self, path: Path) -> None:
        """Write an NPZ file.

        Args:
            path: The file to write.
        """
        np.savez(path, **self.arrays())

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what :meth:`save` wrote.

        Args:
            path: The NPZ file.

        Returns:
            The samples, with the fields that were known.
        """
        with np.load(path) as stored:
            return cls(**stored)
