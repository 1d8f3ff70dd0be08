"""The generalized_smoothness study: its settings, methods and jobs."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings
from optatlas.pipeline.problems import chosen
from optatlas.pipeline.runs import Run
from optatlas.pipeline.specs.shared.cases import case_keys, refuse_foreign_keys
from optatlas.pipeline.study import LIGHT, Benchmark, Case, Cost, Method, Study
from optatlas.pipeline.values import FileOrFunction, UserFile, UserFunction

_IN = "optatlas.firstorder.decrease"
METHODS = {
    "quasi_newton": Method(f"{_IN}.escapes:quasi_newton", "Quasi-Newton with escapes"),
    "perturbed_gd": Method(f"{_IN}.escapes:perturbed_gd", "Perturbed GD"),
    "level_gd": Method(f"{_IN}.descent:level_gd", "Level GD"),
    "restarted_sgd": Method(f"{_IN}.escapes:restarted_sgd", "Restarted SGD"),
    "spectral": Method(f"{_IN}.newton:spectral", "Eigensolver, then L-BFGS"),
    "trust_krylov": Method(f"{_IN}.newton:trust_krylov", "trust-krylov"),
    "trust_exact": Method(f"{_IN}.newton:trust_exact", "trust-exact"),
    "gd": Method(f"{_IN}.descent:gd", "GD, step 1/L1"),
    "adaptive_gd": Method(f"{_IN}.descent:adaptive_gd", "Adaptive GD"),
    "fixed_gd": Method(f"{_IN}.descent:fixed_gd", "GD, step 1/rho1(F0)"),
    "adam": Method(f"{_IN}.baselines:adam", "Adam, tuned"),
    "lbfgs": Method(f"{_IN}.newton:lbfgs", "L-BFGS"),
    "tuned_gd": Method(f"{_IN}.baselines:tuned_gd", "GD, best fixed step"),
    "perturbed_theory": Method(
        f"{_IN}.escapes:perturbed_theory", "Perturbed GD, theory's constants"
    ),
    "clipped_gd": Method(f"{_IN}.baselines:clipped_gd", "Clipped GD, tuned"),
    "backtracking": Method(f"{_IN}.descent:backtracking", "Backtracking GD"),
    "sgd": Method(f"{_IN}.descent:sgd", "SGD"),
    "certify": Method(f"{_IN}.descent:stay", "The start itself"),
}


class Instance(Settings):
    """A generated problem."""

    kind: Literal["population", "sampled", "pca"] = "population"
    """Phase retrieval, as a population or sampled, or PCA."""
    size: int = Field(default=100, ge=2)
    """The dimension."""
    rows: PositiveFloat = 6
    """A sampled problem's measurements for each dimension."""
    rank: PositiveInt = 1
    """The components of a PCA."""
    start: Literal["saddle", "orthogonal", "random"] = "saddle"
    """An exact stationary point that is no minimum, a point orthogonal to the answer, or any."""
    norm: PositiveFloat = 1
    """The length of a start that is not a saddle."""
    noise: float = Field(default=0, ge=0)
    """The norm of the noise in a stochastic gradient."""
    eps: PositiveFloat = 1e-3
    """The tolerance of the gradient's norm."""
    calls: PositiveInt = 100_000
    """The budget of oracle calls."""
    repeats: PositiveInt = 1
    """The runs for each seed."""
    only: tuple[str, ...] = ()
    """The built-in methods to run on it; empty is all that are chosen."""

    @model_validator(mode="after")
    def _has_a_saddle(self) -> Self:
        if self.rank >= self.size:
            raise InputError("rank must be below size")
        return self


class DecreaseBenchmark(Benchmark):
    """Oracle calls to a certified point, and the promises kept on the way."""

    problems: dict[str, Instance | None]
    """The problems, by name; null drops one."""
    trials: PositiveInt = 200
    """The planted saddles that the certificate is tried on."""
    starts: PositiveInt = 100
    """The starts at each scale, for the step at which gradient descent diverges."""
    network: PositiveInt | None = None
    """The hidden units of a tanh network to train from a saddle and certify; null skips it."""


