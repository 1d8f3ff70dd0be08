"""The methods, jobs and costs of the online_to_batch study."""

from pathlib import Path

from optatlas.firstorder.settings import Fit
from optatlas.pipeline.problems import plan_solves
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import LIGHT, Apply, Cost, Method, Study
from optatlas.studies.online_to_batch.keys import ConvexBenchmark, ConvexCase
from optatlas.studies.shared.keys import Predict, case_keys

_OURS, _RIVALS = "optatlas.firstorder.convex.methods", "optatlas.firstorder.convex.baselines"
_LINEAR = "optatlas.firstorder.convex.fitting"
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
    "newton": Method(f"{_LINEAR}:newton", "Newton"),
    "dual_coordinate": Method(f"{_LINEAR}:dual_coordinate", "Dual coordinate descent"),
    "gd": Method(f"{_RIVALS}:gd", "Gradient descent"),
    "growing": Method(f"{_OURS}:growing", "O2B universal, growing ball"),
    "subgradient": Method(f"{_RIVALS}:subgradient", "Subgradient descent"),
    "tight": Method(f"{_OURS}:tight", "O2B tight"),
    "nag_restart": Method(f"{_RIVALS}:nag_restart", "NAG, restarted"),
}


def plan_benchmark(run: Run, settings: ConvexBenchmark) -> None:
    """The solves and the probe, then claims and figures."""
    plan_solves(run, settings.problems, settings.files)
    run.add("probe")
    run.gather("claims")
    run.gather("plot")


def plan_case(run: Run, case: ConvexCase) -> None:
    """The candidates on the user's problem, then the best of them."""
    is_file, kinked = isinstance(case.input, Path), case.loss in ("hinge", "absolute")
    suits = {
        "restart": not kinked if is_file else case.smoothness,
        "newton": is_file and not case.constraint,
        "dual_coordinate": kinked and not case.constraint and case.l2 != 0,
    }
    keys, chooser = case_keys(case), None
    if case.validated:
        data = {key: keys[key] for key in ("input", "sheet", "folds", "seed", *Fit.model_fields)}
        validation = run.add("validate", problem=run.name, case=data)
        chooser = validation if case.l2 == "auto" else None
    del keys["folds"]
    for method in run.methods:
        if suits.get(method, True) or method in (case.method, *case.extra_methods):
            run.add(
                "fit",
                problem=run.name,
                method=method,
                seeds=[case.seed],
                links=[chooser],
                case=keys,
            )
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
    case_methods=("universal", "restart", "lbfgs_tuned", "newton", "dual_coordinate"),
    benchmark=ConvexBenchmark,
    case=ConvexCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    problem_keys=("loss", "l2", "intercept", "scale", "delta", "constraint", "tolerance"),
    costs={
        "generate": Cost(),
        "solve": Cost(),
        "probe": Cost(),
        "validate": Cost(mem_mb=(1000, 4000, 4000)),
        "fit": Cost(mem_mb=(1000, 4000, 4000), gpu=True),
        "claims": LIGHT,
        "deliver": LIGHT,
        "plot": LIGHT,
        "plot_case": LIGHT,
    },
    apply=Apply("optatlas.firstorder.weights:apply_model", Predict),
)
