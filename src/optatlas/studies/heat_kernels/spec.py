"""The methods, jobs and costs of the heat_kernels study."""

from optatlas.core.errors import InputError
from optatlas.formats.text import suffix
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import LIGHT, Method, Study
from optatlas.studies.heat_kernels.keys import HeatBenchmark
from optatlas.studies.shared.campaigns.keys import Experiments, Search
from optatlas.studies.shared.campaigns.spec import (
    CASE_COSTS,
    PROBLEM_KEYS,
    SEARCH,
    SUFFIXES,
    plan_experiments,
    plan_search,
)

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


def plan_case(run: Run, case: Experiments) -> None:
    """A sheet can only tell models apart; an objective is searched by hill climbing too."""
    rival = "hill_climbing" if case.is_sheet else "hamming_matern"
    plan_experiments(run, case, [m for m in run.methods if case.method or m != rival])


STUDY = Study(
    name="heat_kernels",
    title="Next experiments, discrete (heat kernels)",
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
    problem_keys=PROBLEM_KEYS,
    costs={"identities": LIGHT, "search": SEARCH, "claims": LIGHT, "plot": LIGHT, **CASE_COSTS},
)
