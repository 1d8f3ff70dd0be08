"""Settings that the first-order solvers share."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings

Loss = Literal["logistic", "squared", "hinge", "squared_hinge", "huber", "absolute"]


class Constraint(Settings):
    """A named set."""

    kind: Literal["ball", "box", "simplex", "l1", "nuclear", "spectral", "birkhoff"]
    """Its name."""
    radius: float = Field(default=1.0, gt=0)
    """The bound on the norm, or a simplex's sum."""
    low: float | None = None
    """A box's lower bound; by default -radius."""
    high: float | None = None
    """A box's upper bound; by default radius."""

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, given: Any) -> Any:
        return {"kind": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _bounds_are_in_order(self) -> Self:
        if self.kind != "box" and (self.low, self.high) != (None, None):
            raise InputError(f"low and high bound a box; a {self.kind} set takes radius")
        if self.bounds[0] >= self.bounds[1]:
            raise InputError(f"the box {self.bounds} is empty; set both low and high")
        return self

    @property
    def bounds(self) -> tuple[float, float]:
        """A box's two ends."""
        low = -self.radius if self.low is None else self.low
        return low, self.radius if self.high is None else self.high


class Fit(Settings):
    """Which linear model to fit to a file."""

    loss: Literal["auto", Loss] = "auto"
    """logistic, squared, hinge, squared_hinge, huber or absolute; auto is logistic for
    classes and otherwise squared."""
    l2: float | None = Field(default=None, ge=0)
    """The penalty is l2 |w|² / 2, beside the mean loss; null is 1 / rows, or 0 for a function."""
    intercept: bool = True
    """Whether to fit an intercept, which no penalty or constraint touches."""
    scale: bool = False
    """Whether l2 and the constraint act on the weights of columns scaled to unit spread."""
    delta: float = Field(default=1.0, gt=0)
    """The residual at which Huber's loss turns linear."""
    target: str | None = None
    """A table's column of labels, by name or from 1; null is one named label, target, y, class,
    outcome or response, or else the last."""
    ignore: tuple[str, ...] = ()
    """A table's columns to leave out."""
    features: tuple[str, ...] | None = None
    """A table's columns to use; null is all but ids. A column of text is one-hot coded."""
