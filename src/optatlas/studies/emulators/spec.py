"""The methods, jobs and costs of the emulators study."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from optatlas.core.errors import InputError
from optatlas.emulators.settings import Problem, Reading, Size
from optatlas.pipeline.problems import check_methods
from optatlas.pipeline.runs import Job, Run
from optatlas.pipeline.study import LIGHT, Apply, Cost, Study
from optatlas.studies.emulators.keys import (
    CASE_TRAINING,
    METHODS,
    EmulatorsApply,
    EmulatorsBenchmark,
    EmulatorsCase,
    Experiment,
)

CASE_SIZES = {
    "fno": Size(width=24, depth=3),
    "resnet": Size(width=32, depth=4),
    "stencil": Size(width=5),
}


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
    problem = data.spec.problem
    for method in methods:
        size = sizes.get(method, Size())
        for seeds in run.seed_blocks:
            run.add("train", problem=problem, method=method, seeds=seeds, size=size, **settings)
    run.gather("evaluate", problem=problem)


STUDY = Study(
    name="emulators",
    title="Fast PDE time steppers (emulator superiority)",
    purpose="Learns a fast time stepper, and tells whether it beats the solver that taught it.",
    paper="Koehler and Thuerey, Neural Emulator Superiority: When Machine Learning for PDEs "
    "Surpasses its Training Data, NeurIPS 2025, arXiv 2510.23111.",
    brings="trajectories (NPZ, NPY, MAT, HDF5, PDEBench, The Well)",
    gets="model.safetensors, model.json, equation.txt",
    suffixes=(".npz", ".npy", ".mat", ".h5", ".hdf5", ".hdf"),
    methods=METHODS,
    case_methods=("fno", "resnet", "stencil", "multiplier", "equation", "hybrid"),
    benchmark=EmulatorsBenchmark,
    case=EmulatorsCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    problem_keys=("time", "time_stride", "space_stride", "steps", "skip", "reference"),
    costs={
        "generate": Cost(gpu=True),
        "prepare": Cost(minutes=(5, 60, 60)),
        "train": Cost(mem_mb=(1000, 2000, 4000), minutes=(5, 120, 600), gpu=True),
        "evaluate": LIGHT,
        "claims": LIGHT,
        "deliver": LIGHT,
        "plot": LIGHT,
    },
    apply=Apply("optatlas.emulators.apply:apply_emulator", EmulatorsApply, ".npz"),
)
