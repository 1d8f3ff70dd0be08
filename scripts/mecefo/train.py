"""Train on real ranks under one policy, through a trace."""

import math
from dataclasses import asdict
from pathlib import Path

import numpy as np

from optatlas.core.files import read_json, write_json
from optatlas.pipeline.step import Step
from optatlas.studies.mecefo.supervising import supervisor_of
from optatlas.studies.mecefo.throughput import PAPER, model_drops
from optatlas.studies.shared.corpora.runs import corpus_of
from optatlas.training.mecefo.ledger import Ledger
from optatlas.training.mecefo.plans import Policy
from optatlas.training.mecefo.settings import Job, Supervision
from optatlas.training.mecefo.traces import draw_trace, read_trace
from optatlas.training.model_files import save_model
from optatlas.training.trainer import fixed_windows, window_losses


def main(step: Step) -> None:
    corpus, policy = corpus_of(step), step.method(Policy)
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
            model = run.run().to(step.device)
            for split in ("validation", "test"):
                losses = window_losses(model, fixed_windows(getattr(corpus, split), job))
                step.measure(f"{split}_loss", losses.mean(), "nats", problem=problem)
            np.save(step / "test.npy", losses)
            record(step, job, run.ledger, problem)
            runs[problem] = {
                "ranks": len(job.layout.ranks),
                "stages": job.stages,
                "seconds": run.ledger.commits[-1].time_s,
                "events": [asdict(entry) for entry in run.ledger.entries],
                "unreached": sum(e.at >= (run.ledger.now if e.timed else job.steps) for e in trace),
            }
            if step.problem:
                save_model(step / "model", model, corpus, job.context, method=step.method_name)
    write_json(step / "runs.json", {"runs": runs})
    for parts in step.inputs("parts") if step.method_name != "no_failure" else ():
        cost = read_json(parts / "cost.json")["degraded"]
        for layout in (*(job.layout for job in step.setting("jobs", list[Job])), PAPER):
            model_drops(step, policy, layout, cost, run.ledger)


def record(step: Step, job: Job, ledger: Ledger, problem: str) -> None:
    kept, seconds = ledger.kept(), ledger.commits[-1].time_s
    tokens = np.cumsum([commit.micro_batches for commit in kept]) * job.batch * job.context
    failures = [entry for entry in ledger.entries if entry.event == "failure"]
    step.measure("failures", len(failures), problem=problem)
    step.measure("steps_redone", sum(entry.steps_lost or 0 for entry in failures), problem=problem)
    step.measure("tokens", tokens[-1], problem=problem)
    step.measure("wall_throughput", tokens[-1] / seconds, "tokens/s", timed=True, problem=problem)
    if waits := [entry.seconds_lost for entry in failures if entry.seconds_lost is not None]:
        step.measure("recovery", np.median(waits), "s", timed=True, problem=problem)
    if delays := [commit.latency for commit in kept if commit.latency is not None]:
        share = np.median(delays) / np.median(np.diff([commit.time_s for commit in kept]))
        step.measure("commit_share", share, timed=True, problem=problem)
    shown = ledger.commits[:: math.ceil(len(ledger.commits) / 1000)]
    done, times = [tokens[commit.step] for commit in shown], [commit.time_s for commit in shown]
    step.trace("tokens", done, x_name="seconds", x=times, timed=True, problem=problem)
    curve = {commit.step: commit.validation for commit in kept if commit.validation is not None}
    step.trace("validation_loss", curve.values(), "nats", x_name="step", x=curve, problem=problem)
