"""The methods, jobs and costs of the generalized_smoothness study."""

from pathlib import Path

from optatlas.core.errors import InputError
from optatlas.pipeline.problems import chosen
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import LIGHT, Cost, Method, Study
from optatlas.studies.generalized_smoothness.keys import (
    DecreaseBenchmark,
    DecreaseCase,
)
from optatlas.studies.shared.keys import case_keys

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
    problem_keys=("eps", "gamma", "rank", "rows", "centre", "magnitudes"),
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
