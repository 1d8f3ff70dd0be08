"""The methods, jobs and costs of the adamw_l1 study."""

from pathlib import Path
from typing import Any

from optatlas.core.errors import InputError
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import LIGHT, Cost, Method, Study
from optatlas.studies.adamw_l1.keys import L1Benchmark, L1Case
from optatlas.studies.shared.corpora.spec import (
    CORPUS_SUFFIXES,
    FINE_TUNING_RATE,
    TEXT_KEYS,
    TOKENISING,
    TRAINING,
    plan_corpus,
    plan_model,
)
from optatlas.training.settings import ModelSize, Probing

METHODS = {
    "theorem": Method("optatlas.training.l1.recipes:theorem", "AdamW, the theorem's settings"),
    "adamw": Method("optatlas.training.l1.recipes:adamw", "AdamW, everyday"),
    "adamw_tuned": Method("optatlas.training.l1.recipes:adamw_tuned", "AdamW, tuned"),
    "adam": Method("optatlas.training.l1.recipes:adam", "Adam, the theorem's settings"),
    "sgd": Method("optatlas.training.l1.recipes:sgd", "SGD"),
}


def plan_benchmark(run: Run, settings: L1Benchmark) -> None:
    """Each method's rates, and probed models of several widths."""
    for values in (
        settings.sweep.steps,
        settings.sweep.dimensions,
        settings.sweep.noises,
        settings.widths,
    ):
        if len(set(values)) < len(values):
            raise InputError(f"settings.adamw_l1: {list(values)} repeats a value; remove it")
    for method in run.methods:
        for seeds in run.seed_blocks:
            run.add("rates", method=method, seeds=seeds, sweep=settings.sweep)
    training, size = settings.training, settings.training.model
    models: list[ModelSize] = [size.replace(width=width) for width in settings.widths]
    probed: dict[str, Any] = {"training": training, "probing": settings.probing}
    plan_corpus(run, settings)
    run.add("widths", seeds=range(settings.repeats), models=models, **probed)
    if name := settings.pretrained:
        probed["training"] = training.replace(steps=settings.pretrained_steps, batch=2)
        probed["probing"] = Probing(every=2, averages=2, average=8)
        text = settings.text.replace(tokenizer=name)
        file = next(iter(settings.files), None)
        run.add("finetune", problem=name, uses=["transformers"], file=file, text=text, **probed)
    run.gather("claims")
    run.gather("plot")


def plan_case(run: Run, case: L1Case) -> None:
    """Saved gradients are read. On a model, everyday AdamW finds the constants for the rest."""
    from optatlas.formats.gradients import gradient_files

    may_be_saved = "include" not in case.model_fields_set and isinstance(case.input, Path)
    if may_be_saved and gradient_files(Path(case.input)):
        run.add("saved", problem=run.name, file=case.input)
    else:
        lr = FINE_TUNING_RATE if case.fine_tunes and "lr" not in case.model_fields_set else case.lr
        common = plan_model(run, case)
        common.update(lr=lr, weight_decay=case.weight_decay, probing=case.part(Probing))
        for seed in run.seed_blocks[0]:
            pilot = run.add("probe", method="adamw", seeds=[seed], **common)
            for method in (name for name in run.methods if name != "adamw"):
                run.add("probe", method=method, seeds=[seed], links=[pilot], **common)
    for step in ("deliver", "plot"):
        run.gather(step, candidates=run.methods)


STUDY = Study(
    name="adamw_l1",
    title="Gradient density and noise (AdamW's l1 rate)",
    purpose="Measures how dense and noisy your gradients are, and what AdamW's theory then covers.",
    paper="Li, Dong and Lin, On the O(sqrt(d)/K^(1/4)) Convergence Rate of AdamW Measured by l1 "
    "Norm, NeurIPS 2025, arXiv 2505.11840.",
    brings="a corpus, a function that gives a Workload, or saved gradients",
    gets="probe.csv, theorem.json",
    suffixes=(*CORPUS_SUFFIXES, ".npz", ".npy", ".safetensors", ".pt", ".pth"),
    methods=METHODS,
    case_methods=("adamw", "theorem"),
    benchmark=L1Benchmark,
    case=L1Case,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    problem_keys=TEXT_KEYS,
    costs={
        "corpus": TOKENISING,
        "rates": Cost(),
        "widths": TRAINING,
        "finetune": Cost(mem_mb=(8000, 8000, 16000), minutes=(15, 15, 120), gpu=True),
        "probe": TRAINING,
        "saved": Cost(mem_mb=(8000, 8000, 8000)),
        "claims": LIGHT,
        "deliver": LIGHT,
        "plot": LIGHT,
    },
)
