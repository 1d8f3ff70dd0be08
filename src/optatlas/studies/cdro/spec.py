"""The methods, jobs and costs of the cdro study."""

from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError
from optatlas.pipeline.problems import chosen
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import LIGHT, Apply, Cost, Method, Study
from optatlas.studies.cdro.keys import CdroBenchmark, CdroCase
from optatlas.training.cdro.settings import BUILTIN, Applying, Effort, Preparing, Problem

_IN = "optatlas.training.cdro.methods:"
METHODS = {
    "cdro": Method(_IN + "cdro", "CdRO"),
    "lora": Method(_IN + "lora", "LoRA"),
    "full": Method(_IN + "full", "Full fine-tuning"),
    "originals": Method(_IN + "originals", "Fine-tuning on originals"),
    "random": Method(_IN + "random_matrices", "Random matrices"),
    "largest": Method(_IN + "largest_gradients", "Largest gradients"),
    "all_matrices": Method(_IN + "all_matrices", "All matrices"),
    "frozen_selector": Method(_IN + "frozen_selector", "Frozen selector"),
    "no_cross_entropy": Method(_IN + "no_cross_entropy", "No cross-entropy"),
    "cross_entropy_only": Method(_IN + "cross_entropy_only", "Cross-entropy only"),
}
TRAINING = Cost(mem_mb=(1500, 4000, 32000), minutes=(5, 60, 1440), gpu=True)


def _uses(*models: Path | str | None) -> list[str]:
    return ["transformers"] if set(models) - {BUILTIN, None} else []


def _plan_file(
    run: Run, name: str, model: Path | str, effort: Effort, tensorboard: bool = False, **source: Any
) -> None:
    case, uses = run.kind == "case", _uses(model, source.get("editor"))
    for seeds in run.seed_blocks:
        common: dict[str, Any] = {"problem": name, "seeds": seeds, "model": model, "case": case}
        run.add("prepare", **common, **source, uses=uses, budget=effort.budget)
        for method in run.methods:
            rank = case and (method == "cdro" or len(run.methods) == 1)
            run.add(
                "train",
                **common,
                method=method,
                efforts={name: effort},
                rank=rank,
                tensorboard=tensorboard,
            )


def _plan_generated(run: Run, name: str, problems: dict[str, Problem], seeds: list[int]) -> None:
    """The problems of one job, which is one pretrained model's or all the built-in one's."""
    methods = {key: chosen(run, problem.only) for key, problem in problems.items()}
    plain = {
        key: problem.replace(only=(), seeds=None, training=Effort())
        for key, problem in problems.items()
        if methods[key]
    }
    if plain and seeds:
        uses = _uses(*(problem.model for problem in plain.values()))
        run.add("prepare", problem=name, seeds=seeds, uses=uses, problems=plain)
        for method in run.methods:
            if own := {key: problems[key].training for key in plain if method in methods[key]}:
                run.add("train", problem=name, method=method, seeds=seeds, efforts=own)


def plan_benchmark(run: Run, settings: CdroBenchmark) -> None:
    """Bias a model on each problem, then repair it by each method at each rate."""
    given = {name: problem for name, problem in settings.problems.items() if problem}
    small = {name: p for name, p in given.items() if p.model == BUILTIN and p.seeds is None}
    for block in run.seed_blocks:
        _plan_generated(run, BUILTIN, small, list(block))
        for name, problem in given.items():
            if name not in small:
                seeds = [seed for seed in block if seed in settings.seeds[: problem.seeds]]
                _plan_generated(run, name, {name: problem}, seeds)
    raced = [name for name, p in small.items() if {"cdro", "full"} <= set(chosen(run, p.only))]
    if raced and settings.turns:
        timing: dict[str, Any] = {"effort": small[raced[0]].training, "turns": settings.turns}
        run.add("race", problem=raced[0], links=[next(iter(run.jobs.values()))], **timing)
    for file in settings.files:
        for model in settings.models:
            name = f"{file.name}, {Path(model).name}"
            _plan_file(run, name, model, settings.training, file=file, reading=settings.reading)
    if not run.jobs:
        raise InputError("settings.cdro: no chosen method runs on any of the problems")
    run.gather("claims", problems=given)
    run.gather("plot", problems=given)


def plan_case(run: Run, case: CdroCase) -> None:
    """Make the triples, train each candidate on them, and deliver the best on validation."""
    files = {"file": case.input, "variants": case.variants, "tests": case.test}
    reading, effort = case.part(Preparing), case.part(Effort)
    _plan_file(
        run,
        run.name,
        case.model,
        effort,
        case.tensorboard,
        **files,
        reading=reading,
        editor=case.editor,
    )
    run.gather("deliver")
    run.gather("plot")


STUDY = Study(
    name="cdro",
    title="Repairing a language model's shortcuts (CdRO)",
    purpose="Trains a language model on counterfactuals and paraphrases of your examples, by our "
    "reading of CdRO, by LoRA and in full, and hands back the best.",
    paper="Zhou et al., Boosting Resilience of Large Language Models through Causality-Driven "
    "Robust Optimization, NeurIPS 2025, OpenReview g9sWQsqemL.",
    brings="labelled examples (JSON lines, CSV or TSV), and a language model or a classifier",
    gets="model/, matrices.csv, predictions.csv, augmented.csv",
    suffixes=(".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".txt"),
    methods=METHODS,
    case_methods=("cdro", "lora", "full"),
    benchmark=CdroBenchmark,
    case=CdroCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    problem_keys=("reading", "test", "limit", "test_limit"),
    costs={
        "prepare": TRAINING,
        "train": TRAINING,
        "race": TRAINING,
        "claims": LIGHT,
        "deliver": LIGHT,
        "plot": LIGHT,
    },
    apply=Apply("optatlas.training.cdro.saved:answer_examples", Applying),
)
