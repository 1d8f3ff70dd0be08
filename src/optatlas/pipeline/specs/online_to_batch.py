"""The online_to_batch study: its settings, methods and jobs."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings
from optatlas.firstorder.settings import Constraint, Fit, Loss
from optatlas.pipeline.problems import plan_solves
from optatlas.pipeline.runs import Run
from optatlas.pipeline.specs.shared.cases import Predict, case_keys, refuse_foreign_keys
from optatlas.pipeline.study import LIGHT, Apply, Benchmark, Case, Cost, Method, Study
from optatlas.pipeline.values import FileOrFunction, UserFile

_OURS, _RIVALS = "optatlas.firstorder.convex.methods", "optatlas.firstorder.convex.baselines"
METHODS = {
    "universal": Method(f"{_OURS}:universal", "O2B universal"),
    "convex": Method(f"{_OURS}:convex", "O2B, step 1/(4L)"),
    "restart": Method(f"{_OURS}:restart", "O2B tight, restarted"),
    "unixgrad": Method(f"{_RIVALS}:unixgrad", "UniXGrad"),
    "lbfgs": Method("optatlas.firstorder.convex.lbfgs:lbfgs", "L-BFGS"),
    "jrgs": Method(f"{_RIVALS}:jrgs", "JRGS"),
    "strong": Method(f"{_OURS}:strong", "O2B strongly convex, tight"),
    "strong_paper": Method(f"{_OURS}:strong_paper", "O2B strongly convex, paper"),
    "nag": Method(f"{_RIVALS}:nag", "NAG"),
    "nag_strong": Method(f"{_RIVALS}:nag_strong", "NAG, constant momentum"),
    "lbfgs_tuned": Method("optatlas.firstorder.convex.lbfgs:lbfgs_tuned", "L-BFGS, tuned"),
    "gd": Method(f"{_RIVALS}:gd", "Gradient descent"),
    "growing": Method(f"{_OURS}:growing", "O2B universal, growing ball"),
    "subgradient": Method(f"{_RIVALS}:subgradient", "Subgradient descent"),
    "tight": Method(f"{_OURS}:tight", "O2B tight"),
    "nag_restart": Method(f"{_RIVALS}:nag_restart", "NAG, restarted"),
}


class Instance(Settings):
    """A generated problem."""

    loss: Literal["quadratic", Loss] = "logistic"
    """A linear model's loss, or quadratic: 400 curvatures log-spaced from 1/kappa to 1."""
    rows: int = Field(default=270, ge=20)
    """A linear model's examples."""
    features: int = Field(default=13, ge=2)
    """Its features."""
    density: float = Field(default=1.0, gt=0, le=1)
    """Below 1, the features are sparse and binary."""
    l2: float = Field(default=1e-3, ge=0)
    """Its penalty."""
    kappa: float | None = Field(default=None, gt=1)
    """A quadratic's condition number; null is 1e9, with no method told of strong convexity."""
    calls: PositiveInt = 3000
    """The budget of gradients."""
    target: float = Field(default=1e-6, gt=0, lt=1)
    """Gradients are counted until the gap is this share of the gap at the start."""
    only: tuple[str, ...] = ()
    """The built-in methods to run on it; empty is all that are chosen."""


class ConvexBenchmark(Benchmark):
    """Gradients and seconds to a known optimum."""

    problems: dict[str, Instance | None]
    """The problems, by name; null drops one."""
    files: tuple[UserFile, ...] = ()
    """Labelled files to add: logistic with l2 = 0.001 for two classes, else the absolute loss."""


class ConvexCase(Fit, Case):
    """The best weights for the user's data or function."""

    input: FileOrFunction  # type: ignore[assignment]
    """LIBSVM text, a table, or a convex torch function as file.py:name."""
    constraint: Constraint | None = None
    """A set for the weights, such as simplex, {kind: l1, radius: 2} or {kind: box, low: 0}; the
    kinds are ball, box, simplex and l1."""
    start: UserFile | None = None
    """An array to start from; null is zeros."""
    shape: tuple[PositiveInt, ...] | None = None
    """The shape of a function's argument, if there is no start."""
    smoothness: float | None = Field(default=None, gt=0)
    """A function's L, if you know it, which lets the methods that need it run."""
    calls: PositiveInt = 20_000
    """The most gradients for each method."""
    tolerance: float = Field(default=1e-9, ge=0, lt=1)
    """Stop when the gap is certified to be this share of the gap at the start."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not isinstance(self.input, Path) and not (self.start or self.shape):
            raise InputError("a function needs start (an array file) or shape")
        if self.constraint and self.constraint.kind not in ("ball", "box", "simplex", "l1"):
            raise InputError("constraint: the kinds for weights are ball, box, simplex and l1")
        refuse_foreign_keys(self, "a file" if isinstance(self.input, Path) else "a function", _KEYS)
        return self


_KEYS = {
    **dict.fromkeys(("loss", "scale", "delta", "target", "ignore"), ("a file",)),
    **dict.fromkeys(("shape", "smoothness"), ("a function",)),
}


def plan_benchmark(run: Run, settings: ConvexBenchmark) -> None:
    """The solves and the probe, then claims and figures."""
    plan_solves(run, settings.problems, settings.files)
    run.add("probe")
    run.gather("claims")
    run.gather("plot")


def plan_case(run: Run, case: ConvexCase) -> None:
    """The candidates on the user's problem, then the best of them."""
    smooth = (
        case.loss not in ("hinge", "absolute") if isinstance(case.input, Path) else case.smoothness
    )
    for method in run.methods:
        if method != "restart" or smooth or method in (case.method, *case.extra_methods):
            run.add("fit", problem=run.name, method=method, seeds=[case.seed], case=case_keys(case))
    run.gather("deliver")
    run.gather("plot_case")


STUDY = Study(
    name="online_to_batch",
    title="Convex fits with no step to tune (online-to-batch)",
    purpose="Fits a linear model or minimises a convex function, with a certified gap.",
    paper="Yan, Zhao and Zhou, Optimistic Online-to-Batch Conversions for Accelerated Convergence "
    "and Universality, NeurIPS 2025, arXiv 2511.06597.",
    brings="labelled rows (LIBSVM, CSV), or a convex torch function",
    gets="weights.csv",
    suffixes=(".txt", ".csv", ".tsv", ".svm", ".libsvm", ".bz2"),
    methods=METHODS,
    case_methods=("universal", "restart", "lbfgs_tuned"),
    benchmark=ConvexBenchmark,
    case=ConvexCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    costs={
        "generate": Cost(),
        "solve": Cost(),
        "probe": Cost(),
        "fit": Cost(mem_mb=(1000, 4000, 4000), gpu=True),
        "claims": LIGHT,
        "deliver": LIGHT,
        "plot": LIGHT,
        "plot_case": LIGHT,
    },
    apply=Apply("optatlas.firstorder.weights:apply_model", Predict),
)
