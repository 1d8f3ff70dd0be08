"""The keys of the reg_sgd study."""

import re
from typing import Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings
from optatlas.firstorder.inverse.settings import ScanKeys, Tuning
from optatlas.pipeline.study import Benchmark, TableCase
from optatlas.pipeline.values import UserFile
from optatlas.studies.shared.keys import refuse_foreign_keys

MAX_ROWS = 10_000


class Instance(Settings):
    """A generated problem."""

    kind: Literal["ct", "ode"] = "ct"
    """A scan of the Shepp-Logan phantom, or the source of a differential equation."""
    size: int = Field(default=32, ge=8)
    """A scan's side in pixels."""
    angles: int = Field(default=12, ge=2)
    """Its projections."""
    blocks: PositiveInt | None = None
    """The blocks of rows; null is one for each angle, or 4 for the equation."""
    steps: int = Field(default=20_000, ge=10)
    """The steps of a stochastic method."""
    iterations: PositiveInt = 600
    """The most iterations of LSQR, SART and total variation."""
    start: Literal["zero", "random"] = "random"
    """Zeros, or a random vector as long as the solution."""
    gradient_noise: NonNegativeFloat = 0
    """The deviation of the noise added to each entry of a gradient."""
    data_noise: float = Field(default=0, ge=0, lt=1)
    """The norm of the noise in the data, as a share of the data's. A noisy scan's data is the
    phantom's exact line integrals, and not the matrix's product."""
    only: tuple[str, ...] = ()
    """The built-in methods to run on it; empty is all that are chosen."""


class InverseBenchmark(Benchmark):
    """The distance to the solution of least norm, and the rates at which it falls."""

    problems: dict[str, Instance | None]
    """The problems, by name; null drops one."""
    files: tuple[UserFile, ...] = ()
    """Matrices to add, each with a planted solution and a random start."""
    horizon: int = Field(default=100_000, ge=100)
    """The steps of the exact recursion, and of the sampled runs beside it."""
    grid: int = Field(default=9, ge=3)
    """The values of p and of q that the recursion is run for."""


class InverseCase(ScanKeys, Tuning, TableCase):
    """The best solution of the user's system or scan."""

    input: UserFile
    """A matrix (Matrix Market, NPZ, NPY, MAT, CSV), or a scan (those, TIFF, a folder of TIFFs, Data
    Exchange, NeXus)."""
    data: UserFile | None = None
    """A matrix's right-hand side, unless the input's archive holds it."""
    noise: float | Literal["unknown"] | None = None
    """The norm of the noise in the data as a share of the data's, such as 0.05; unknown stops by
    held-out rows; null is unknown for a sinogram, and 0 for a matrix."""
    steps: PositiveInt | None = None
    """The most steps or iterations of each method; null is from 2,000 to 200,000, by the size."""
    seconds: PositiveFloat | None = None
    """The most CPU time of one run; null is 60, or more for a large scan."""
    start: UserFile | None = None
    """An array for the stochastic methods to start from; null is zeros."""
    blocks: PositiveInt | None = None
    """A matrix's blocks of rows; null is 16."""
    angles: UserFile | None = None
    """Sinogram: a file of its angles, in degrees or radians."""
    rows: Literal["all"] | tuple[NonNegativeInt, ...] = ()
    """Sinogram: the slices to stack into volume.tif, as all, a range such as 10-20, or a list."""

    @field_validator("rows", mode="before")
    @classmethod
    def _is_some_rows(cls, given: object) -> object:
        if given == "all" or isinstance(given, list | tuple):
            return given
        if not (ends := re.fullmatch(r"(\d{1,9})(?: *[-–] *(\d{1,9}))?", str(given).strip())):
            raise InputError(f"should be all, a range such as 10-20, or a list (got {given!r})")
        if not 0 < len(rows := range(int(ends[1]), int(ends[2] or ends[1]) + 1)) <= MAX_ROWS:
            raise InputError(f"should be a rising range of at most {MAX_ROWS:,} rows (got {given})")
        return tuple(rows)

    @field_validator("noise", mode="before")
    @classmethod
    def _is_a_share(cls, given: object) -> object:
        if given in (None, "unknown"):
            return given
        text = str(given).strip()
        try:
            share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            share = -1
        if not 0 <= share < 1:
            raise InputError(
                f"should be a share of the data's norm, such as 0.05, or unknown (got {given!r})"
            )
        return share

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.data:
            owners = dict.fromkeys(
                [*ScanKeys.model_fields, "angles", "rows", "weight"], ("a sinogram",)
            )
            refuse_foreign_keys(self, "a matrix", owners)
        return self
