"""The gp_ucb study: its settings, methods and jobs."""

from typing import Self

from pydantic import Field, model_validator

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings
from optatlas.pipeline.problems import chosen
from optatlas.pipeline.runs import Run
from optatlas.pipeline.specs.shared.experiments import (
    CASE_COSTS,
    SEARCH,
    SUFFIXES,
    Experiments,
    Search,
    SearchBenchmark,
    plan_experiments,
    plan_search,
)
from optatlas.pipeline.study import LIGHT, Cost, Method, Study

METHODS = {
    "gp_ucb": Method("optatlas.bayesopt.rules:gp_ucb", "GP-UCB, theory's beta"),
    "ucb_4": Method("optatlas.bayesopt.rules:ucb_4", "GP-UCB, beta 4"),
    "ei": Method("optatlas.bayesopt.rules:expected_improvement", "Expected improvement"),
    "mvr": Method("optatlas.bayesopt.rules:max_variance", "Maximum variance"),
    "thompson": Method("optatlas.bayesopt.rules:thompson", "Thompson sampling"),
    "ucb_1": Method("optatlas.bayesopt.rules:ucb_1", "GP-UCB, beta 1"),
    "ucb_9": Method("optatlas.bayesopt.rules:ucb_9", "GP-UCB, beta 9"),
    "random": Method("optatlas.bayesopt.rules:uniform", "Random"),
}
MAX_GRID_POINTS = 16384


class Paths(Settings):
    """Sample paths of a known Gaussian process on a grid of the unit cube."""

    nu: float | None = Field(default=2.5, gt=0, le=50)
    """The Matern kernel's smoothness; null is the squared exponential."""
    length: float = Field(default=0.1, gt=0)
    """The kernel's length scale."""
    dimension: int = Field(default=1, ge=1, le=14)
    """The number of inputs."""
    side: int = Field(default=256, ge=2)
    """Grid points along each input."""
    noise_variance: float = Field(default=1.0, ge=1e-8)
    """Of each reading."""
    steps: int = Field(default=4096, ge=16)
    """The horizon T."""
    refine: bool = False
    """Whether to repeat GP-UCB on the same paths with about four times as many grid points."""
    only: tuple[str, ...] = ()
    """The built-in methods to run on these paths; empty is all that are chosen."""

    @property
    def finest_side(self) -> int:
        """The side of the grid that paths are drawn on, which contains the played one."""
        return (self.side - 1) * (4 if self.dimension == 1 else 2) + 1 if self.refine else self.side

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.finest_side**self.dimension > MAX_GRID_POINTS:
            raise InputError(f"the grid has over {MAX_GRID_POINTS:,} points, the limit; lower side")
        return self


class UcbBenchmark(SearchBenchmark):
    """Regret on sample paths, and searches of test functions. Each seed is one path."""

    problems: dict[str, Paths | None]
    """The kinds of path, by name; null drops one."""
    searches: dict[str, Search | None] = {}  # noqa: RUF012
    """Test functions to search with a fitted model, by name."""


class UcbCase(Experiments):
    """The next settings to try."""

    evaluations: int = Field(default=60, ge=1, le=5000)
    """For a function or a .wcnf file: the runs that each method may make."""


def plan_benchmark(run: Run, settings: UcbBenchmark) -> None:
    """Every rule on the same paths and noise, and on the test functions."""
    for problem, given in settings.problems.items():
        if not given or not (methods := chosen(run, given.only)):
            continue
        paths = given.replace(only=())
        drawn = run.add("generate", problem=problem, seeds=settings.seeds, paths=paths)
        for method in methods:
            for seeds in run.seed_blocks:
                run.add(
                    "play", problem=problem, method=method, seeds=seeds, needs=[drawn], paths=paths
                )
    if not run.jobs:
        raise InputError("settings.gp_ucb: no chosen method runs on any of the problems")
    for problem, search in settings.searches.items():
        if search:
            plan_search(run, settings, problem, search)
    run.gather("claims")
    run.gather("plot")


def plan_case(run: Run, case: UcbCase) -> None:
    """The rules share one model, so a sheet cannot tell them apart: it gets the first."""
    plan_experiments(run, case, run.methods[:1] if case.is_sheet else run.methods)


STUDY = Study(
    name="gp_ucb",
    title="Next experiments, continuous (GP-UCB)",
    purpose="Picks the next settings to try from noisy past runs, and measures GP-UCB's regret.",
    paper="Iwazaki, Improved Regret Bounds for Gaussian Process Upper Confidence Bound in "
    "Bayesian Optimization, NeurIPS 2025, arXiv 2506.01393.",
    brings="a CSV of past runs, or a function",
    gets="next.csv",
    suffixes=SUFFIXES,
    methods=METHODS,
    case_methods=("ucb_4", "ei"),
    benchmark=UcbBenchmark,
    case=UcbCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    costs={
        "generate": Cost(),
        "play": Cost(minutes=(5, 30, 60)),
        "search": SEARCH,
        "claims": LIGHT,
        "plot": LIGHT,
        **CASE_COSTS,
    },
)
