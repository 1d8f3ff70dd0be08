"""The methods, jobs and costs of the semidiscrete_ot study."""

from typing import Any

from optatlas.core.errors import InputError
from optatlas.pipeline.problems import check_methods, chosen
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import LIGHT, Apply, Cost, Method, Study
from optatlas.studies.semidiscrete_ot.keys import (
    Problem,
    TransportApply,
    TransportBenchmark,
    TransportCase,
)
from optatlas.transport.settings import LAWS, Instance

_IN = "optatlas.transport."
METHODS = {
    "tuned_sgd": Method(_IN + "tuned_sgd:tuned_sgd", "Averaged SGD, tuned default"),
    "projected_sgd": Method(_IN + "projected_sgd:projected_sgd", "Averaged SGD, as published"),
    "preconditioned_sgd": Method(
        _IN + "preconditioned_sgd:preconditioned_sgd", "Averaged SGD, preconditioned"
    ),
    "newton": Method(_IN + "newton:newton", "Exact Newton"),
    "pot_tuned": Method(_IN + "pot_peers:pot_tuned", "POT, tuned"),
    "pot_default": Method(_IN + "pot_peers:pot_default", "POT, defaults"),
    "emd": Method(_IN + "pot_peers:emd", "Exact transport of a subsample"),
    "simplex": Method(_IN + "simplex:simplex", "Network simplex"),
}
EXACT = ("newton", "simplex")


def plan_benchmark(run: Run, settings: TransportBenchmark) -> None:
    """Every solver on every problem, the rates, then claims and figures."""
    problems: dict[str, dict[str, Any]] = {
        name: {"instance": given.part(Instance)}
        for name, given in settings.problems.items()
        if given
    }
    problems |= {file.name: {"file": file} for file in settings.files}
    if not problems:
        raise InputError("problems: there is none left; keep one, or add a file to files")
    for name, given in problems.items():
        problem = settings.problems.get(name) or Problem()
        check_methods(run, problem.skip, "skip")
        run.add("generate", problem=name, **given)
        effort: dict[str, Any] = {"samples": problem.samples, "budgets": settings.budgets}
        shaped = problem.source in ("box", "image") and problem.dimension <= 3
        unsuited = ("simplex",) if shaped and problem.power == 2 else EXACT
        for method in chosen(run, problem.only):
            if method not in (*problem.skip, *unsuited):
                for seeds in run.seed_blocks:
                    labels: dict[str, Any] = {"problem": name, "method": method, "seeds": seeds}
                    run.add("race", **labels, **given, **effort)
    plug_in = settings.rates.plug_in_runs
    for name, instance in settings.rate_problems.items():
        if instance:
            rates = settings.rates.replace(plug_in_runs=plug_in)
            run.add("rates", problem=name, instance=instance, rates=rates)
            plug_in = 0
    run.gather("claims")
    run.gather("plot")


def plan_case(run: Run, case: TransportCase) -> None:
    """The exact solvers on the user's sites, the others unless one succeeded, then the best."""
    keys = ("coordinates", "weight", "key", "source_options", "power", "cost", "capacity", "demand")
    given: dict[str, Any] = {key: getattr(case, key) for key in keys} | {"file": case.input}
    kind = "law" if case.source in LAWS else "sampler" if isinstance(case.source, str) else "data"
    given[kind] = case.source
    run.add("read", problem=run.name, id=case.id, **given)
    effort: dict[str, Any] = {"samples": case.samples, "tolerance": case.tolerance}
    labels: dict[str, Any] = {"problem": run.name, "seeds": [case.seed]}
    exact = [
        run.add("exact", method=m, **labels, **given, **effort) for m in run.methods if m in EXACT
    ]
    for method in (m for m in run.methods if m not in EXACT):
        optional = method in STUDY.case_methods and method not in case.extra_methods
        run.add("solve", method=method, links=exact * optional, **labels, **given, **effort)
    run.gather("deliver", seed=case.seed, id=case.id, **given)
    run.gather("plot")


_SOLVER = Cost(minutes=(5, 15, 240), gpu=True)
STUDY = Study(
    name="semidiscrete_ot",
    title="Sharing a mass among sites (semi-discrete OT)",
    purpose="Splits a continuous mass among weighted sites at the least cost.",
    paper="Genans, Godichon-Baggioni, Vialard and Wintenberger, Stochastic Optimization in "
    "Semi-Discrete Optimal Transport: Convergence Analysis and Minimax Rate, NeurIPS 2025, "
    "arXiv 2510.25287.",
    brings="a table of sites and weights",
    gets="potentials.csv, assignments.csv, cells.geojson, map.json",
    suffixes=(".csv", ".tsv", ".txt", ".npy", ".npz"),
    methods=METHODS,
    case_methods=(*EXACT, "tuned_sgd", "preconditioned_sgd"),
    benchmark=TransportBenchmark,
    case=TransportCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    problem_keys=("source", "source_options", "power", "cost", "capacity"),
    costs={
        "generate": Cost(minutes=(5, 15, 240)),
        "race": _SOLVER,
        "rates": Cost(minutes=(5, 15, 240)),
        "read": Cost(),
        "exact": Cost(mem_mb=(1000, 4000, 4000), minutes=(5, 60, 240), threads=(1, 4, 4)),
        "solve": _SOLVER,
        "deliver": Cost(gpu=True),
        "claims": LIGHT,
        "plot": LIGHT,
    },
    apply=Apply(_IN + "maps:apply_map", TransportApply),
)