class DecreaseCase(Case):
    """A certified point of the user's function or data."""

    input: FileOrFunction  # type: ignore[assignment]
    """A torch function as file.py:name; or a matrix, a table or LIBSVM text."""
    start: UserFile | None = None
    """An array to start from, or to examine with method=certify; null is zeros."""
    eps: PositiveFloat | None = None
    """The tolerance of the gradient's norm; null is 1e-6, for a file in its own units."""
    gamma: PositiveFloat | None = None
    """The tolerance of negative curvature; null is 0.001, for a file in its own units."""
    calls: PositiveInt = 20_000
    """The most gradients and Hessian products for each method."""
    seconds: PositiveFloat = 60
    """The most CPU time for each method, its last certificate aside."""
    max_products: PositiveInt = 2000
    """The most Lanczos steps of a certificate."""
    shape: tuple[PositiveInt, ...] | None = None
    """Function: the shape of its argument, if there is no start."""
    minibatch: UserFunction | None = None
    """Function: its loss on a minibatch that it draws itself, for sgd and restarted_sgd."""
    rho1: UserFunction | None = None
    """Function: a rising function from the loss, less lower_bound, to a bound on the Hessian."""
    rho2: UserFunction | None = None
    """Function: the same for the third derivative."""
    lower_bound: float = 0
    """Function: a bound on the loss, for the rhos."""
    data: UserFile | None = None
    """Phase retrieval: the intensities (A w)², unless the input's archive holds them."""
    magnitudes: bool = False
    """Phase retrieval: whether the data are |A w| instead."""
    rank: PositiveInt = 1
    """PCA: the components to find."""
    rows: bool | None = None
    """PCA: whether the file has an example in each row; null is yes, unless it is symmetric."""
    centre: bool = True
    """PCA: whether to take the columns' means off."""
    ignore: tuple[str, ...] = ()
    """PCA: a table's columns to leave out."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        kind = "function"
        if isinstance(self.input, Path):
            kind = "phase retrieval" if self.data or self.magnitudes else "PCA"
        elif not (self.start or self.shape):
            raise InputError("a function needs start (an array file) or shape")
        refuse_foreign_keys(self, kind, _KEYS)
        return self


_KEYS = {
    **dict.fromkeys(("shape", "minibatch", "rho1", "rho2", "lower_bound"), ("function",)),
    **dict.fromkeys(("data", "magnitudes"), ("phase retrieval",)),
    **dict.fromkeys(("rank", "rows", "centre", "ignore"), ("PCA",)),
}


def plan_benchmark(run: Run, settings: DecreaseBenchmark) -> None:
    """A method's problems share a job, as most take less time than starting Python."""
    given = {name: problem for name, problem in settings.problems.items() if problem}
    for method in run.methods:
        own = {n: p.replace(only=()) for n, p in given.items() if method in chosen(run, p.only)}
        for seeds in run.seed_blocks if own else ():
            run.add("solve", method=method, seeds=seeds, problems=own)
    if not run.jobs:
        raise InputError("settings.generalized_smoothness: no chosen method runs on any problem")
    run.add("probe", trials=settings.trials, starts=settings.starts)
    if settings.network:
        run.add("network", width=settings.network)
    run.gather("claims")
    run.gather("plot")


def plan_case(run: Run, case: DecreaseCase) -> None:
    """Ours, the paper's and the strongest baseline for this input, then the best of them."""
    unsuited = "trust_krylov" if isinstance(case.input, Path) else "spectral"
    for method in run.methods:
        if method != unsuited or method in (case.method, *case.extra_methods):
            run.add("fit", problem=run.name, method=method, seeds=[case.seed], case=case_keys(case))
    run.gather("deliver")
    run.gather("plot_case")


STUDY = Study(
    name="generalized_smoothness",
    title="Minimum or saddle? (generalised smoothness)",
    purpose="Escapes saddles, and certifies where a non-convex fit has ended.",
    paper="Cao, Chen, Sridharan and Tang, Efficiently Escaping Saddle Points under Generalized "
    "Smoothness via Self-Bounding Regularity, NeurIPS 2025, arXiv 2503.04712.",
    brings="a torch function and a point, or a matrix for PCA or phase retrieval",
    gets="solution.npy and certificate.json",
    suffixes=(".txt", ".csv", ".tsv", ".npy", ".npz", ".mat", ".mtx", ".libsvm", ".bz2"),
    methods=METHODS,
    case_methods=("quasi_newton", "perturbed_gd", "spectral", "trust_krylov"),
    benchmark=DecreaseBenchmark,
    case=DecreaseCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    costs={
        "solve": Cost(),
        "probe": Cost(),
        "network": Cost(gpu=True),
        "fit": Cost(mem_mb=(1000, 4000, 4000), gpu=True),
        "claims": LIGHT,
        "deliver": LIGHT,
        "plot": LIGHT,
        "plot_case": LIGHT,
    },
)
