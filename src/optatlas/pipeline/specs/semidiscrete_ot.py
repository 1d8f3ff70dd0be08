"""The semi-discrete transport study: its settings, methods and jobs."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, PositiveInt, ValidationInfo, model_validator

from optatlas.core.errors import InputError, listing, suggest
from optatlas.core.settings import Settings
from optatlas.pipeline.problems import check_methods, chosen
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import LIGHT, Apply, Benchmark, Case, Cost, Method, Study
from optatlas.pipeline.values import UserFile, UserFunction, user_file, user_function
from optatlas.transport.settings import LAWS, Instance, SourceOptions

_IN = "optatlas.transport."
METHODS = {
    "tuned_sgd": Method(_IN + "tuned_sgd:tuned_sgd", "Averaged SGD, tuned default"),
    "projected_sgd": Method(_IN + "projected_sgd:projected_sgd", "Averaged SGD, as published"),
    "preconditioned_sgd": Method(
        _IN + "preconditioned_sgd:preconditioned_sgd", "Averaged SGD, preconditioned"
    ),
    "newton": Method(_IN + "newton:newton", "Exact Newton"),
    "pot_tuned": Method(_IN + "pot_peers:pot_tuned", "POT, tuned"),
    "pot_default": Method(_IN + "pot_peers:pot_default", "POT, defaults"),
    "emd": Method(_IN + "pot_peers:emd", "Exact transport of a subsample"),
}
_OPTIONS = {
    "box": {"bounds"},
    "ball": {"center", "scale"},
    "gaussian": {"center", "scale"},
    "student": {"center", "scale", "freedom"},
    "mixture": {"centers", "shares", "scale"},
    "file": {"bounds", "mass", "coordinates", "weight"},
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


class Contest(Instance):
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

    problems: dict[str, Contest | None]
    """The problems that solvers race on, by name; null drops one."""
    files: tuple[UserFile, ...] = ()
    """Tables of 2-D sites to add as problems, with a uniform source on their box."""
    budgets: PositiveInt = 4
    """How many budgets make a curve."""
    rate_problems: dict[str, Instance | None]
    """The problems that rates are measured on, by name; null drops one."""
    rates: Rates = Rates()


class TransportCase(Case):
    """The cells of the user's sites."""

    coordinates: tuple[str, ...] | None = None
    """The sites' columns; null takes x, y, z or longitude and latitude, else all numeric ones."""
    weight: str | None = None
    """The column of weights, or none; null takes one called weight, capacity, population or so."""
    source: Annotated[Path | str, PlainValidator(_source)] = "box"
    """box, ball, gaussian, student, mixture, an image, a file of samples, or file.py:function."""
    source_options: SourceOptions = SourceOptions()
    power: float = Field(default=2.0, gt=1)
    """The p of the cost |x - y|^p."""
    cost: UserFunction | None = None
    """Your own cost instead, as file.py:function of (points, sites)."""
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
        return self


class TransportApply(Settings):
    """Sending new points to a case's sites."""

    coordinates: tuple[str, ...] | None = None
    """The points' columns, in the order of the sites'; null finds them by name."""
    cost: UserFunction | None = None
    """The case's own cost, if it had one: a saved map runs no code."""


def plan_benchmark(run: Run, settings: TransportBenchmark) -> None:
    """Every solver on every problem, the rates, then claims and figures."""
    problems: dict[str, dict[str, Any]] = {
        name: {"instance": given.part(Instance)}
        for name, given in settings.problems.items()
        if given
    }
    problems |= {file.name: {"file": file} for file in settings.files}
    if not problems:
        raise InputError("problems: there is none left; keep one, or add a file to files")
    for name, given in problems.items():
        contest = settings.problems.get(name) or Contest()
        check_methods(run, contest.skip, "skip")
        answer = run.add("generate", problem=name, **given)
        effort: dict[str, Any] = {"samples": contest.samples, "budgets": settings.budgets}
        planar = (contest.source, contest.dimension, contest.power) == ("box", 2, 2)
        for method in chosen(run, contest.only):
            if method not in contest.skip and (planar or method != "newton"):
                for seeds in run.seed_blocks:
                    labels: dict[str, Any] = {"problem": name, "method": method, "seeds": seeds}
                    run.add("race", **labels, needs=[answer], **given, **effort)
    plug_in = settings.rates.plug_in_runs
    for name, instance in settings.rate_problems.items():
        if instance:
            rates = settings.rates.replace(plug_in_runs=plug_in)
            run.add("rates", problem=name, instance=instance, rates=rates)
            plug_in = 0
    run.gather("claims")
    run.gather("plot")


def plan_case(run: Run, case: TransportCase) -> None:
    """The candidate solvers on the user's sites, then the best of them."""
    keys = ("coordinates", "weight", "source_options", "power", "cost")
    given: dict[str, Any] = {key: getattr(case, key) for key in keys} | {"file": case.input}
    kind = "law" if case.source in LAWS else "sampler" if isinstance(case.source, str) else "data"
    given[kind] = case.source
    read = run.add("read", problem=run.name, **given)
    effort: dict[str, Any] = {"samples": case.samples, "tolerance": case.tolerance}
    for method in run.methods:
        labels: dict[str, Any] = {"problem": run.name, "method": method, "seeds": [case.seed]}
        run.add("solve", **labels, needs=[read], **given, **effort)
    run.gather("deliver", seed=case.seed, **given)
    run.gather("plot")


_SOLVER = Cost(minutes=(5, 15, 240), gpu=True)
STUDY = Study(
    name="semidiscrete_ot",
    title="Sharing a mass among sites (semi-discrete OT)",
    purpose="Splits a continuous mass among weighted sites at the least cost.",
    paper="Genans, Godichon-Baggioni, Vialard and Wintenberger, Stochastic Optimization in "
    "Semi-Discrete Optimal Transport: Convergence Analysis and Minimax Rate, NeurIPS 2025, "
    "arXiv 2510.25287.",
    brings="a table of sites and weights",
    gets="potentials.csv, map.json",
    suffixes=(".csv", ".tsv", ".txt", ".npy", ".npz"),
    methods=METHODS,
    case_methods=("tuned_sgd", "preconditioned_sgd", "newton"),
    benchmark=TransportBenchmark,
    case=TransportCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    costs={
        "generate": Cost(minutes=(5, 15, 240)),
        "race": _SOLVER,
        "rates": Cost(minutes=(5, 15, 240)),
        "read": Cost(),
        "solve": _SOLVER,
        "deliver": Cost(gpu=True),
        "claims": LIGHT,
        "plot": LIGHT,
    },
    apply=Apply(_IN + "maps:apply_map", TransportApply),
)
