"""The heat_kernels study: its settings, methods and jobs. gp_ucb shares its case."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings
from optatlas.formats.text import suffix
from optatlas.pipeline.problems import chosen
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import LIGHT, Benchmark, Case, Cost, Method, Study
from optatlas.pipeline.values import FileOrFunction, UserFile

METHODS = {
    "heat": Method("optatlas.bayesopt.methods:heat", "Heat kernel"),
    "bodi": Method("optatlas.bayesopt.methods:bodi", "BODi"),
    "hill_climbing": Method("optatlas.bayesopt.baselines:hill_climbing", "Hill climbing"),
    "genetic": Method("optatlas.bayesopt.baselines:genetic", "Genetic algorithm"),
    "random": Method("optatlas.bayesopt.baselines:random_search", "Random search"),
    "heat_paper": Method("optatlas.bayesopt.methods:heat_paper", "Heat kernel, paper's radius"),
    "hamming_matern": Method("optatlas.bayesopt.methods:hamming_matern", "Hamming Matern 5/2"),
    "hamming_rational": Method("optatlas.bayesopt.methods:hamming_rational", "Hamming rational"),
    "additive": Method("optatlas.bayesopt.methods:additive", "Additive heat kernel"),
    "invariant": Method("optatlas.bayesopt.methods:invariant", "Invariant heat kernel"),
}
SEARCH = Cost(mem_mb=(1000, 2000, 2000), minutes=(5, 30, 120))


class Search(Settings):
    """One problem that is searched by ask and tell."""

    task: Literal[
        "maxsat", "pest", "labs", "contamination", "ackley", "reaction", "branin", "hartmann6"
    ] = "pest"
    """The built-in problem."""
    evaluations: int = Field(default=200, ge=2)
    """Runs in all."""
    initial: PositiveInt = 20
    """Random runs that every method starts from."""
    batch: PositiveInt = 1
    """Runs to ask for at a time."""
    relocate: bool = False
    """Whether to search again with each factor's levels shuffled."""
    only: tuple[str, ...] = ()
    """The built-in methods to run on this problem; empty is all that are chosen."""
    peers: dict[Literal["optuna_gp", "optuna_tpe"], PositiveInt] = {}  # noqa: RUF012
    """Optuna's samplers to add when with_peers is set, each on so many of the seeds."""


class SearchBenchmark(Benchmark):
    """A benchmark with problems that are searched by ask and tell."""

    with_peers: bool = False
    """Whether to run each problem's peers, which needs the peers extra."""


class HeatBenchmark(SearchBenchmark):
    """Searches of combinatorial problems."""

    problems: dict[str, Search | None]
    """The problems, by name; null drops one."""
    files: tuple[UserFile, ...] = ()
    """WCNF files, or full tables of results whose last column is maximised, to add as problems."""
    generations: int = Field(default=10, ge=0)
    """Generations of the genetic search for each suggestion."""


class Experiments(Case):
    """The next experiments to run."""

    input: FileOrFunction  # type: ignore[assignment]
    """A sheet of past runs, which may be empty; or file.py:function, or a .wcnf file, to search."""
    target: str | None = None
    """The column of results; by default the space file's, or the only column left over."""
    goal: Literal["max", "min"] | None = None
    """By default the space file's; failing that, max for a sheet and min for a function."""
    batch: int | None = Field(default=None, ge=1, le=1000)
    """Rows to suggest at a time; by default 5 for a sheet and 1 for a function."""
    space: UserFile | None = None
    """A YAML or JSON file of factors and forbidden combinations."""
    candidates: UserFile | None = None
    """A table of the only rows that may be suggested."""
    factors: tuple[str, ...] = ()
    """The factors' columns, where no space file lists them; by default all but ids and notes."""
    initial: PositiveInt | None = None
    """Runs in the starting design; by default twice the factors, from 5 to 20."""
    evaluations: int = Field(default=200, ge=1, le=5000)
    """For a function or a .wcnf file: the runs that each method may make."""

    @model_validator(mode="after")
    def _has_a_space(self) -> Self:
        if not isinstance(self.input, Path) and not (self.space or self.candidates):
            raise InputError("a function needs space or candidates, to say what may be tried")
        given = self.space or self.candidates or self.factors or self.goal == "max"
        if isinstance(self.input, Path) and not self.is_sheet and given:
            raise InputError("a .wcnf file is minimised in its own space; leave those keys out")
        return self

    @property
    def is_sheet(self) -> bool:
        """Whether the input is past runs, and not something to evaluate."""
        return isinstance(self.input, Path) and suffix(self.input) != ".wcnf"


def plan_search(
    run: Run, settings: SearchBenchmark, problem: str, search: Search, **more: Any
) -> None:
    """Each method's search of one problem, and the peers'."""
    own = search.replace(only=(), peers={})
    for method in chosen(run, search.only):
        for seeds in run.seed_blocks:
            run.add("search", problem=problem, method=method, seeds=seeds, search=own, **more)
    for peer, count in search.peers.items() if settings.with_peers else ():
        seeds = settings.seeds[:count]
        run.add("search", problem=problem, method=peer, seeds=seeds, search=own, peer=peer, **more)


def plan_benchmark(run: Run, settings: HeatBenchmark) -> None:
    """The identities and the searches, then claims and figures."""
    run.add("identities")
    for problem, search in settings.problems.items():
        if search:
            plan_search(run, settings, problem, search, generations=settings.generations)
    for file in settings.files:
        search = Search(evaluations=50, initial=10, peers={"optuna_tpe": 30, "optuna_gp": 3})
        search = Search(relocate=True) if suffix(file) == ".wcnf" else search
        plan_search(run, settings, file.name, search, generations=settings.generations, file=file)
    if len(run.jobs) == 1:
        raise InputError("settings.heat_kernels: no chosen method runs on any problem")
    run.gather("claims")
    run.gather("plot")


def plan_experiments(run: Run, case: Experiments, methods: list[str]) -> None:
    """Each method's suggestions, then the best of them."""
    own = {key: value for key, value in vars(case).items() if "method" not in key}
    for method in methods:
        run.add("suggest", problem=run.name, method=method, seeds=[case.seed], case=own)
    run.gather("deliver")
    run.gather("plot_case")


def plan_case(run: Run, case: Experiments) -> None:
    """A sheet can only tell models apart; an objective is searched by hill climbing too."""
    rival = "hill_climbing" if case.is_sheet else "hamming_matern"
    plan_experiments(run, case, [m for m in run.methods if case.method or m != rival])


CASE_COSTS = {"suggest": SEARCH, "deliver": LIGHT, "plot_case": LIGHT}
SUFFIXES = (".csv", ".tsv", ".txt", ".wcnf")

STUDY = Study(
    name="heat_kernels",
    title="Next experiments among discrete choices (heat kernels)",
    purpose="Picks the next experiments from a sheet of past runs, when factors are choices.",
    paper="Doumont, Picheny, Borovitskiy and Moss, Omnipresent Yet Overlooked: Heat Kernels in "
    "Combinatorial Bayesian Optimization, NeurIPS 2025, arXiv 2510.26633.",
    brings="a CSV of past runs, a function or a WCNF file",
    gets="next.csv",
    suffixes=SUFFIXES,
    methods=METHODS,
    case_methods=("heat", "hamming_matern", "hill_climbing"),
    benchmark=HeatBenchmark,
    case=Experiments,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    costs={"identities": LIGHT, "search": SEARCH, "claims": LIGHT, "plot": LIGHT, **CASE_COSTS},
)
