"""The keys of the pwgf study."""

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
from optatlas.pipeline.values import FileOrFunction, UserFile, user_file
from optatlas.transport.flows.settings import START_LAWS, FlowSettings, Instance


def _start(value: object, info: ValidationInfo) -> str | Path:
    text = str(value)
    if text in START_LAWS:
        return text
    if text.isalpha():
        raise InputError(f"there is no law '{text}'; {suggest(text, START_LAWS)}")
    return user_file(text, info)


class Problem(Instance):
    """A functional on which the methods race."""

    starts: tuple[Literal["saddle", "random"], ...] = Field(
        default=("saddle", "random"), min_length=1
    )
    """Where they start."""
    only: tuple[str, ...] | None = None
    """The built-in methods to run on it; null is all."""


class Probes(Settings):
    """Experiments on the noise and on the rate, from matrix decomposition's saddle."""

    runs: PositiveInt = 10
    """Paired runs at each number of particles."""
    particles: tuple[PositiveInt, ...] = Field(default=(50, 400, 1600), min_length=1)
    """The numbers of particles at which escape is timed."""
    tolerances: tuple[PositiveFloat, ...] = Field(default=(3e-2, 1e-2, 3e-3, 1e-3), min_length=2)
    """The values of eps against which steps are counted."""
    rate_runs: PositiveInt = 5
    """Runs at each of them."""


class FlowBenchmark(Benchmark):
    """Flows and their rivals from saddles and from random starts."""

    problems: dict[str, Problem | None]
    """The functionals, by name; null drops one."""
    files: tuple[UserFile, ...] = ()
    """Files of points to add as MMD fits, by 50 particles."""
    flow: FlowSettings = FlowSettings()
    """On the two network benchmarks, length and unit are 1 unless they are set."""
    probes: Probes = Probes()


class FlowCase(FlowSettings, TableCase):
    """The particles that minimise the user's functional."""

    input: FileOrFunction  # type: ignore[assignment]
    """file.py:function of an [N, d] tensor; or points to fit by MMD; or a table, with target."""
    start: Annotated[Path | str, PlainValidator(_start)] = "normal"
    """A file of particles, one a row; or normal, uniform or zeros."""
    particles: PositiveInt = 100
    """How many a named start draws."""
    dimension: PositiveInt | None = None
    """Their coordinates, for a function with a named start."""
    data: tuple[UserFile, ...] = ()
    """Array files that the function gets as further arguments."""
    columns: tuple[str, ...] | None = None
    """A table's coordinates or features; null finds them."""
    key: str | None = None
    """Which array, in a file of several."""
    start_columns: tuple[str, ...] | None = None
    """The coordinates in a table of starting particles; null finds them."""
    weight: str | None = None
    """MMD: the column of weights, or none; null takes one called weight, population or so."""
    bandwidth: PositiveFloat | None = None
    """MMD: of the Gaussian kernel; null is half the median distance between points."""
    target: str | None = None
    """A column to predict: the particles are then the neurons of a two-layer network."""

    @model_validator(mode="after")
    def _keys_apply(self) -> Self:
        if not isinstance(self.input, Path):
            idle, kind = ["columns", "key", "weight", "bandwidth", "target"], "a function"
            if not isinstance(self.start, Path) and not self.dimension:
                raise InputError("a function needs start, a file of particles, or their dimension")
        elif self.target:
            idle, kind = ["data", "dimension", "key", "weight", "bandwidth"], "a regression"
        else:
            idle, kind = ["data", "dimension"], "a file of points"
        if given := [key for key in idle if getattr(self, key)]:
            raise InputError(f"{listing(given)} does not apply to {kind}")
        if self.start_columns and not isinstance(self.start, Path):
            raise InputError("start_columns does not apply to a named start")
        return self
