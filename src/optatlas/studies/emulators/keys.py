"""The keys of the emulators study."""

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from optatlas.core.errors import InputError, suggest
from optatlas.core.settings import Settings
from optatlas.emulators.settings import Problem, Reading, Size, Training
from optatlas.pipeline.study import Benchmark, Case, Method
from optatlas.pipeline.values import UserFile, UserFunction

METHODS = {
    name: Method(f"optatlas.emulators.networks.{name}:{name}", label)
    for name, label in {
        "convnet": "ConvNet",
        "fno": "FNO",
        "resnet": "ResNet",
        "dilated_resnet": "Dilated ResNet",
        "unet": "UNet",
        "transformer": "Transformer",
        "stencil": "Linear stencil",
        "multiplier": "Fourier multiplier",
        "equation": "Equation",
        "hybrid": "Equation and network",
    }.items()
}
CASE_TRAINING = Training(
    batch=32,
    unroll=4,
    unrolled_share=0.25,
    standardise=True,
    increment=True,
    clip=1.0,
    checks=8,
    invariants=True,
)


def _known(name: str) -> None:
    if name not in METHODS:
        raise InputError(f"there is no method '{name}'; {suggest(name, METHODS)}")


class Sweep(Settings):
    """Variations of an experiment that change one thing each."""

    method: str | None = None
    """The architecture to vary it with; null sweeps nothing."""
    picard: tuple[PositiveInt, ...] = ()
    """Picard iterations of the coarse solver."""
    horizon: tuple[PositiveInt, ...] = ()
    """Steps in each training trajectory."""
    unroll: tuple[PositiveInt, ...] = ()
    """Unrolled steps, on trajectories of that length."""
    reference: bool = False
    """Also train on the reference solver's data."""

    @field_validator("method")
    @classmethod
    def _check_method(cls, name: str | None) -> str | None:
        if name is not None:
            _known(name)
        return name


class Experiment(Problem):
    """A problem, and how it is learnt."""

    methods: tuple[str, ...] = tuple(name for name in METHODS if name not in ("equation", "hybrid"))
    """The methods to train here, unless the benchmark's own methods is set."""
    training: Training = Training()
    sizes: dict[str, Size] = {}  # noqa: RUF012
    """By method: its width, depth and modes."""
    sweep: Sweep = Sweep()

    @field_validator("methods")
    @classmethod
    def _check_methods(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            _known(name)
        return names


class EmulatorsBenchmark(Benchmark):
    """Networks trained on a coarse solver, and scored against a reference."""

    problems: dict[str, Experiment | None]
    """The experiments, by name; null drops one. The claims read advection and burgers."""


class EmulatorsCase(Case, Reading):
    """The best time stepper for the user's trajectories."""

    reference: UserFile | None = None
    """An accurate solver's trajectories from some of the input's initial states, which become the
    test set. A finer grid is restricted to the input's, and frames are matched by time."""
    reference_key: str | tuple[str, ...] | None = None
    """Its array, if not the input's key."""
    reference_axes: str | None = None
    """Its axes, if not the input's."""
    reference_dt: PositiveFloat | None = None
    """The time between its frames, if its file does not say."""
    skip: tuple[NonNegativeInt, ...] = ()
    """Trajectories to leave out, counting from 0. One that holds NaN stops the run."""
    horizon: PositiveInt | None = None
    """The most steps of each trajectory to train on; null takes all."""
    steps: PositiveInt | None = None
    """Steps of the held-out rollouts; null takes up to 100."""
    updates: PositiveInt | None = None
    """Gradient updates; null takes 600 to 3,000, by the amount of data."""
    batch: PositiveInt | None = None
    """Windows in each update; null takes 1 to 32, by the size of the grid."""
    rate: PositiveFloat = CASE_TRAINING.rate
    """The peak learning rate."""
    unroll: PositiveInt = CASE_TRAINING.unroll
    """Steps that the last quarter of the updates is unrolled for."""
    sizes: dict[str, Size] = {}  # noqa: RUF012
    """By method: its width, depth, modes and degree, as in sizes.fno.width=32."""


class EmulatorsApply(Settings):
    """Rolling a saved emulator out."""

    steps: PositiveInt | None = None
    """Steps to take from frame 0; null takes as many as the file has."""
    key: str | tuple[str, ...] | None = None
    """The array or arrays to read, if not the case's."""
    axes: str | None = None
    """Its axes, if not the case's. Bare initial states have no T, as in X or SX."""
    parameters: dict[str, float | tuple[float, ...]] = {}  # noqa: RUF012
    """Values to use in place of the file's, as in parameters.nu=0.02, or a list with one each."""
    space_stride: PositiveInt | None = None
    """Use every n-th point, if not as the case did; 1 runs a spectral model on the whole grid."""
    network: UserFunction | None = None
    """Your file.py:function, if the model is of your own architecture."""
