"""Train on real ranks under one policy, through a trace."""

import math
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path

import numpy as np

from optatlas.core.files import read_json, write_json
from optatlas.formats.functions import blaming
from optatlas.pipeline.step import Step
from optatlas.studies.mecefo.supervising import supervisor_of
from optatlas.studies.mecefo.throughput import PAPER, model_drops
from optatlas.studies.shared.corpora.runs import corpus_of
from optatlas.studies.shared.events import watch
from optatlas.training.mecefo.ledger import Ledger
from optatlas.training.mecefo.plans import Policy
from optatlas.training.mecefo.settings import Job, Supervision
from optatlas.training.mecefo.traces import draw_trace, read_trace
from optatlas.training.model_files import save_model, save_weights
from optatlas.training.trainer import batch_losses, fixed_windows, window_losses
from optatlas.training.workload import Workload


def main(step: Step) -> None:
    policy, function = step.method(Policy), step.optional("function", str)
    runs = {}
    for seed in step.seeds():
        for job in step.setting("jobs", list[Job]):
            trace, problem = [], step.problem or f"{job.replicas} x {job.stages} real ranks"
            if file := step.optional("trace", Path):
                trace = read_trace(file, job.layout)
            elif schedule := step.optional("schedule", str):
                trace = draw_trace(schedule, job.layout, job.steps, seed)
            trace = [] if step.method_name == "no_failure" else trace
            run = supervisor_of(step, job, policy, trace, step.optional("supervision", Supervision))
            with watch(step):
                model = run.run().to(step.device)
            with blaming(function) if function else nullcontext():
                score(step, job, run.workload, problem)
            record(step, job, run.ledger, problem)
            runs[problem] = {
                "ranks": len(job.layout.ranks),
                "stages": job.stages,
                "seconds": run.ledger.commits[-1].time_s,
                "events": [asdict(entry) for entry in run.ledger.entries],
                "unreached": sum(e.at >= (run.ledger.now if e.timed else job.steps) for e in trace),
            }
            about = {"method": step.method_name}
            if function:
                save_weights(step / "model", model, workload=Path(function).name, **about)
            elif step.problem:
                save_model(step / "model", model, corpus_of(step), job.context, **about)
    write_json(step / "runs.json", {"runs": runs})
    for parts in step.inputs("parts") if step.method_name != "no_failure" else ():
        cost = read_json(parts / "cost.json")["degraded"]
        for layout in (*(job.layout for job in step.setting("jobs", list[Job])), PAPER):
            model_drops(step, policy, layout, cost, run.ledger)


def score(step: Step, job: Job, workload: Workload, problem: str) -> None:
    """Measure the losses, and keep the test's by window or batch, for a paired comparison."""
    for split in ("validation", "test"):
        if step.optional("function", str):
            if (source := getattr(workload, split)) is None:
                continue
            losses = batch_losses(workload, source, step.optional("evaluation_batches", int))
        else:
            windows = fixed_windows(getattr(corpus_of(step), split), job)
            losses = window_losses(workload.model.eval(), windows)
        step.measure(f"{split}_loss", losses.mean(), units(step)[1], problem=problem)
    np.save(step / "test.npy", losses)


def units(step: Step) -> tuple[str, str]:
    """What training is counted in, and the unit of the loss."""
    return ("batches", "") if step.optional("function", str) else ("tokens", "nats")


def record(step: Step, job: Job, ledger: Ledger, problem: str) -> None:
    kept, seconds = ledger.kept(), ledger.commits[-1].time_s
    work, unit = units(step)
    size = job.batch * job.context if work == "tokens" else 1
    tokens = np.cumsum([commit.micro_batches for commit in kept]) * size
    failures = [entry for entry in ledger.entries if entry.event == "failure"]
    step.measure("failures", len(failures), problem=problem)
    step.measure("steps_redone", sum(entry.steps_lost or 0 for entry in failures), problem=problem)
    step.measure(work, tokens[-1], problem=problem)
    step.measure("wall_throughput", tokens[-1] / seconds, f"{work}/s", timed=True, problem=problem)
    if waits := [entry.seconds_lost for entry in failures if entry.seconds_lost is not None]:
        step.measure("recovery", np.median(waits), "s", timed=True, problem=problem)
    if delays := [commit.latency for commit in kept if commit.latency is not None]:
        share = np.median(delays) / np.median(np.diff([commit.time_s for commit in kept]))
        step.measure("commit_share", share, timed=True, problem=problem)
    shown = ledger.commits[:: math.ceil(len(ledger.commits) / 1000)]
    done, times = [tokens[commit.step] for commit in shown], [commit.time_s for commit in shown]
    step.trace(work, done, x_name="seconds", x=times, timed=True, problem=problem)
    curve = {commit.step: commit.validation for commit in kept if commit.validation is not None}
    step.trace("validation_loss", curve.values(), unit, x_name="step", x=curve, problem=problem)
