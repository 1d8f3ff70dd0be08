"""The perturbed Wasserstein gradient flow study: its settings, methods and jobs."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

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
from optatlas.pipeline.problems import chosen
from optatlas.pipeline.runs import Labels, Run
from optatlas.pipeline.study import LIGHT, Benchmark, Case, Cost, Method, Study
from optatlas.pipeline.values import FileOrFunction, UserFile, user_file
from optatlas.transport.flows.settings import START_LAWS, FlowSettings, Instance

_IN = "optatlas.transport.flows."
METHODS = {
    "pwgf": Method(_IN + "perturbed:pwgf", "PWGF, with eigenvector steps"),
    "pwgf_paper": Method(_IN + "perturbed:pwgf_paper", "PWGF, as published"),
    "isotropic": Method(_IN + "perturbed:isotropic", "Isotropic noise"),
    "plain": Method(_IN + "perturbed:plain", "Plain flow"),
    "lbfgs": Method(_IN + "baselines:lbfgs", "L-BFGS"),
    "langevin": Method(_IN + "baselines:langevin", "Langevin noise"),
    "eigenvector": Method(_IN + "perturbed:eigenvector", "Eigenvector steps alone"),
    "adam": Method(_IN + "baselines:adam", "Adam"),
}


def _start(value: object, info: ValidationInfo) -> str | Path:
    text = str(value)
    if text in START_LAWS:
        return text
    if text.isalpha():
        raise InputError(f"there is no law '{text}'; {suggest(text, START_LAWS)}")
    return user_file(text, info)


class Contest(Instance):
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

    problems: dict[str, Contest | None]
    """The functionals, by name; null drops one."""
    files: tuple[UserFile, ...] = ()
    """Files of points to add as MMD fits, by 50 particles."""
    flow: FlowSettings = FlowSettings()
    """On the two network benchmarks, length and unit are 1 unless they are set."""
    probes: Probes = Probes()


class FlowCase(FlowSettings, Case):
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
    weight: str | None = None
    """MMD: the column of weights, or none; null takes one called weight, population or so."""
    bandwidth: PositiveFloat | None = None
    """MMD: of the Gaussian kernel; null is half the median distance between points."""
    target: str | None = None
    """A column to predict: the particles are then the neurons of a two-layer network."""

    @model_validator(mode="after")
    def _keys_apply(self) -> Self:
        if not isinstance(self.input, Path):
            idle, kind = ["columns", "weight", "bandwidth", "target"], "a function"
            if not isinstance(self.start, Path) and not self.dimension:
                raise InputError("a function needs start, a file of particles, or their dimension")
        elif self.target:
            idle, kind = ["data", "dimension", "weight", "bandwidth"], "a regression"
        else:
            idle, kind = ["data", "dimension"], "a file of points"
        if given := [key for key in idle if getattr(self, key)]:
            raise InputError(f"{listing(given)} does not apply to {kind}")
        return self


def plan_benchmark(run: Run, settings: FlowBenchmark) -> None:
    """Every method on every functional, the probes, then claims and figures."""
    problems: dict[str, tuple[Contest, dict[str, Any]]] = {}
    for name, contest in settings.problems.items():
        if contest:
            problems[name] = contest, {"instance": contest.part(Instance)}
    problems |= {file.name: (Contest(), {"file": file}) for file in settings.files}
    for name, (contest, given) in problems.items():
        for method in chosen(run, contest.only):
            for seeds in run.seed_blocks:
                labels = Labels(problem=name, method=method, seeds=seeds)
                run.add("race", **labels, **given, starts=contest.starts, flow=settings.flow)
    if not run.jobs:
        raise InputError("problems: none is left for these methods; keep one, or add a file")
    run.add("probe", probes=settings.probes)
    run.gather("claims")
    run.gather("plot")


def plan_case(run: Run, case: FlowCase) -> None:
    """The candidates on the user's functional, each certified, then the best of them."""
    keys = set(FlowCase.model_fields) - {*FlowSettings.model_fields, *Case.model_fields, "start"}
    given: dict[str, Any] = {key: getattr(case, key) for key in sorted(keys)}
    given["file" if isinstance(case.input, Path) else "function"] = case.input
    given["start" if isinstance(case.start, Path) else "law"] = case.start
    flow = case.part(FlowSettings)
    for method in run.methods if case.steps else run.methods[:1]:
        run.add("solve", problem=run.name, method=method, seeds=[case.seed], flow=flow, **given)
    run.gather("deliver")
    run.gather("plot")


_FLOW = Cost(minutes=(5, 30, 240), gpu=True)
STUDY = Study(
    name="pwgf",
    title="Particle flows that leave saddles (PWGF)",
    purpose="Minimises a function of particles, and certifies whether they ended on a saddle.",
    paper="Yamamoto, Kim and Suzuki, Hessian-guided Perturbed Wasserstein Gradient Flows for "
    "Escaping Saddle Points, NeurIPS 2025, arXiv 2509.16974.",
    brings="a torch function of particles, or points to fit",
    gets="particles.npy, certificate.json",
    suffixes=(".csv", ".tsv", ".txt", ".npy", ".npz"),
    methods=METHODS,
    case_methods=("pwgf", "lbfgs"),
    benchmark=FlowBenchmark,
    case=FlowCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    costs={
        "race": _FLOW,
        "probe": Cost(minutes=(5, 30, 240)),
        "solve": _FLOW,
        "deliver": LIGHT,
        "claims": LIGHT,
        "plot": LIGHT,
    },
)
