"""The keys of heat_kernels and gp_ucb, which share their case."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings
from optatlas.formats.text import suffix
from optatlas.pipeline.study import Benchmark, TableCase
from optatlas.pipeline.values import FileOrFunction, UserFile
from optatlas.studies.shared.keys import refuse_foreign_keys

_SEARCHED = "a function or a .wcnf file"


class Search(Settings):
    """One problem that is searched by ask and tell."""

    task: Literal[
        "maxsat", "pest", "labs", "contamination", "ackley", "reaction", "branin", "hartmann6"
    ] = "pest"
    """The built-in problem."""
    evaluations: int = Field(default=200, ge=2)
    """Runs in all."""
    initial: PositiveInt = 20
    """Random runs that every method starts from."""
    batch: PositiveInt = 1
    """Runs to ask for at a time."""
    relocate: bool = False
    """Whether to search again with each factor's levels shuffled."""
    only: tuple[str, ...] = ()
    """The built-in methods to run on this problem; empty is all that are chosen."""
    peers: dict[Literal["optuna_gp", "optuna_tpe"], PositiveInt] = {}  # noqa: RUF012
    """Optuna's samplers to add when with_peers is set, each on so many of the seeds."""


class SearchBenchmark(Benchmark):
    """A benchmark with problems that are searched by ask and tell."""

    with_peers: bool = False
    """Whether to run each problem's peers, which needs the peers extra."""


class Experiments(TableCase):
    """The next experiments to run."""

    input: FileOrFunction  # type: ignore[assignment]
    """A sheet of past runs, which may be empty; or file.py:function, or a .wcnf file, to search."""
    target: str | None = None
    """The column of results; by default the space file's, or the only column left over."""
    goal: Literal["max", "min"] | None = None
    """By default the space file's; failing that, max for a sheet and min for a function."""
    batch: int | None = Field(default=None, ge=1, le=1000)
    """Rows to suggest at a time; by default 5 for a sheet and 1 for a function."""
    space: UserFile | None = None
    """A YAML or JSON file of factors and forbidden combinations."""
    candidates: UserFile | None = None
    """A table of the only rows that may be suggested."""
    factors: tuple[str, ...] = ()
    """The factors' columns, where no space file lists them; by default all but ids and notes."""
    categorical: tuple[str, ...] = ()
    """Those of them whose numbers are only labels, or stand beside words."""
    initial: PositiveInt | None = None
    """Runs in the starting design; by default twice the factors, from 5 to 20."""
    evaluations: int = Field(default=200, ge=1, le=5000)
    """For a function or a .wcnf file: the runs that each method may make."""

    @model_validator(mode="after")
    def _has_a_space(self) -> Self:
        if not isinstance(self.input, Path) and not (self.space or self.candidates):
            raise InputError("a function needs space or candidates, to say what may be tried")
        given = (
            self.space or self.candidates or self.factors or self.categorical or self.goal == "max"
        )
        if isinstance(self.input, Path) and not self.is_sheet and given:
            raise InputError("a .wcnf file is minimised in its own space; leave those keys out")
        refuse_foreign_keys(
            self, "a sheet" if self.is_sheet else _SEARCHED, {"evaluations": (_SEARCHED,)}
        )
        return self

    @property
    def is_sheet(self) -> bool:
        """Whether the input is past runs, and not something to evaluate."""
        return isinstance(self.input, Path) and suffix(self.input) != ".wcnf"
