"""The keys of the extent study."""

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from optatlas.core.settings import Settings
from optatlas.extent.settings import MAX_DIMENSION, Architecture, Kind, NetworkSpec, ShapeTraining
from optatlas.pipeline.study import Benchmark, TableCase
from optatlas.pipeline.values import UserFile


class Tuned(Architecture):
    """The tuned network only corrects a kernel that is good already, so it needs few steps."""

    blocks: PositiveInt = 1
    """How many blocks there are."""
    steps: PositiveInt = 300
    """Training steps."""
    points: int = Field(default=256, ge=16)
    """Points in a training cloud, where extremes is false; otherwise there are 600 to 10,000."""
    rate: PositiveFloat = 8e-3
    """The peak of the one-cycle step size."""
    extremes: bool = True
    """Whether it sees only a cloud's extreme points, or else every point."""


class Problem(Settings):
    """A dimension and a kernel size, with the networks to train for them."""

    dimension: int = Field(default=2, ge=2, le=MAX_DIMENSION)
    """The clouds' coordinates."""
    size: int = Field(default=16, ge=2)
    """The number k of kernel points."""
    published: Architecture = Architecture()
    tuned: Tuned = Tuned()

    def spec(self, *, tuned: bool) -> NetworkSpec:
        """One of its two networks."""
        sizes = dict(self.tuned if tuned else self.published)
        return NetworkSpec(**sizes, dimension=self.dimension, size=self.size, tuned=tuned)


class Latent(Architecture):
    """The kernel network in the middle of encode-process-decode, and its pretraining."""

    dimension: int = Field(default=3, ge=2, le=MAX_DIMENSION)
    """The coordinates that the encoder gives it."""
    size: int = Field(default=32, ge=2)
    """The points of its kernel."""


class Tests(Settings):
    """The clouds that kernels are scored on."""

    clouds: int = Field(default=72, ge=2)
    """For each seed and family."""
    points: int = Field(default=2000, ge=16)
    """Points in each."""
    more_points: tuple[PositiveInt, ...] = ()
    """Larger sizes to try as well, on a quarter as many clouds."""


class Shapes(ShapeTraining):
    """Encode-process-decode and its rivals."""

    kinds: tuple[Kind, ...] = ("ball", "ellipsoid", "shell")
    """The shapes to predict."""
    latent: Latent = Latent()


class ExtentBenchmark(Benchmark):
    """Neural and classical kernels by their width error; predicted shapes against exact ones."""

    problems: dict[str, Problem | None]
    """By name; null drops one."""
    tests: Tests = Tests()
    files: tuple[UserFile, ...] = ()
    """Point clouds to score too, on each problem; one of fewer dimensions takes the first ones."""
    shapes: Shapes = Shapes()
    transfer_steps: NonNegativeInt = 0
    """Steps of a network for each training family, tested on every other; 0 skips that."""


class Reading(Settings):
    """How a file of points is read, and the widths to report."""

    columns: tuple[str, ...] | None = None
    """The coordinates; null takes x, y and z, or easting, northing and elevation; else the first
    three that are no ids."""
    cloud_id: str | None = None
    """A column that tells many clouds in one file apart."""
    key: str | None = None
    """Which array, in a file of several."""
    directions: tuple[tuple[float, ...], ...] | None = None
    """Those to give widths along, such as [[1, 1, 0]]; null is the coordinate axes."""


class ExtentCase(Reading, TableCase):
    """The kernel and the enclosing shapes of the user's cloud, or folder of clouds."""

    kernel_size: int = Field(default=64, ge=2, le=4096)
    """The most points in the kernel."""
    train: bool = True
    """Whether to train a network, which takes some seconds and is saved for optatlas apply."""
    network: Tuned = Tuned()


class ExtentApply(Reading):
    """A case's network on another file."""

    kernel_size: int | None = Field(default=None, ge=2, le=4096)
    """Set it to get a greedy kernel of that size instead."""
