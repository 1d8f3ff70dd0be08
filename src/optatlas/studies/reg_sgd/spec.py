"""The methods, jobs and costs of the reg_sgd study."""

from optatlas.pipeline.problems import plan_solves
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import LIGHT, Cost, Method, Study
from optatlas.studies.reg_sgd.keys import InverseBenchmark, InverseCase
from optatlas.studies.shared.keys import case_keys

_OURS, _RIVALS = "optatlas.firstorder.inverse.methods", "optatlas.firstorder.inverse.baselines"
METHODS = {
    "reg_sgd": Method(f"{_OURS}:reg_sgd", "reg-SGD"),
    "sgd": Method(f"{_OURS}:sgd", "SGD"),
    "lsqr": Method(f"{_RIVALS}:lsqr", "LSQR"),
    "back_projection": Method(f"{_RIVALS}:back_projection", "Filtered back-projection"),
    "theory": Method(f"{_OURS}:theory", "reg-SGD, p=1/7, q=4/7"),
    "fast_decay": Method(f"{_OURS}:fast_decay", "reg-SGD, p=q=2/3"),
    "constant": Method(f"{_OURS}:constant", "SGD, constant penalty"),
    "averaged": Method(f"{_OURS}:averaged_sgd", "Averaged SGD"),
    "kaczmarz": Method(f"{_OURS}:kaczmarz", "Randomised Kaczmarz"),
    "sart": Method(f"{_RIVALS}:sart", "SART"),
}


def plan_benchmark(run: Run, settings: InverseBenchmark) -> None:
    """The solves and the probe, then claims and figures."""
    plan_solves(run, settings.problems, settings.files)
    run.add("probe", horizon=settings.horizon, grid=settings.grid)
    run.gather("claims")
    run.gather("plot")


def plan_case(run: Run, case: InverseCase) -> None:
    """The candidates on the user's problem, then the best of them."""
    for method in run.methods:
        if method != "back_projection" or not case.data or case.method:
            run.add("fit", problem=run.name, method=method, seeds=[case.seed], case=case_keys(case))
    run.gather("deliver")
    run.gather("plot_case")


STUDY = Study(
    name="reg_sgd",
    title="Linear systems and CT slices (reg-SGD)",
    purpose="Finds the solution of least norm of a linear system, and reconstructs CT slices.",
    paper="Kassing, Weissmann and Döring, Controlling the Flow: Stability and Convergence for "
    "Stochastic Gradient Descent with Decaying Regularization, NeurIPS 2025, arXiv 2505.11434.",
    brings="a matrix and its data, or a sinogram",
    gets="solution.npy, and for a scan solution.tif",
    suffixes=(".mtx", ".npy", ".npz", ".mat", ".csv", ".txt", ".h5", ".hdf5", ".tif", ".tiff"),
    methods=METHODS,
    case_methods=("reg_sgd", "lsqr", "back_projection"),
    benchmark=InverseBenchmark,
    case=InverseCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    costs={
        "generate": Cost(),
        "solve": Cost(minutes=(5, 15, 600)),
        "probe": Cost(),
        "fit": Cost(mem_mb=(1000, 4000, 4000)),
        "claims": LIGHT,
        "deliver": LIGHT,
        "plot": LIGHT,
        "plot_case": LIGHT,
    },
)
