"""The methods, jobs and costs of the error_feedback study."""

from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import LIGHT, Cost, Method, Study
from optatlas.studies.error_feedback.keys import (
    FeedbackBenchmark,
    FeedbackCase,
    Ranks,
    Source,
)
from optatlas.studies.shared.corpora.spec import (
    CORPUS,
    MODEL_KEYS,
    TOKENISING,
    WORKLOAD,
    case_tuning,
    plan_model,
)
from optatlas.studies.shared.keys import refuse_foreign_keys

_SCHEMES = "optatlas.firstorder.feedback.schemes"
METHODS = {
    "ef": Method(f"{_SCHEMES}:ef", "EF"),
    "ef21": Method(f"{_SCHEMES}:ef21", "EF21"),
    "cgd": Method(f"{_SCHEMES}:cgd", "CGD"),
    "gd": Method(f"{_SCHEMES}:gd", "GD, uncompressed"),
}
CONSTANTS_SUFFIXES = (".yaml", ".yml", ".json")
CONVEX, MAX_RANKS = "a convex problem", 64
_OF_MODELS = (*Ranks.model_fields, "seeds", "steps", "accumulation", "clip", "tensorboard")
_OF_CONVEX = {*Source.model_fields, "accuracy", "rounds", "gradients", "step"} - {
    "input",
    "workers",
}
OWNERS: dict[str, tuple[str, ...]] = dict.fromkeys(sorted(_OF_CONVEX), (CONVEX,))
OWNERS |= dict.fromkeys(_OF_MODELS, (WORKLOAD, CORPUS))
OWNERS |= {key: kinds for key, kinds in MODEL_KEYS.items() if key != "model"}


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


def _plan_ranks(run: Run, case: FeedbackCase) -> None:
    """Torch's three hooks, and each chosen scheme with each compressor, in a job each."""
    from optatlas.training.compression.links import Hook

    if own := [name for name in run.methods if name not in METHODS]:
        raise InputError(f"{own[0]}: a scheme of your own works on convex problems only")
    if (workers := case.workers or 2) not in range(2, MAX_RANKS + 1):
        raise InputError(f"workers: a model is trained on 2 to {MAX_RANKS} ranks, not {workers}")
    if {"compressor", "compressors"} <= case.model_fields_set:
        raise InputError("compressor and compressors are both set; remove one")
    rules = [case.compressor] if "compressor" in case.model_fields_set else case.compressors
    schemes = run.methods if case.method or case.methods else ["ef", *case.extra_methods]
    ranks = [rule for rule in rules if rule.startswith("powersgd")] or ["powersgd:2"]
    hooks = [Hook("all-reduce"), Hook("fp16"), *(Hook("PowerSGD", rule) for rule in ranks)]
    hooks += [Hook(scheme, rule) for scheme in schemes if scheme != "gd" for rule in rules]
    keys = plan_model(run, case)
    keys.update(workers=workers, optimizer=case.optimizer)
    keys["tuning"] = case_tuning(case, case.tuning, Ranks().tuning)
    for hook in hooks:
        run.add("ranks", method=str(hook), seeds=run.seed_blocks[0], **keys)
    for step in ("deliver", "plot"):
        run.gather(step, workers=workers, link_mbps=case.link_mbps, target_loss=case.target_loss)


def plan_case(run: Run, case: FeedbackCase) -> None:
    """Find the constants and the certificates, then sweep each scheme's step."""
    is_file = isinstance(case.input, Path)
    kind = CORPUS if is_file and case.model else CONVEX if is_file or case.start else WORKLOAD
    try:
        refuse_foreign_keys(case, kind, OWNERS)
    except InputError as error:
        hint = (
            "set model to read a file as a corpus"
            if is_file
            else "a function of a point needs start"
        )
        raise InputError(f"{error}; {hint}" if kind != CORPUS else str(error)) from None
    if kind != CONVEX:
        _plan_ranks(run, case)
        return
    source = {key: getattr(case, key) for key in Source.model_fields}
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
    brings="LIBSVM text, a table, a torch function, mu and L, a Workload, or a corpus and a model",
    gets="advice.json, advice.csv",
    suffixes=(
        ".csv",
        ".tsv",
        ".txt",
        ".libsvm",
        ".svm",
        ".py",
        ".jsonl",
        ".md",
        *CONSTANTS_SUFFIXES,
    ),
    methods=METHODS,
    case_methods=tuple(METHODS),
    benchmark=FeedbackBenchmark,
    case=FeedbackCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    problem_keys=(
        "accuracy",
        "rows",
        "target_loss",
        "loss",
        "l2",
        "validation",
        "test",
        "tokenizer",
        "context",
    ),
    costs={
        "theory": Cost(),
        "practice": Cost(),
        "hooks": Cost(mem_mb=(2000, 2000, 2000), threads=(1, 2, 2)),
        "advise": Cost(mem_mb=(1000, 8000, 8000)),
        "sweep": Cost(mem_mb=(1000, 8000, 8000), minutes=(5, 120, 120)),
        "corpus": TOKENISING,
        "ranks": Cost(
            mem_mb=(3000, 8000, 32000),
            minutes=(5, 120, 2880),
            threads=(2, 2, 2),
            gpu=True,
            all_gpus=True,
        ),
        "claims": LIGHT,
        "deliver": LIGHT,
        "plot": LIGHT,
    },
)
