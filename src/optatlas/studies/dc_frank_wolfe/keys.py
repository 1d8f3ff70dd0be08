"""The keys of the dc_frank_wolfe study."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings
from optatlas.firstorder.settings import Constraint
from optatlas.pipeline.study import Benchmark, TableCase
from optatlas.pipeline.values import FileOrFunction, UserFile, UserFunction
from optatlas.studies.shared.keys import refuse_foreign_keys


class Generated(Settings):
    """A generated assignment problem."""

    kind: Literal["grid", "uniform", "tree", "clustered", "asymmetric"]
    """Its flows and distances: grid, uniform, tree, clustered or asymmetric."""
    size: int = Field(ge=4, le=1000)
    """Its items."""


class Continuous(Settings):
    """A generated problem on a convex set."""

    kind: Literal["simplex", "l1", "alignment"]
    """An indefinite quadratic on the simplex or the l1 ball, or an alignment."""
    size: int = Field(default=100, ge=2)
    """The dimension."""
    words: int = Field(default=600, ge=10)
    """An alignment's pairs of vectors."""
    calls: PositiveInt = 20_000
    """The budget of LMO calls, all of which an alignment spends."""


class DcBenchmark(Benchmark):
    """Assignment quality, and oracle calls on convex sets."""

    assignments: dict[str, Generated | None]
    """The assignment problems, by name; null drops one."""
    files: tuple[UserFile, ...] = ()
    """QAPLIB files to add. A .sln file beside one gives its best known value."""
    seconds: PositiveFloat = 1.0
    """The CPU time on each, for the methods that restart."""
    calls: PositiveInt = 5000
    """The LMO calls on each, for those that solve the relaxation once."""
    problems: dict[str, Continuous | None]
    """The problems on convex sets, by name; null drops one."""


class DcCase(TableCase):
    """The best permutation, or the best point of a set."""

    input: FileOrFunction  # type: ignore[assignment]
    """A QAPLIB file, flows, labelled rows, source embeddings, or f as file.py:name."""
    problem: Literal["assignment", "regression", "alignment"] = "assignment"
    """What a file is for: assignment, regression or alignment."""
    seconds: PositiveFloat | None = None
    """The CPU time of each method; null is 5 for an assignment, and otherwise at most 60."""
    calls: PositiveInt = 20_000
    """The most LMO calls of a method that does not restart."""
    tolerance: float = Field(default=1e-6, ge=0, lt=1)
    """On a convex set, stop when the Frank-Wolfe gap is this share of its first value."""
    distances: UserFile | None = None
    """Assignment: the matrix or edge list of the places, when input is that of the items."""
    linear: UserFile | None = None
    """Assignment: the cost of each item in each place; inf or a huge cost is a ban."""
    fixed: dict[str, str] = {}  # noqa: RUF012
    """Assignment: items with given places, by name or from 1."""
    goal: Literal["min", "max"] = "min"
    """Assignment: min for a layout, max to match two graphs."""
    directed: bool = False
    """Assignment: whether an edge that is listed one way holds only that way."""
    best_known: float | None = None
    """Assignment: a cost to compare with; null takes it from a .sln file beside the input."""
    target: str | None = None
    """Regression: a table's column of labels, by name or from 1."""
    ignore: tuple[str, ...] = ()
    """Regression: a table's columns to leave out."""
    features: tuple[str, ...] | None = None
    """Regression: a table's columns to use; null is all but ids. Text is one-hot coded."""
    intercept: bool = True
    """Regression: whether to fit an intercept."""
    scale: bool = False
    """Regression: whether the penalty acts on the weights of columns scaled to unit spread."""
    radius: PositiveFloat | None = None
    """Regression: the bound on the l1 norm; null is twice that of least squares."""
    penalty: float | None = Field(default=None, ge=0)
    """The weight of l1 - l2 (null: 1% of the largest slope at 0), or of an alignment's nuclear
    norm (null: 0.0001)."""
    targets: UserFile | None = None
    """Alignment: the embeddings to map to, with NaN where unobserved."""
    g: UserFunction | None = None
    """Function: the convex part to subtract; null makes input the whole, smooth objective."""
    constraint: Constraint | None = None
    """Function: its set, such as simplex or {kind: nuclear, radius: 5}; the kinds are ball, box,
    simplex, l1, nuclear, spectral and birkhoff."""
    lmo: UserFunction | None = None
    """Function: your own set, as a function from a gradient to the best vertex."""
    start: UserFile | None = None
    """Function: a feasible array to start from; null is the set's centre."""
    shape: tuple[PositiveInt, ...] | None = None
    """Function: the shape of its argument, if there is no start."""
    smoothness: PositiveFloat | None = None
    """Function: L of the whole objective; null estimates it where there is no g."""

    @property
    def kind(self) -> str:
        """``problem``, or ``function``; ``targets`` alone says that it is an alignment."""
        if not isinstance(self.input, Path):
            return "function"
        return "alignment" if self.targets else self.problem

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.kind == "function" and bool(self.constraint) == bool(self.lmo):
            raise InputError("a function needs either constraint or lmo")
        if self.kind == "function" and not (self.start or self.shape):
            raise InputError("a function needs start (an array file) or shape")
        if self.kind == "alignment" and not self.targets:
            raise InputError("an alignment needs targets, the embeddings to map to")
        refuse_foreign_keys(self, self.kind, _KEYS)
        return self


_KEYS = {
    **dict.fromkeys(("distances", "linear", "fixed", "goal", "best_known"), ("assignment",)),
    **dict.fromkeys(
        ("target", "ignore", "features", "intercept", "scale", "radius"), ("regression",)
    ),
    **dict.fromkeys(("g", "constraint", "lmo", "start", "shape", "smoothness"), ("function",)),
    "penalty": ("regression", "alignment"),
}
