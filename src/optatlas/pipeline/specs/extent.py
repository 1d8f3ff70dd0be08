"""The extent study: its settings, methods and jobs."""

from typing import Any

from pydantic import Field, NonNegativeInt, PositiveInt

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings
from optatlas.extent.settings import MAX_DIMENSION, Architecture, Kind, NetworkSpec, ShapeTraining
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import LIGHT, Apply, Benchmark, Case, Cost, Method, Study
from optatlas.pipeline.values import UserFile

_IN = "optatlas.extent."
METHODS = {
    "network": Method(_IN + "network:best_points", "SumFormer, tuned"),
    "greedy": Method(_IN + "kernels:greedy", "Greedy"),
    "nearest": Method(_IN + "kernels:nearest", "Nearest-point"),
    "grid": Method(_IN + "kernels:grid", "Grid"),
    "relaxed": Method(_IN + "network:mean_points", "SumFormer, whitened"),
    "arg_max": Method(_IN + "network:best_points", "SumFormer, whitened, arg max"),
    "published": Method(_IN + "network:unnormalised", "SumFormer, as published"),
    "construction": Method(_IN + "kernels:construction", "Construction without training"),
    "random": Method(_IN + "kernels:random_subset", "Random subset"),
}
TUNED = {"network": True, "relaxed": False, "arg_max": False, "published": False}
"""The methods that need a network, and which."""


class Tuned(Architecture):
    """The tuned network learns more from denser clouds, in fewer steps."""

    steps: PositiveInt = 400
    """Training steps, each on fresh clouds."""
    points: int = Field(default=256, ge=16)
    """Points in a training cloud."""


class Problem(Settings):
    """A dimension and a kernel size, with the networks to train for them."""

    dimension: int = Field(default=2, ge=2, le=MAX_DIMENSION)
    """The clouds' coordinates."""
    size: int = Field(default=16, ge=2)
    """The number k of kernel points."""
    published: Architecture = Architecture()
    tuned: Tuned = Tuned()

    def spec(self, *, tuned: bool) -> NetworkSpec:
        """One of its two networks."""
        sizes = dict(self.tuned if tuned else self.published)
        return NetworkSpec(**sizes, dimension=self.dimension, size=self.size, tuned=tuned)


class Latent(Architecture):
    """The kernel network in the middle of encode-process-decode, and its pretraining."""

    dimension: int = Field(default=3, ge=2, le=MAX_DIMENSION)
    """The coordinates that the encoder gives it."""
    size: int = Field(default=32, ge=2)
    """The points of its kernel."""


class Tests(Settings):
    """The clouds that kernels are scored on."""

    clouds: int = Field(default=72, ge=2)
    """For each seed and family."""
    points: int = Field(default=2000, ge=16)
    """Points in each."""
    more_points: tuple[PositiveInt, ...] = ()
    """Larger sizes to try as well, on a quarter as many clouds."""


class Shapes(ShapeTraining):
    """Encode-process-decode and its rivals."""

    kinds: tuple[Kind, ...] = ("ball", "ellipsoid", "shell")
    """The shapes to predict."""
    latent: Latent = Latent()


class ExtentBenchmark(Benchmark):
    """Neural and classical kernels by their width error; predicted shapes against exact ones."""

    problems: dict[str, Problem | None]
    """By name; null drops one."""
    tests: Tests = Tests()
    files: tuple[UserFile, ...] = ()
    """Point clouds to score too, on each problem of their dimension."""
    shapes: Shapes = Shapes()
    transfer_steps: NonNegativeInt = 0
    """Steps of a network for each training family, tested on every other; 0 skips that."""


class Reading(Settings):
    """How a file of points is read, and the widths to report."""

    columns: tuple[str, ...] | None = None
    """The coordinates; null takes x, y and z, else the first three."""
    cloud_id: str | None = None
    """A column that tells many clouds in one file apart."""
    key: str | None = None
    """Which array, in a file of several."""
    directions: tuple[tuple[float, ...], ...] | None = None
    """Those to give widths along, such as [[1, 1, 0]]; null is the coordinate axes."""


class ExtentCase(Reading, Case):
    """The kernel and the enclosing shapes of the user's cloud, or folder of clouds."""

    kernel_size: int = Field(default=64, ge=2, le=4096)
    """The most points in the kernel."""
    network: Tuned = Tuned()


class ExtentApply(Reading):
    """A case's network on another file."""

    kernel_size: int | None = Field(default=None, ge=2, le=4096)
    """Set it to get a greedy kernel of that size instead."""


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
                run.add("evaluate", needs=[trained], **given)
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
    read = run.add("read", problem=run.name, file=case.input, **reading)
    for method in run.methods:
        given: dict[str, Any] = {"problem": run.name, "method": method, "seeds": [case.seed]}
        if method in TUNED:
            given |= {"network": case.network, "tuned": TUNED[method]}
        run.add("solve", needs=[read], size=case.kernel_size, **given)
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
        ".csv",
        ".tsv",
        ".txt",
        ".npy",
        ".npz",
    ),
    methods=METHODS,
    case_methods=("network", "greedy"),
    benchmark=ExtentBenchmark,
    case=ExtentCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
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
    apply=Apply(_IN + "measures:apply_case", ExtentApply),
)
