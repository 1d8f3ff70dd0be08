"""The methods, jobs and costs of the gp_ucb study."""

from optatlas.core.errors import InputError
from optatlas.pipeline.problems import chosen
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import LIGHT, Cost, Method, Study
from optatlas.studies.gp_ucb.keys import UcbBenchmark, UcbCase
from optatlas.studies.shared.campaigns.spec import (
    CASE_COSTS,
    PROBLEM_KEYS,
    SEARCH,
    SUFFIXES,
    plan_experiments,
    plan_search,
)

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


def plan_benchmark(run: Run, settings: UcbBenchmark) -> None:
    """Every rule on the same paths and noise, and on the test functions."""
    for problem, given in settings.problems.items():
        if not given or not (methods := chosen(run, given.only)):
            continue
        paths = given.replace(only=())
        run.add("generate", problem=problem, seeds=settings.seeds, paths=paths)
        for method in methods:
            for seeds in run.seed_blocks:
                run.add("play", problem=problem, method=method, seeds=seeds, paths=paths)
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
    problem_keys=PROBLEM_KEYS,
    costs={
        "generate": Cost(),
        "play": Cost(minutes=(5, 30, 60)),
        "search": SEARCH,
        "claims": LIGHT,
        "plot": LIGHT,
        **CASE_COSTS,
    },
)
