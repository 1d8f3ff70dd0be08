"""Settings of the emulators study. This module loads no torch."""

from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings

Boundary = Literal["periodic", "wall", "open"]
Equation = Literal[
    "advection", "advection_2d", "burgers", "burgers_2d", "kuramoto_sivashinsky", "kolmogorov"
]


class Domain(Settings):
    """What a state is: an array [channel, x(, y, z)] with the constants after the channels."""

    grid: tuple[PositiveInt, ...] = Field(min_length=1, max_length=3)
    """Points along each axis."""
    boundary: tuple[Boundary, ...]
    """The boundary of each axis, which chooses its padding."""
    channels: tuple[str, ...] = Field(default=("u",), min_length=1)
    """The fields that evolve."""
    constants: tuple[str, ...] = ()
    """Further inputs, which are never predicted."""
    dt: PositiveFloat | None = None
    """The time between frames, where it is known."""
    spacing: tuple[PositiveFloat, ...] | None = None
    """The distance between points along each axis, where it is known."""

    @classmethod
    def periodic(cls, grid: tuple[int, ...], **others: Any) -> Self:
        """A domain that is periodic along every axis."""
        return cls(grid=grid, boundary=tuple("periodic" for _ in grid), **others)


class Size(Settings):
    """How large a network is. A null takes the paper's value for that architecture."""

    width: PositiveInt | None = None
    """Hidden channels; for the stencil, its taps along each axis."""
    depth: PositiveInt | None = None
    """Hidden layers, blocks or levels."""
    modes: PositiveInt | None = None
    """The FNO's Fourier modes along each axis."""
    degree: int | None = Field(default=None, ge=1, le=7)
    """The most fields that a term of the equation multiplies; null takes 3."""


class Training(Settings):
    """Adam on the mean squared error, with a linear warm-up and a cosine decay."""

    updates: PositiveInt = 1000
    """Gradient updates."""
    batch: PositiveInt = 16
    """Windows of frames in each update."""
    rate: PositiveFloat = 5e-3
    """The peak learning rate."""
    warmup: float = Field(default=0.1, ge=0, lt=1)
    """The share of updates over which the rate rises."""
    unroll: PositiveInt = 1
    """Steps for which the network is fed its own output, with gradients through all."""
    unrolled_share: float = Field(default=1.0, gt=0, le=1)
    """The last share of the updates that is unrolled; those before it take one step."""
    standardise: bool = False
    """Scale each channel to zero mean and unit variance."""
    increment: bool = False
    """Predict the change of the state, not the next state."""
    clip: PositiveFloat | None = None
    """The largest gradient norm."""
    checks: int = Field(default=0, ge=0)
    """Validation rollouts that choose the best checkpoint; 0 keeps the last."""
    invariants: bool = False
    """Hold the wall values and conserve the means that the data keeps."""


class Problem(Settings):
    """A built-in equation with a coarse solver, a slightly better one and a reference."""

    equation: Equation
    """advection, advection_2d, burgers, burgers_2d, kuramoto_sivashinsky or kolmogorov."""
    points: int | None = Field(default=None, ge=16)
    """Grid points along each axis; null takes the equation's own."""
    scheme: Literal["implicit", "explicit"] = "implicit"
    """Advection's coarse upwind scheme."""
    picard: PositiveInt = 1
    """Picard iterations of the coarse Burgers solver."""
    train: PositiveInt = 300
    """Training trajectories."""
    horizon: PositiveInt = 1
    """Steps in each training trajectory."""
    teacher: Literal["coarse", "reference"] = "coarse"
    """The solver that makes the training data."""
    test: PositiveInt = 20
    """Test states, and as many validation states."""
    steps: PositiveInt = 10
    """Steps of each test rollout."""
    seed: int = Field(default=0, ge=0)
    """The seed of the states."""


class Reading(Settings):
    """How to read a file of trajectories."""

    key: str | tuple[str, ...] | None = None
    """The array to read, where the file has several; or one for each field, as in [u, v]."""
    axes: str | None = None
    """A plain array's axes in order: S sample, T time, C channel, X Y Z space, as in STX."""
    parameters: tuple[str, ...] = ()
    """Arrays with a value for each trajectory, such as [nu], or attributes of an HDF5 file. The
    model takes them as inputs."""
    time: str | None = None
    """The array of the frames' times; null takes the vector that matches them."""
    dt: PositiveFloat | None = None
    """The time between the file's frames; null takes it from the file, if it says."""
    dx: tuple[PositiveFloat, ...] = ()
    """The distance between its points, for all axes or for each; empty takes it from the file."""
    boundary: tuple[Boundary, ...] = ()
    """periodic, wall or open, for all axes or for each; empty takes it from the file or data."""
    time_stride: PositiveInt = 1
    """Use every n-th frame."""
    space_stride: PositiveInt = 1
    """Use every n-th point along each axis."""

    @property
    def arrays(self) -> tuple[str, ...]:
        """The arrays that ``key`` names."""
        named = (self.key,) if isinstance(self.key, str) else self.key or ()
        return tuple(name.lstrip("/") for name in named)

    @model_validator(mode="after")
    def _check_axes(self) -> Self:
        if self.axes is not None:
            letters = self.axes.upper()
            space = "".join(sorted(set(letters) - set("STC")))
            once = letters.replace("S", "")
            if len(set(once)) < len(once) or space not in ("X", "XY", "XYZ"):
                raise InputError(
                    f"axes '{self.axes}' should name each axis once, with T time, C channel, "
                    "X, XY or XYZ space and any number of S for samples, as in STX or STXYC"
                )
        names = (*self.arrays, *self.parameters)
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"key and parameters name '{twice[0]}' twice; name each array once")
        return self
