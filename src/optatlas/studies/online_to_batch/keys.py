"""The keys of the online_to_batch study."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings
from optatlas.firstorder.settings import Constraint, Fit, Loss
from optatlas.pipeline.study import Benchmark, TableCase
from optatlas.pipeline.values import FileOrFunction, UserFile
from optatlas.studies.shared.keys import refuse_foreign_keys


class Instance(Settings):
    """A generated problem."""

    loss: Literal["quadratic", Loss] = "logistic"
    """A linear model's loss, or quadratic: 400 curvatures log-spaced from 1/kappa to 1."""
    rows: int = Field(default=270, ge=20)
    """A linear model's examples."""
    features: int = Field(default=13, ge=2)
    """Its features."""
    density: float = Field(default=1.0, gt=0, le=1)
    """Below 1, the features are sparse and binary."""
    l2: float = Field(default=1e-3, ge=0)
    """Its penalty."""
    kappa: float | None = Field(default=None, gt=1)
    """A quadratic's condition number; null is 1e9, with no method told of strong convexity."""
    calls: PositiveInt = 3000
    """The budget of gradients."""
    target: float = Field(default=1e-6, gt=0, lt=1)
    """Gradients are counted until the gap is this share of the gap at the start."""
    only: tuple[str, ...] = ()
    """The built-in methods to run on it; empty is all that are chosen."""


class ConvexBenchmark(Benchmark):
    """Gradients and seconds to a known optimum."""

    problems: dict[str, Instance | None]
    """The problems, by name; null drops one."""
    files: tuple[UserFile, ...] = ()
    """Labelled files to add: logistic with l2 = 0.001 for two classes, else the absolute loss."""


class ConvexCase(Fit, TableCase):
    """The best weights for the user's data or function."""

    input: FileOrFunction  # type: ignore[assignment]
    """LIBSVM text, a table, or a convex torch function as file.py:name."""
    l2: NonNegativeFloat | Literal["auto"] | None = None  # type: ignore[assignment]
    """The penalty is l2 |w|² / 2, beside the mean loss; null is 1 / rows, or 0 for a function, and
    auto chooses it by cross-validation."""
    folds: int = Field(default=5, ge=0, le=20)
    """The folds of the cross-validation, which scores held-out rows; 0 leaves it out."""
    constraint: Constraint | None = None
    """A set for the weights, such as simplex, {kind: l1, radius: 2} or {kind: box, low: 0}; the
    kinds are ball, box, simplex and l1."""
    start: UserFile | None = None
    """An array to start from; null is zeros."""
    shape: tuple[PositiveInt, ...] | None = None
    """The shape of a function's argument, if there is no start."""
    smoothness: float | None = Field(default=None, gt=0)
    """A function's L, if you know it, which lets the methods that need it run."""
    calls: PositiveInt = 20_000
    """The most gradients for each method."""
    tolerance: float = Field(default=1e-9, ge=0, lt=1)
    """Stop when the gap is certified to be this share of the gap at the start."""

    @property
    def validated(self) -> bool:
        """Whether rows are held out."""
        return isinstance(self.input, Path) and self.folds > 0 and not self.constraint

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not isinstance(self.input, Path) and not (self.start or self.shape):
            raise InputError("a function needs start (an array file) or shape")
        if self.constraint and self.constraint.kind not in ("ball", "box", "simplex", "l1"):
            raise InputError("constraint: the kinds for weights are ball, box, simplex and l1")
        if self.folds in (1, 2):
            raise InputError("folds must be 0, or from 3 to 20")
        if self.l2 == "auto" and not self.validated:
            raise InputError("l2=auto needs a file of rows, folds above 0 and no constraint")
        refuse_foreign_keys(self, "a file" if isinstance(self.input, Path) else "a function", _KEYS)
        return self


_KEYS = {
    **dict.fromkeys(
        ("loss", "scale", "delta", "target", "ignore", "features", "folds"), ("a file",)
    ),
    **dict.fromkeys(("shape", "smoothness"), ("a function",)),
}
