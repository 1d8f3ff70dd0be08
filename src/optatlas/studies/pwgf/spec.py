"""The methods, jobs and costs of the pwgf study."""

from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError
from optatlas.pipeline.problems import chosen
from optatlas.pipeline.runs import Labels, Run
from optatlas.pipeline.study import LIGHT, Cost, Method, Study, TableCase
from optatlas.studies.pwgf.keys import FlowBenchmark, FlowCase, Problem
from optatlas.transport.flows.settings import FlowSettings, Instance

_IN = "optatlas.transport.flows."
METHODS = {
    "pwgf": Method(_IN + "perturbed:pwgf", "PWGF, with eigenvector steps"),
    "pwgf_paper": Method(_IN + "perturbed:pwgf_paper", "PWGF, as published"),
    "isotropic": Method(_IN + "perturbed:isotropic", "Isotropic noise"),
    "plain": Method(_IN + "perturbed:plain", "Plain flow"),
    "lbfgs": Method(_IN + "baselines:lbfgs", "L-BFGS"),
    "langevin": Method(_IN + "baselines:langevin", "Langevin noise"),
    "eigenvector": Method(_IN + "perturbed:eigenvector", "Eigenvector steps alone"),
    "adam": Method(_IN + "baselines:adam", "Adam"),
}


def plan_benchmark(run: Run, settings: FlowBenchmark) -> None:
    """Every method on every functional, the probes, then claims and figures."""
    problems: dict[str, tuple[Problem, dict[str, Any]]] = {}
    for name, problem in settings.problems.items():
        if problem:
            problems[name] = problem, {"instance": problem.part(Instance)}
    problems |= {file.name: (Problem(), {"file": file}) for file in settings.files}
    for name, (problem, given) in problems.items():
        for method in chosen(run, problem.only):
            for seeds in run.seed_blocks:
                labels = Labels(problem=name, method=method, seeds=seeds)
                run.add("race", **labels, **given, starts=problem.starts, flow=settings.flow)
    if not run.jobs:
        raise InputError("problems: none is left for these methods; keep one, or add a file")
    run.add("probe", probes=settings.probes)
    run.gather("claims")
    run.gather("plot")


def plan_case(run: Run, case: FlowCase) -> None:
    """The candidates on the user's functional, each certified, then the best of them."""
    keys = set(FlowCase.model_fields) - {
        *FlowSettings.model_fields,
        *TableCase.model_fields,
        "start",
    }
    given: dict[str, Any] = {key: getattr(case, key) for key in sorted(keys)}
    given["file" if isinstance(case.input, Path) else "function"] = case.input
    given["start" if isinstance(case.start, Path) else "law"] = case.start
    flow = case.part(FlowSettings)
    for method in run.methods if case.steps else run.methods[:1]:
        run.add("solve", problem=run.name, method=method, seeds=[case.seed], flow=flow, **given)
        given["quiet"] = True  # the first job tells how the files were read
    run.gather("deliver")
    run.gather("plot")


_FLOW = Cost(minutes=(5, 30, 240), gpu=True)
STUDY = Study(
    name="pwgf",
    title="Particle flows that leave saddles (PWGF)",
    purpose="Minimises a function of particles, and certifies whether they ended on a saddle.",
    paper="Yamamoto, Kim and Suzuki, Hessian-guided Perturbed Wasserstein Gradient Flows for "
    "Escaping Saddle Points, NeurIPS 2025, arXiv 2509.16974.",
    brings="a torch function of particles, or points to fit",
    gets="particles.npy, certificate.json",
    suffixes=(".csv", ".tsv", ".txt", ".npy", ".npz"),
    methods=METHODS,
    case_methods=("pwgf", "lbfgs"),
    benchmark=FlowBenchmark,
    case=FlowCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    problem_keys=("bandwidth", "dimension"),
    costs={
        "race": _FLOW,
        "probe": Cost(minutes=(5, 30, 240)),
        "solve": _FLOW,
        "deliver": LIGHT,
        "claims": LIGHT,
        "plot": LIGHT,
    },
)
