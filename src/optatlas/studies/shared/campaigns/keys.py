"""The keys of heat_kernels and gp_ucb, which share their case."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings
from optatlas.formats.text import suffix
from optatlas.pipeline.study import Benchmark, TableCase
from optatlas.pipeline.values import FileOrFunction, UserFile
from optatlas.studies.shared.keys import refuse_foreign_keys

SPACE_KEYS = (
    *("space", "candidates", "factors", "categorical", "constraints", "descriptors", "smiles"),
    *("target", "goal", "targets", "bounds"),
)
"""Those that say how a sheet is read."""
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
    relocate: bool | Literal["only"] = False
    """Whether to search again with each factor's levels shuffled; only skips the first search."""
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
    targets: dict[str, Any] = {}  # noqa: RUF012
    """In place of those two, such as {yield: max, purity: {at_least: 95}, pH: {near: 7}}."""
    bounds: dict[str, Any] = {}  # noqa: RUF012
    """What each target cannot pass, such as {yield: [0, 100]}."""
    batch: int | None = Field(default=None, ge=1, le=1000)
    """Rows to suggest at a time; by default 5 for a sheet and 1 for a function."""
    space: UserFile | None = None
    """A YAML or JSON file of the factors, and perhaps of targets, constraints and descriptors."""
    candidates: UserFile | None = None
    """A table of the only rows that may be suggested."""
    factors: tuple[str, ...] = ()
    """The factors' columns, where no space file lists them; by default all but ids and notes."""
    categorical: tuple[str, ...] = ()
    """Those of them whose numbers are only labels, or stand beside words."""
    constraints: tuple[dict[str, Any], ...] | None = None
    """Such as [{sum: [a, b], equals: 100}]; null keeps a sum that all rows have, [] does not."""
    descriptors: dict[str, UserFile] = {}  # noqa: RUF012
    """By factor, a table with a row of numbers or a SMILES for each level."""
    smiles: tuple[str, ...] = ()
    """The factors whose levels are SMILES, to be compared by structure."""
    replicates: bool | Literal["auto"] = "auto"
    """Whether a run may be suggested again; auto allows it for a noisy sheet or a used-up space."""
    initial: PositiveInt | None = None
    """Runs in the starting design; by default twice the factors, from 5 to 20."""
    evaluations: int = Field(default=200, ge=1, le=5000)
    """For a function or a .wcnf file: the runs that each method may make."""

    @model_validator(mode="after")
    def _has_a_space(self) -> Self:
        if not isinstance(self.input, Path) and not (self.space or self.candidates):
            raise InputError("a function needs space or candidates, to say what may be tried")
        given = any(getattr(self, key) for key in SPACE_KEYS if key not in ("target", "goal"))
        if isinstance(self.input, Path) and not self.is_sheet and (given or self.goal == "max"):
            raise InputError("a .wcnf file is minimised in its own space; leave those keys out")
        if self.targets and (self.target or self.goal):
            raise InputError("give targets, or target and goal, but not both")
        refuse_foreign_keys(
            self, "a sheet" if self.is_sheet else _SEARCHED, {"evaluations": (_SEARCHED,)}
        )
        return self

    @property
    def is_sheet(self) -> bool:
        """Whether the input is past runs, and not something to evaluate."""
        return isinstance(self.input, Path) and suffix(self.input) != ".wcnf"
