"""The methods, jobs and costs of the dc_frank_wolfe study."""

from pathlib import Path

from optatlas.core.errors import InputError
from optatlas.formats.streams import plain_name
from optatlas.pipeline.problems import chosen
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import LIGHT, Apply, Cost, Method, Study
from optatlas.studies.dc_frank_wolfe.keys import DcBenchmark, DcCase
from optatlas.studies.shared.keys import Predict, case_keys

_SEARCH = "optatlas.firstorder.assignment.methods"
_OURS, _RIVALS = "optatlas.firstorder.dc.methods", "optatlas.firstorder.dc.baselines"
METHODS = {
    "dcfw_tabu": Method(f"{_SEARCH}:dcfw_tabu", "DC-FW restarts with tabu"),
    "dcfw": Method(f"{_OURS}:dc_frank_wolfe", "DC-FW"),
    "frank_wolfe": Method(f"{_RIVALS}:frank_wolfe", "Frank-Wolfe"),
    "faq_swaps": Method(f"{_SEARCH}:faq_swaps", "FAQ restarts with swaps"),
    "tabu": Method(f"{_SEARCH}:tabu", "Random restarts with tabu"),
    "faq": Method(f"{_SEARCH}:faq", "FAQ, once"),
    "dcfw_saving": Method(f"{_OURS}:gradient_saving", "DC-FW, gradient-saving split"),
    "dcfw_proximal": Method(f"{_OURS}:proximal", "DC-FW, proximal split"),
    "open_loop": Method(f"{_RIVALS}:open_loop", "Frank-Wolfe, step 2/(k+1)"),
    "khamaru": Method(f"{_RIVALS}:khamaru_wainwright", "Khamaru-Wainwright"),
    "projected": Method(f"{_RIVALS}:projected_gradient", "Projected gradient"),
    "memetic": Method("optatlas.firstorder.assignment.population:memetic", "Population with tabu"),
    "frank_wolfe_tabu": Method(f"{_SEARCH}:frank_wolfe_tabu", "Frank-Wolfe restarts with tabu"),
}
CANDIDATES, GENERAL = ("dcfw_tabu", "memetic", "faq_swaps"), ("dcfw", "frank_wolfe", "projected")
TIMED = (*CANDIDATES, "tabu", "frank_wolfe_tabu")
ON_ASSIGNMENTS = (*TIMED, "faq", "dcfw", "frank_wolfe", "dcfw_saving", "dcfw_proximal")
ON_QUADRATICS = ("dcfw_saving", "dcfw_proximal", "frank_wolfe", "projected")
ON_ALIGNMENTS = (*GENERAL, "open_loop", "khamaru")


def _solution_beside(file: Path) -> Path | None:
    stem = plain_name(file).stem
    return next(
        filter(Path.is_file, (file.with_name(stem + end) for end in (".sln", ".SLN"))), None
    )


def plan_benchmark(run: Run, settings: DcBenchmark) -> None:
    """A method's problems share a job, as most take less time than starting Python."""
    instances = {name: given for name, given in settings.assignments.items() if given}
    files = {file.stem: [file, _solution_beside(file)] for file in settings.files}
    problems = {name: given for name, given in settings.problems.items() if given}
    for method in run.methods:
        assigns = method in chosen(run, ON_ASSIGNMENTS)
        own = {
            name: problem
            for name, problem in problems.items()
            if method
            in chosen(run, ON_ALIGNMENTS if problem.kind == "alignment" else ON_QUADRATICS)
        }
        for seeds in run.seed_blocks if own or (assigns and (instances or files)) else ():
            run.add(
                "solve",
                method=method,
                seeds=seeds,
                assignments=instances if assigns else {},
                files=files if assigns else {},
                seconds=None if method in METHODS and method not in TIMED else settings.seconds,
                calls=settings.calls,
                problems=own,
            )
    if not run.jobs:
        raise InputError("settings.dc_frank_wolfe: no chosen method runs on any of the problems")
    run.add("probe")
    run.gather("claims")
    run.gather("plot")


def plan_case(run: Run, case: DcCase) -> None:
    """The candidates that suit the problem, then the best of them."""
    assignment = case.kind == "assignment"
    solution = _solution_beside(Path(case.input)) if assignment and not case.distances else None
    asked = [name for name in (case.method, *case.extra_methods) if name in METHODS]
    for method in chosen(run, (*(CANDIDATES if assignment else GENERAL), *filter(None, asked))):
        step, keys = "assign" if assignment else "fit", case_keys(case)
        run.add(
            step, problem=run.name, method=method, seeds=[case.seed], case=keys, solution=solution
        )
    run.gather("deliver")
    run.gather("plot_case")


STUDY = Study(
    name="dc_frank_wolfe",
    title="Assignments and graph matching (DC Frank-Wolfe)",
    purpose="Solves quadratic assignment, and minimises a difference of convex functions on a set.",
    paper="Maskan, Hou, Sra and Yurtsever, Revisiting Frank-Wolfe for Structured Nonconvex "
    "Optimization, NeurIPS 2025, arXiv 2503.08921.",
    brings="a QAPLIB file, two matrices or graphs, labelled rows, embeddings, or a torch function",
    gets="solution.sln and assignment.csv, or solution.npy",
    suffixes=(
        ".dat",
        ".txt",
        ".csv",
        ".tsv",
        ".npy",
        ".npz",
        ".mat",
        ".mtx",
        ".edges",
        ".vec",
        ".bz2",
    ),
    methods=METHODS,
    case_methods=(*CANDIDATES, *GENERAL),
    benchmark=DcBenchmark,
    case=DcCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    problem_keys=(
        "assignments",
        "problem",
        "goal",
        "fixed",
        "intercept",
        "scale",
        "radius",
        "penalty",
        "g",
        "constraint",
        "lmo",
    ),
    costs={
        "solve": Cost(minutes=(5, 30, 1200)),
        "probe": Cost(),
        "assign": Cost(minutes=(5, 60, 60)),
        "fit": Cost(gpu=True),
        "claims": LIGHT,
        "deliver": LIGHT,
        "plot": LIGHT,
        "plot_case": LIGHT,
    },
    apply=Apply("optatlas.firstorder.weights:apply_model", Predict),
)
