"""The emulators study: its settings, methods and jobs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from optatlas.core.errors import InputError, suggest
from optatlas.core.settings import Settings
from optatlas.emulators.settings import Problem, Reading, Size, Training
from optatlas.pipeline.problems import check_methods
from optatlas.pipeline.runs import Job, Run
from optatlas.pipeline.study import LIGHT, Apply, Benchmark, Case, Cost, Method, Study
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
    }.items()
}
CASE_SIZES = {
    "fno": Size(width=24, depth=3),
    "resnet": Size(width=32, depth=4),
    "stencil": Size(width=5),
}
CASE_TRAINING = Training(
    batch=32, unroll=4, unrolled_share=0.25, standardise=True, increment=True, clip=1.0, checks=8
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

    methods: tuple[str, ...] = tuple(METHODS)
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
    """An accurate solver's trajectories from some of the input's initial states."""
    reference_key: str | None = None
    """Its array, if not the input's key."""
    reference_axes: str | None = None
    """Its axes, if not the input's."""
    reference_dt: PositiveFloat | None = None
    """The time between its frames, if its file does not say."""
    skip: tuple[NonNegativeInt, ...] = ()
    """Trajectories to leave out, counting from 0."""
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
    """By method: its width, depth and modes, as in sizes.fno.width=32."""


class EmulatorsApply(Settings):
    """Rolling a saved emulator out."""

    steps: PositiveInt | None = None
    """Steps to take from frame 0; null takes as many as the file has."""
    key: str | None = None
    """The array to read, if not the case's."""
    axes: str | None = None
    """Its axes, if not the case's."""
    network: UserFunction | None = None
    """Your file.py:function, if the model is of your own architecture."""


def plan_benchmark(run: Run, settings: EmulatorsBenchmark) -> None:
    """Each experiment and its variations, then claims and figures."""
    experiments = {name: found for name, found in settings.problems.items() if found}
    if not experiments:
        raise InputError("settings.emulators.problems: all are dropped; keep one")
    own = [name for name in run.methods if name not in METHODS]
    for name, experiment in experiments.items():
        check_methods(run, experiment.sizes, "sizes")
        methods = run.methods
        if not settings.methods:
            added = [method for method in settings.extra_methods if method in METHODS]
            methods = list(dict.fromkeys([*experiment.methods, *added, *own]))
        if experiment.equation in ("advection_2d", "burgers_2d", "kolmogorov"):
            methods = [method for method in methods if method != "transformer"]
        _plan_experiment(run, name, experiment, methods, None)
        if (method := experiment.sweep.method) in methods:
            for knob, value, varied in _variations(experiment):
                variation = {"of": name, "knob": knob, "value": value}
                _plan_experiment(run, f"{name}-{knob}-{value}", varied, [method], variation)
    run.gather("claims")
    run.gather("plot")


def _variations(base: Experiment) -> Iterator[tuple[str, int | str, Experiment]]:
    for count in base.sweep.picard:
        yield "picard", count, base.replace(picard=count)
    for steps in base.sweep.horizon:
        yield "horizon", steps, base.replace(horizon=steps)
    for steps in base.sweep.unroll:
        training = base.training.replace(unroll=steps)
        yield "unroll", steps, base.replace(horizon=max(steps, base.horizon), training=training)
    if base.sweep.reference:
        yield "teacher", "reference", base.replace(teacher="reference")


def _plan_experiment(
    run: Run, name: str, experiment: Experiment, methods: Sequence[str], variation: Any
) -> None:
    problem = experiment.part(Problem)
    data = run.add("generate", problem=name, equation=problem, variation=variation)
    _fit(run, data, methods, experiment.sizes, training=experiment.training)


def plan_case(run: Run, case: EmulatorsCase) -> None:
    """The candidates on the user's trajectories, then the best of them."""
    check_methods(run, case.sizes, "sizes")
    reading = case.part(Reading)
    other = Reading(
        key=case.reference_key or case.key,
        axes=case.reference_axes or case.axes,
        dt=case.reference_dt,
    )
    data = run.add(
        "prepare",
        problem=run.name,
        file=case.input,
        reading=reading,
        reference=case.reference,
        reference_reading=other,
        **{key: getattr(case, key) for key in ("skip", "horizon", "steps", "seed")},
    )
    sizes = {
        name: CASE_SIZES.get(name, Size()).replace(
            **case.sizes.get(name, Size()).model_dump(exclude_none=True)
        )
        for name in run.methods
    }
    training = CASE_TRAINING.replace(rate=case.rate, unroll=case.unroll)
    effort = {"updates": case.updates, "batch": case.batch}
    _fit(
        run,
        data,
        run.methods,
        sizes,
        training=training,
        effort=effort,
        file=case.input,
        reading=reading,
    )
    run.gather("deliver")
    run.gather("plot")


def _fit(
    run: Run, data: Job, methods: Sequence[str], sizes: Mapping[str, Size], **settings: Any
) -> None:
    problem = data.ticket.problem
    trained = [
        run.add(
            "train",
            problem=problem,
            method=method,
            seeds=seeds,
            needs=[data],
            size=sizes.get(method, Size()),
            **settings,
        )
        for method in methods
        for seeds in run.seed_blocks
    ]
    run.add("evaluate", problem=problem, needs=[data, *trained])


STUDY = Study(
    name="emulators",
    title="Fast PDE time steppers (emulator superiority)",
    purpose="Learns a fast time stepper, and tells whether it beats the solver that taught it.",
    paper="Koehler and Thuerey, Neural Emulator Superiority: When Machine Learning for PDEs "
    "Surpasses its Training Data, NeurIPS 2025, arXiv 2510.23111.",
    brings="trajectories (NPZ, NPY, MAT, HDF5, PDEBench, The Well)",
    gets="model.safetensors, model.json",
    suffixes=(".npz", ".npy", ".mat", ".h5", ".hdf5", ".hdf"),
    methods=METHODS,
    case_methods=("fno", "resnet", "stencil", "multiplier"),
    benchmark=EmulatorsBenchmark,
    case=EmulatorsCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    costs={
        "generate": Cost(gpu=True),
        "prepare": Cost(minutes=(5, 60, 60)),
        "train": Cost(mem_mb=(1000, 2000, 4000), minutes=(5, 120, 600), gpu=True),
        "evaluate": LIGHT,
        "claims": LIGHT,
        "deliver": LIGHT,
        "plot": LIGHT,
    },
    apply=Apply("optatlas.emulators.apply:apply_emulator", EmulatorsApply),
)
