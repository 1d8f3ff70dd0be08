"""The methods, jobs and costs of the mecefo study."""

from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from optatlas.core.errors import InputError
from optatlas.core.settings import explain
from optatlas.pipeline.problems import chosen
from optatlas.pipeline.runs import Run
from optatlas.pipeline.study import LIGHT, Cost, Method, Study
from optatlas.studies.mecefo.keys import MecefoBenchmark, MecefoCase
from optatlas.studies.shared.corpora.spec import (
    CORPUS_SUFFIXES,
    SCORE,
    TEXT_KEYS,
    TOKENISING,
    TRAINING,
    plan_corpus,
    plan_model,
)
from optatlas.training.mecefo.settings import Job, Parts, Supervision

_POLICIES = "optatlas.training.mecefo.policies"
METHODS = {
    "mecefo": Method(f"{_POLICIES}:mecefo", "MeCeFO"),
    "mecefo_balanced": Method(f"{_POLICIES}:mecefo_balanced", "MeCeFO, balanced"),
    "exact": Method(f"{_POLICIES}:exact", "Exact takeover"),
    "exact_balanced": Method(f"{_POLICIES}:exact_balanced", "Exact, balanced"),
    "drop": Method(f"{_POLICIES}:drop", "Drop the replica"),
    "restart": Method(f"{_POLICIES}:restart", "Restart on a spare"),
    "restart_waiting": Method(f"{_POLICIES}:restart_waiting", "Wait, then restart"),
    "no_failure": Method(f"{_POLICIES}:exact", "No failure"),
}
RANKS = Cost(
    mem_mb=(3000, 8000, 256000),
    minutes=(10, 240, 2880),
    threads=(2, 4, 32),
    gpu=True,
    all_gpus=True,
)


def _varied(job: Job, where: str, **changes: Any) -> Job:
    try:
        return job.replace(**changes)
    except ValidationError as error:
        raise explain(error, f"settings.mecefo.{where}") from None


def plan_benchmark(run: Run, settings: MecefoBenchmark) -> None:
    """Time blocks, run each policy for real, strike a job at random, and emulate a larger one."""
    plan_corpus(run, settings)
    first = settings.seeds[:1]
    layouts = dict.fromkeys(settings.layouts)
    jobs = [_varied(settings.training, "layouts", replicas=d, stages=p) for d, p in layouts]
    timing: dict[str, Any] = {"widths": settings.widths, "turns": settings.turns}
    draws = range(settings.rate_draws)
    run.add("parts", seeds=draws, rate_steps=settings.rate_steps, **timing)
    for method in run.methods:
        real: dict[str, Any] = {"jobs": jobs, "schedule": settings.schedule}
        run.add("train", problem="", method=method, seeds=first, **real)
    if settings.kills:
        run.add("drill", seeds=first, job=jobs[0], kills=settings.kills)
    if quality := settings.quality:
        job = _varied(settings.training, "quality.training", **quality.training)
        for method in dict.fromkeys(["no_failure", *chosen(run, ("no_failure", *quality.methods))]):
            schedules = quality.schedules if method == "mecefo" else quality.schedules[-1:]
            for seeds in run.seed_blocks:
                labels: dict[str, Any] = {"method": method, "seeds": seeds}
                run.add("emulate", **labels, job=job, schedules=schedules)
    if pace := settings.pace:
        job = _varied(settings.training, "pace.training", **pace.training)
        if min(job.replicas, job.stages, job.steps) < 2:
            raise InputError("settings.mecefo.pace: needs at least 2 replicas, stages and steps")
        paced = [job.replace(accumulation=count) for count in dict.fromkeys(pace.micro_batches)]
        for method in filter(pace.methods.__contains__, chosen(run, pace.methods)):
            run.add("pace", method=method, seeds=first, jobs=paced)
    run.gather("claims")
    run.gather("plot")


def plan_case(run: Run, case: MecefoCase) -> None:
    """Each policy meets the trace. With no trace they would train alike, so only the first runs."""
    if case.trace:
        from optatlas.training.mecefo.traces import read_trace

        if case.listen is not None:
            raise InputError("a trace can kill only ranks that the job starts; drop it, or listen")
        if case.trace not in run.upstream:
            read_trace(case.trace, case.job.layout)
    given = plan_model(run, case)
    del given["training"]
    if case.part(Parts) != Parts() and not {"function", "pretrained"} & set(given):
        raise InputError("stack, attention and feed_forward are for a model of your own")
    given |= {"jobs": [case.job], "supervision": case.part(Supervision), "parts": case.part(Parts)}
    if case.listen is not None and run.chooses_device and "function" not in given:
        given["rank_device"] = "auto"  # this machine says nothing about the ranks' nodes
    for method in run.methods if case.trace else run.methods[:1]:
        labels: dict[str, Any] = {"method": method, "seeds": [case.seed]}
        run.add("train", **labels, trace=case.trace, **given)
    run.gather("deliver")
    run.gather("plot")


STUDY = Study(
    name="mecefo",
    title="Training through node failures (MeCeFO)",
    purpose="Trains a model on ranks that may die, and compares ways to carry on.",
    paper="Hu, He, Yan, Sun, Yuan and Yuan, MeCeFO: Enhancing LLM Training Robustness via "
    "Fault-Tolerant Optimization, NeurIPS 2025, arXiv 2510.16415.",
    brings="a corpus or your own model, and perhaps a failure trace",
    gets="model.safetensors, model.json, events.csv",
    suffixes=CORPUS_SUFFIXES,
    methods=METHODS,
    case_methods=("mecefo", "exact_balanced", "drop"),
    benchmark=MecefoBenchmark,
    case=MecefoCase,
    plan_benchmark=plan_benchmark,
    plan_case=plan_case,
    problem_keys=TEXT_KEYS,
    costs={
        "corpus": TOKENISING,
        "parts": Cost(mem_mb=(1500, 2000, 8000), gpu=True),
        "train": RANKS,
        "drill": RANKS,
        "pace": replace(RANKS, gpu=False, all_gpus=False),  # it goes by CPU time
        "emulate": TRAINING,
        "claims": LIGHT,
        "deliver": LIGHT,
        "plot": LIGHT,
    },
    apply=SCORE,
)
