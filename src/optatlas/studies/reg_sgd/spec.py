"""The methods, jobs and costs of the reg_sgd study."""

import math

from optatlas.core.errors import InputError
from optatlas.pipeline.problems import plan_solves
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import LIGHT, Cost, Method, Study
from optatlas.studies.reg_sgd.keys import InverseBenchmark, InverseCase
from optatlas.studies.shared.keys import case_keys

_OURS, _RIVALS = "optatlas.firstorder.inverse.methods", "optatlas.firstorder.inverse.baselines"
_FOR_SCANS, MOST_SLICE_JOBS = ("back_projection", "total_variation"), 200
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
    "total_variation": Method(
        "optatlas.firstorder.inverse.total_variation:total_variation", "Total variation"
    ),
}


def plan_benchmark(run: Run, settings: InverseBenchmark) -> None:
    """The solves and the probe, then claims and figures."""
    plan_solves(run, settings.problems, settings.files)
    run.add("probe", horizon=settings.horizon, grid=settings.grid)
    run.gather("claims")
    run.gather("plot")


def _rows(run: Run, case: InverseCase) -> list[int]:
    if case.rows != "all":
        return sorted(set(case.rows))
    if case.input in run.upstream:
        raise InputError("rows: another rule makes the scan, so give its rows as a range or a list")
    from optatlas.studies.reg_sgd.reading import chosen_rows  # it loads scipy

    return chosen_rows(case)


def plan_case(run: Run, case: InverseCase) -> None:
    """The candidates on the user's problem, further slices with the best, and the delivery."""
    keys = case_keys(case)
    for method in run.methods:
        if method not in _FOR_SCANS or not case.data or case.method:
            told = bool(run.jobs)  # one job tells of the file
            run.add(
                "fit", problem=run.name, method=method, seeds=[case.seed], case=keys, quiet=told
            )
    rows = _rows(run, case)
    each = math.ceil(len(rows) / MOST_SLICE_JOBS)
    for first in range(0, len(rows), each or 1):
        run.add("slice", problem=f"row {rows[first]}", case=keys, rows=rows[first : first + each])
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
    suffixes=(
        ".mtx",
        ".npy",
        ".npz",
        ".mat",
        ".csv",
        ".txt",
        ".h5",
        ".hdf5",
        ".tif",
        ".tiff",
        ".nxs",
        ".nx",
    ),
    methods=METHODS,
    case_methods=("reg_sgd", "lsqr", *_FOR_SCANS),
    benchmark=InverseBenchmark,
    case=InverseCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    problem_keys=("row", "binning", "span", "axis", "air"),
    costs={
        "generate": Cost(),
        "solve": Cost(minutes=(5, 15, 600)),
        "probe": Cost(),
        "fit": Cost(mem_mb=(1000, 4000, 4000), minutes=(5, 60, 60)),
        "slice": Cost(mem_mb=(1000, 4000, 4000), minutes=(5, 60, 60)),
        "claims": LIGHT,
        "deliver": LIGHT,
        "plot": LIGHT,
        "plot_case": LIGHT,
    },
)
