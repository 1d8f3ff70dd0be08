"""The keys of the semidiscrete_ot study."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    PlainValidator,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    model_validator,
)

from optatlas.core.errors import InputError, listing, suggest
from optatlas.core.settings import Settings
from optatlas.pipeline.study import Benchmark, TableCase
from optatlas.pipeline.values import UserFile, UserFunction, user_file, user_function
from optatlas.transport.settings import COSTS, LAWS, Instance, SourceOptions

_OPTIONS = {
    "box": {"bounds"},
    "ball": {"center", "scale"},
    "gaussian": {"center", "scale"},
    "student": {"center", "scale", "freedom"},
    "mixture": {"centers", "shares", "scale"},
    "file": {"bounds", "mass", "coordinates", "weight", "key"},
}


def _source(value: object, info: ValidationInfo) -> str | Path:
    text = "box" if value is None or value == "uniform" else str(value)
    if text in LAWS:
        return text
    if ".py:" in text or text.endswith(".py"):
        return user_function(text, info)
    if text.isalpha():
        raise InputError(f"there is no law '{text}'; {suggest(text, LAWS)}")
    return user_file(text, info)


def _cost(value: object, info: ValidationInfo) -> str | None:
    if value is None or value in COSTS:
        return value
    if ".py" not in str(value):
        raise InputError(f"there is no cost '{value}'; {suggest(str(value), COSTS)}")
    return user_function(str(value), info)


class Problem(Instance):
    """A problem on which the solvers race."""

    samples: PositiveInt = 2**20
    """The largest budget of points; smaller ones, each a quarter of the next, trace the curve."""
    only: tuple[str, ...] = ()
    """The built-in methods to run on it; empty is all that are chosen."""
    skip: tuple[str, ...] = ()
    """Methods that are too slow to run on it."""


class Rates(Settings):
    """How convergence rates are measured."""

    runs: int = Field(default=40, ge=2)
    """Independent runs, whose mean error is fitted."""
    exponents: tuple[PositiveInt, ...] = Field(default=(11, 12, 13, 14, 15, 16), min_length=3)
    """Errors are taken after 2^e samples for each e."""
    plug_in_runs: int = Field(default=10, ge=0)
    """Runs of ot.emd on the first problem, at a 16th of those sample counts."""


class TransportBenchmark(Benchmark):
    """Solvers against known answers, and the paper's rates."""

    problems: dict[str, Problem | None]
    """The problems that solvers race on, by name; null drops one."""
    files: tuple[UserFile, ...] = ()
    """Tables of 2-D sites to add as problems, with a uniform source on their box."""
    budgets: PositiveInt = 4
    """How many budgets make a curve."""
    rate_problems: dict[str, Instance | None]
    """The problems that rates are measured on, by name; null drops one."""
    rates: Rates = Rates()


class TransportCase(TableCase):
    """The cells of the user's sites."""

    coordinates: tuple[str, ...] | None = None
    """The sites' columns; null takes x, y and z, easting and northing, or longitude and latitude,
    and else all columns of numbers."""
    weight: str | None = None
    """The column of weights, or none; null takes one called weight, capacity, population or so."""
    id: str | None = None
    """The column of the sites' own ids; null takes one headed like an id, else one of text. The
    outputs carry them as site_id."""
    key: str | None = None
    """Which array, in a file of several."""
    capacity: Literal["shares", "at_most"] | None = None
    """at_most makes the weights ceilings; shares, as null does, fills all sites in proportion."""
    demand: PositiveFloat | None = None
    """For at_most, the source's whole mass in the weights' unit; null adds up a table's rows."""
    source: Annotated[Path | str, PlainValidator(_source)] = "box"
    """box, ball, gaussian, student, mixture, an image, a customers' table, or file.py:function of
    (count, rng). The box is uniform on the sites' bounds."""
    source_options: SourceOptions = SourceOptions()
    power: float = Field(default=2.0, ge=1)
    """The p of the cost |x - y|^p."""
    cost: Annotated[str | None, PlainValidator(_cost)] = None
    """euclidean, as null is; great_circle, in km; or file.py:function of (points, sites), which
    gives an array of points by sites."""
    samples: PositiveInt | None = None
    """Points that SGD may draw; null is 2,048 a site, but from 2^20 to 2^22."""
    tolerance: float | None = Field(default=None, gt=0, lt=1)
    """A mass error (total variation) at which SGD stops sooner."""

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        kind = "file" if isinstance(self.source, Path) else self.source
        given = self.source_options.model_dump(exclude_defaults=True)
        if idle := set(given) - _OPTIONS.get(kind, set()):
            raise InputError(
                f"source_options.{listing(sorted(idle))} does not apply to this source"
            )
        if self.demand and self.capacity != "at_most":
            raise InputError("demand applies only with capacity=at_most")
        if self.cost == "great_circle" and self.power not in (1, 2):
            raise InputError("power does not apply to great_circle, which is the plain distance")
        return self


class TransportApply(Settings):
    """Sending new points to a case's sites."""

    coordinates: tuple[str, ...] | None = None
    """The points' columns, in the order of the sites'; null finds them by name."""
    key: str | None = None
    """Which array, in a file of several."""
    cost: UserFunction | None = None
    """The case's own cost, if it had one: a saved map runs no code."""
