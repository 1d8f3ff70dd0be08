"""The methods, jobs and costs of the extent study."""

from typing import Any

from optatlas.core.errors import InputError
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import LIGHT, Apply, Cost, Method, Study
from optatlas.studies.extent.keys import (
    ExtentApply,
    ExtentBenchmark,
    ExtentCase,
    Reading,
)

_IN = "optatlas.extent."
METHODS = {
    "network": Method(_IN + "network:best_points", "SumFormer on extreme points"),
    "greedy": Method(_IN + "kernels:greedy", "Greedy on extreme points"),
    "nearest": Method(_IN + "kernels:nearest", "Nearest-point"),
    "grid": Method(_IN + "kernels:grid", "Grid"),
    "relaxed": Method(_IN + "network:mean_points", "SumFormer, whitened"),
    "arg_max": Method(_IN + "network:best_points", "SumFormer, whitened, arg max"),
    "published": Method(_IN + "network:unnormalised", "SumFormer, as published"),
    "construction": Method(_IN + "kernels:construction", "Construction without training"),
    "random": Method(_IN + "kernels:random_subset", "Random subset"),
    "matched": Method(_IN + "outlines:matched", "Matching, with no network"),
}
TUNED = {"network": True, "relaxed": False, "arg_max": False, "published": False}
"""The methods that need a network, and which."""


def plan_benchmark(run: Run, settings: ExtentBenchmark) -> None:
    """Networks, every method on every problem, the shape models, then claims and figures."""
    problems = {name: problem for name, problem in settings.problems.items() if problem}
    if not problems:
        raise InputError("problems: there is none left; keep one")
    for name, problem in problems.items():
        for method in run.methods:
            for seeds in run.seed_blocks:
                trained = None
                if method in TUNED:
                    spec = problem.spec(tuned=TUNED[method])
                    label = f"{name}, {'tuned' if spec.tuned else 'published'}"
                    trained = run.add("train", problem=label, seeds=seeds, spec=spec)
                given: dict[str, Any] = {"problem": name, "method": method, "seeds": seeds}
                given |= {"dimension": problem.dimension, "size": problem.size}
                given |= {"tests": settings.tests, "files": settings.files}
                given["trained_points"] = problem.published.points
                run.add("evaluate", links=[trained], **given)
    if settings.shapes.kinds:
        for seeds in run.seed_blocks:
            run.add("shapes", seeds=seeds, shapes=settings.shapes)
    if settings.transfer_steps:
        spec = next(iter(problems.values())).spec(tuned=False)
        spec = spec.replace(steps=settings.transfer_steps)
        run.add("transfer", seeds=settings.seeds[:1], spec=spec, tests=settings.tests)
    run.gather("claims")
    run.gather("plot")


def plan_case(run: Run, case: ExtentCase) -> None:
    """Read once, find each candidate's kernel, then solve the shapes from the best."""
    reading: dict[str, Any] = {key: getattr(case, key) for key in Reading.model_fields}
    directions = reading.pop("directions")
    run.add("read", problem=run.name, file=case.input, **reading)
    for method in run.methods:
        if method == "network" and not (case.train or case.method):
            continue
        given: dict[str, Any] = {"problem": run.name, "method": method, "seeds": [case.seed]}
        if method in TUNED:
            given |= {"network": case.network, "tuned": TUNED[method]}
        run.add("solve", size=case.kernel_size, **given)
    run.gather("deliver", seed=case.seed, directions=directions)
    run.gather("plot")


_NETWORK = Cost(minutes=(5, 30, 600), gpu=True)
STUDY = Study(
    name="extent",
    title="Size and shape of point clouds (neural kernels)",
    purpose="Finds a few points that keep every width of a cloud, and its least enclosing shapes.",
    paper="Chen, Ciolli, Sidiropoulos and Wang, Effective Neural Approximations for Geometric "
    "Optimization Problems, NeurIPS 2025.",
    brings="a point cloud: PLY, OFF, OBJ, STL, XYZ, CSV or NPY",
    gets="extent.json, kernel.csv",
    suffixes=(
        ".ply",
        ".off",
        ".obj",
        ".stl",
        ".glb",
        ".xyz",
        ".pts",
        ".csv",
        ".tsv",
        ".txt",
        ".npy",
        ".npz",
    ),
    methods=METHODS,
    case_methods=("network", "greedy", "matched"),
    benchmark=ExtentBenchmark,
    case=ExtentCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    problem_keys=("tests",),
    costs={
        "train": _NETWORK,
        "evaluate": _NETWORK,
        "shapes": _NETWORK,
        "transfer": _NETWORK,
        "read": Cost(),
        "solve": _NETWORK,
        "deliver": Cost(),
        "claims": LIGHT,
        "plot": LIGHT,
    },
    apply=Apply(_IN + "measures:apply_case", ExtentApply, by_row=False),
)
