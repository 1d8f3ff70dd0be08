"""The methods, jobs and costs of the rods study."""

from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError
from optatlas.diffusion.labels import read_labels
from optatlas.diffusion.settings import (
    SEED_SPAN,
    Conditions,
    Schedule,
    Steering,
)
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import LIGHT, Cost, Method, Study
from optatlas.pipeline.values import (
    FunctionName,
)
from optatlas.studies.rods.keys import _TRAINING, SUFFIXES, RodsBenchmark, RodsCase

_IN = "optatlas.diffusion.methods:"
METHODS = {
    name: Method(_IN + name, label)
    for name, label in {
        "rods": "RODS (CAS, calibrated)",
        "two_pass": "Two-pass repair",
        "heun_reject": "Heun, rejecting by residual",
        "rods_sas": "RODS (SAS, calibrated)",
        "rods_constant": "RODS (CAS, one threshold)",
        "always_on": "Always-on CAS",
        "heun": "Heun",
        "random_nudge": "Random nudge",
        "euler_matched": "Euler at RODS's cost",
        "heun_matched": "Heun at RODS's cost",
        "euler": "Euler",
    }.items()
}


def plan_benchmark(run: Run, settings: RodsBenchmark) -> None:
    """For each problem and seed a model, its detectors and its samplers; then claims and figures.

    The built-in samplers share a job, so that each is timed beside Euler in one process.
    """
    problems = {name: problem for name, problem in settings.problems.items() if problem}
    if not problems:
        raise InputError("settings.rods.problems: none is left; keep one")
    built_in = [name for name in run.methods if name in METHODS]
    for name, problem in problems.items():
        for seeds in run.seed_blocks:
            labels: dict[str, Any] = {"problem": name, "seeds": seeds}
            run.add("train", **labels, kind=problem.kind, updates=problem.updates)
            run.add("detect", **labels, setup=problem)
            if settings.sweep.radii or settings.sweep.windows:
                run.add("sweep", **labels, setup=problem, **dict(settings.sweep))
            if built_in:
                run.add("sample", **labels, method="", setup=problem, samplers=built_in)
            for method in run.methods:
                if method not in METHODS:
                    run.add("sample", **labels, method=method, setup=problem)
    run.gather("claims")
    run.gather("plot")


def _labelled_count(case: RodsCase) -> int | None:
    """Check a table of labels before anything is sampled. Where ``samples`` is not set, return
    how many it calls for; a stray seed far beyond the others is left to be refused later."""
    if not isinstance(case.labels, Path):
        return None
    labels = read_labels(case.labels)
    if case.samples:
        labels.positions(case.seed, case.samples)
        return None
    places = (labels.seeds - case.seed) % SEED_SPAN
    labels.positions(case.seed, max(1000, 4 * len(places)))
    return int(places[places < 4 * len(places)].max(initial=-1)) + 1


def plan_case(run: Run, case: RodsCase) -> None:
    """Plain samples with their risk, each candidate's corrections, then the best of them."""
    labels: dict[str, Any] = {"problem": run.name, "seeds": [case.seed]}
    source = case.given("shape", "class_label", "batch")
    if conditions := case.given(*Conditions.model_fields):
        source["conditions"] = conditions
    if case.trains:
        run.add("learn", **labels, file=case.input, **case.given(*_TRAINING, "tensorboard"))
    else:
        source["function" if isinstance(case.input, FunctionName) else "pretrained"] = case.input
    if isinstance(case.labels, FunctionName):
        source["labeller"] = case.labels
    run.add(
        "screen",
        **labels,
        **source,
        **case.given("samples", "calibration", "thresholds"),
        at_least=None if case.labels in run.upstream else _labelled_count(case),
        schedule=case.given(*Schedule.model_fields),
        steering=case.given(*Steering.model_fields),
    )
    # Rejection drops rare samples too, so only true labels can show that it is the better.
    asked = "labeller" in source or "heun_reject" in (case.method, *case.extra_methods)
    for method in run.methods:
        if method != "heun_reject" or asked:
            run.add("correct", **labels, **source, method=method)
    run.gather("deliver", **labels, table=case.labels if isinstance(case.labels, Path) else None)
    run.gather("plot")


_NETWORK = Cost(mem_mb=(1000, 4000, 8000), minutes=(5, 60, 480), gpu=True)
STUDY = Study(
    name="rods",
    title="Hallucinations of diffusion models (RODS)",
    purpose="Ranks a diffusion model's samples by risk, and corrects them without retraining.",
    paper="Tian, Jin, Yuan, Li, Zeng and Li, RODS: Robust Optimization Inspired Diffusion Sampling "
    "for Detecting and Reducing Hallucination in Generative Models, NeurIPS 2025, "
    "arXiv 2507.12201.",
    brings="a diffusers model, a denoiser, or data to train one on",
    gets="samples.npz, risk.csv",
    suffixes=SUFFIXES,
    methods=METHODS,
    case_methods=("rods", "two_pass", "heun_reject"),
    benchmark=RodsBenchmark,
    case=RodsCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    problem_keys=("labels", "prompt", "class_label", "resolution", "height", "width"),
    costs={
        **dict.fromkeys(("train", "detect", "sweep", "sample"), _NETWORK),
        **dict.fromkeys(("learn", "screen", "correct"), _NETWORK),
        **dict.fromkeys(("claims", "deliver", "plot"), LIGHT),
    },
)
