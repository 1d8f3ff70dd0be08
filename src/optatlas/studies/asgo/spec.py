"""The methods, jobs and costs of the asgo study."""

from typing import Any

from optatlas.pipeline.problems import check_methods
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import LIGHT, Cost, Method, Study
from optatlas.studies.asgo.keys import AsgoBenchmark, AsgoCase, Comparison
from optatlas.studies.shared.corpora.spec import (
    CORPUS_SUFFIXES,
    SCORE,
    TEXT_KEYS,
    TOKENISING,
    TRAINING,
    case_tuning,
    plan_corpus,
    plan_model,
)

METHODS = {
    "asgo": Method("optatlas.training.optim.methods:asgo", "ASGO"),
    "adamw": Method("optatlas.training.optim.methods:adamw", "AdamW"),
    "muon": Method("optatlas.training.optim.rivals:Muon", "Muon"),
    "dasgo": Method("optatlas.training.optim.asgo:DASGO", "DASGO"),
    "shampoo": Method("optatlas.training.optim.rivals:Shampoo", "Shampoo"),
    "soap": Method("optatlas.training.optim.rivals:SOAP", "SOAP"),
    "asgo_released": Method("optatlas.training.optim.asgo:ASGO", "ASGO, as released"),
}
VARIANTS: dict[str, list[dict[str, Any]]] = {
    "asgo": [{"betas": [0.9, 0.7]}, {"betas": [0.85, 0.8]}],
    "adamw": [{"betas": [0.9, 0.99]}, {"betas": [0.8, 0.95]}],
    "muon": [{"momentum": 0.9}, {"momentum": 0.98}],
    "dasgo": [{"betas": [0.9, 0.99]}, {"betas": [0.8, 0.95]}],
    "shampoo": [{"betas": [0.9, 0.8]}, {"betas": [0.8, 0.95]}],
    "soap": [{"betas": [0.95, 0.99]}, {"betas": [0.9, 0.95]}],
    "asgo_released": [{"betas": [0.9, 0.95]}, {"betas": [0.8, 0.8]}],
}


def _plan_training(run: Run, settings: Comparison, model: dict[str, Any]) -> None:
    check_methods(run, settings.variants, "variants")
    for method in run.methods:
        common: dict[str, Any] = model | {"method": method}
        search: dict[str, Any] = {
            "tuning": settings.tuning,
            "variants": (VARIANTS | settings.variants).get(method, []),
        }
        if len(run.seed_blocks) > 1:  # otherwise the one job tunes for itself
            run.add("tune", **common, **search)
            search = {}
        for seeds in run.seed_blocks:
            run.add("train", **common, seeds=seeds, keep=run.kind == "case", **search)
    if len(run.methods) > 1 and settings.turns:
        again = run.methods if settings.equal_time is True else list(settings.equal_time or ())
        check_methods(run, again, "equal_time")
        timing: dict[str, Any] = {"turns": settings.turns, "equal_time": again}
        timing["tensorboard"] = False
        run.gather("race", **model | timing)


def plan_benchmark(run: Run, settings: AsgoBenchmark) -> None:
    """Tune each optimiser, train it on fresh seeds, then time them all together."""
    model = {"problem": plan_corpus(run, settings), "training": settings.training}
    _plan_training(run, settings, model)
    run.add("convex", seeds=range(settings.convex_draws), steps=settings.convex_steps)
    run.gather("claims")
    run.gather("plot")


def plan_case(run: Run, case: AsgoCase) -> None:
    """Tune each optimiser, and deliver the best trial."""
    tuning = case_tuning(case, case.tuning, AsgoCase.model_fields["tuning"].default)
    _plan_training(run, case.model_copy(update={"tuning": tuning}), plan_model(run, case))
    run.gather("deliver")
    run.gather("plot")


STUDY = Study(
    name="asgo",
    title="Optimisers for language models (ASGO)",
    purpose="Tunes ASGO, AdamW and Muon alike on your model, and ranks them by steps and time.",
    paper="An, Liu, Pan, Ren, Ma, Goldfarb and Zhang, ASGO: Adaptive Structured Gradient "
    "Optimization, NeurIPS 2025, arXiv 2503.20762.",
    brings="a corpus (text, JSON lines or a folder), or a function that gives a Workload",
    gets="model.safetensors, model.json, ranking.csv",
    suffixes=CORPUS_SUFFIXES,
    methods=METHODS,
    case_methods=("asgo", "muon", "adamw"),
    benchmark=AsgoBenchmark,
    case=AsgoCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    problem_keys=TEXT_KEYS,
    costs={
        "corpus": TOKENISING,
        "tune": TRAINING,
        "train": TRAINING,
        "race": TRAINING,
        "convex": Cost(),
        "claims": LIGHT,
        "deliver": LIGHT,
        "plot": LIGHT,
    },
    apply=SCORE,
)
