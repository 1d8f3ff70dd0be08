"""The keys of the gp_ucb study."""

from typing import Self

from pydantic import Field, model_validator

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings
from optatlas.studies.shared.campaigns.keys import Experiments, Search, SearchBenchmark

MAX_GRID_POINTS = 16384


class Paths(Settings):
    """Sample paths of a known Gaussian process on a grid of the unit cube."""

    nu: float | None = Field(default=2.5, gt=0, le=50)
    """The Matern kernel's smoothness; null is the squared exponential."""
    length: float = Field(default=0.1, gt=0)
    """The kernel's length scale."""
    dimension: int = Field(default=1, ge=1, le=14)
    """The number of inputs."""
    side: int = Field(default=256, ge=2)
    """Grid points along each input."""
    noise_variance: float = Field(default=1.0, ge=1e-8)
    """Of each reading."""
    steps: int = Field(default=4096, ge=16)
    """The horizon T."""
    refine: bool = False
    """Whether to repeat GP-UCB on the same paths with about four times as many grid points."""
    only: tuple[str, ...] = ()
    """The built-in methods to run on these paths; empty is all that are chosen."""

    @property
    def finest_side(self) -> int:
        """The side of the grid that paths are drawn on, which contains the played one."""
        return (self.side - 1) * (4 if self.dimension == 1 else 2) + 1 if self.refine else self.side

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.finest_side**self.dimension > MAX_GRID_POINTS:
            raise InputError(f"the grid has over {MAX_GRID_POINTS:,} points, the limit; lower side")
        return self


class UcbBenchmark(SearchBenchmark):
    """Regret on sample paths, and searches of test functions. Each seed is one path."""

    problems: dict[str, Paths | None]
    """The kinds of path, by name; null drops one."""
    searches: dict[str, Search | None] = {}  # noqa: RUF012
    """Test functions to search with a fitted model, by name."""


class UcbCase(Experiments):
    """The next settings to try."""

    evaluations: int = Field(default=60, ge=1, le=5000)
    """For a function or a .wcnf file: the runs that each method may make."""
