"""The methods, jobs and costs of the error_feedback study."""

from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import LIGHT, Cost, Method, Study
from optatlas.studies.error_feedback.keys import (
    FeedbackBenchmark,
    FeedbackCase,
    Source,
)

_SCHEMES = "optatlas.firstorder.feedback.schemes"
METHODS = {
    "ef": Method(f"{_SCHEMES}:ef", "EF"),
    "ef21": Method(f"{_SCHEMES}:ef21", "EF21"),
    "cgd": Method(f"{_SCHEMES}:cgd", "CGD"),
    "gd": Method(f"{_SCHEMES}:gd", "GD, uncompressed"),
}
CONSTANTS_SUFFIXES = (".yaml", ".yml", ".json")


def plan_benchmark(run: Run, settings: FeedbackBenchmark) -> None:
    """Check the theory, sweep each scheme's step, and compare hooks."""
    run.add("theory", theory=settings.theory)
    keys = ("rows", "compressors", "certified_rounds", "rounds", "accuracy")
    given: dict[str, Any] = {key: getattr(settings, key) for key in keys}
    given["file"] = next(iter(settings.files), None)
    for method in run.methods:
        for seeds in run.seed_blocks:
            run.add("practice", method=method, seeds=seeds, **given)
    if settings.hooks:
        run.add("hooks", seeds=settings.seeds, hooks=settings.hooks)
    run.gather("claims")
    run.gather("plot", theory=settings.theory)


def plan_case(run: Run, case: FeedbackCase) -> None:
    """Find the constants and the certificates, then sweep each scheme's step."""
    source = {key: getattr(case, key) for key in Source.model_fields}
    is_file = isinstance(case.input, Path)
    if not is_file and not case.start:
        raise InputError(
            f"{case.input}: a function needs a first point; set start to an array file"
        )
    common: dict[str, Any] = {"problem": run.name, "source": source, "accuracy": case.accuracy}
    common |= {"compressor": case.compressor}
    run.add("advise", **common, gradients=case.gradients, size_of_step=case.step)
    if not (is_file and Path(case.input).suffix.lower() in CONSTANTS_SUFFIXES):
        for method in run.methods:
            labels: dict[str, Any] = {"method": method, "seeds": [case.seed]}
            run.add("sweep", **labels, **common, rounds=case.rounds)
    run.gather("deliver", candidates=run.methods)
    run.gather("plot")


STUDY = Study(
    name="error_feedback",
    title="Compressed gradients (error feedback)",
    purpose="Says which scheme and step to use with compressed gradients, and what it will send.",
    paper="Berg Thomsen, Taylor and Dieuleveut, Tight analyses of first-order methods with error "
    "feedback, NeurIPS 2025, arXiv 2506.05271.",
    brings="LIBSVM text, a table, a torch function, or mu and L",
    gets="advice.json, advice.csv",
    suffixes=(".csv", ".tsv", ".txt", ".libsvm", ".svm", ".py", *CONSTANTS_SUFFIXES),
    methods=METHODS,
    case_methods=tuple(METHODS),
    benchmark=FeedbackBenchmark,
    case=FeedbackCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    costs={
        "theory": Cost(),
        "practice": Cost(),
        "hooks": Cost(mem_mb=(2000, 2000, 2000), threads=(1, 2, 2)),
        "advise": Cost(mem_mb=(1000, 8000, 8000)),
        "sweep": Cost(mem_mb=(1000, 8000, 8000), minutes=(5, 120, 120)),
        "claims": LIGHT,
        "deliver": LIGHT,
        "plot": LIGHT,
    },
)
