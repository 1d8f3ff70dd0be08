"""Tune one hook on the user's model with real DDP ranks, then repeat it on the other seeds."""

from dataclasses import dataclass
from typing import Any

import torch
import torch._dynamo  # DDP imports it, and once before the fork is cheaper than in every rank

from optatlas.core.errors import InputError
from optatlas.core.seeds import derive_seed, seed_everything
from optatlas.pipeline.step import Step
from optatlas.studies.shared.corpora.workloads import Workloads
from optatlas.training.compression.links import Hook
from optatlas.training.compression.pair import on_ranks
from optatlas.training.compression.race import attach, from_first_rank, parallel, rank_clock
from optatlas.training.optim.methods import adamw
from optatlas.training.settings import Tuning
from optatlas.training.trainer import History
from optatlas.training.tuning import Trial, best_trial, on_edge, tune

POINTS = 20


@dataclass(frozen=True)
class Run:
    history: History
    test: float | None
    sent: list[int]
    """Bytes from one rank, up to each of the history's steps."""


def train(source: Workloads, lr: float, seed: int, rank: int) -> Run:
    step, sent = source.step, list[int]()
    try:
        alone = source.build(seed)
    except InputError as error:
        if not source.function:
            raise
        raise InputError(f"{error} (a function of a point needs the key start)") from error
    optimizer: torch.optim.Optimizer
    if step.setting("optimizer", str) == "adamw":
        optimizer = adamw(alone.model, lr)
    else:
        optimizer = torch.optim.SGD(alone.model.parameters(), lr, momentum=0.9)
    workload = parallel(alone, seed)
    count = attach(Hook.parse(step.method_name), workload.model, optimizer)  # type: ignore[arg-type]
    optimizer.register_step_post_hook(lambda *_: sent.append(count(len(sent) + 1)))
    seed_everything(derive_seed(seed, "rank", rank))  # each rank has its own dropout
    label = f"rate {lr:.3g}, seed {seed}"
    history = source.fit(workload, optimizer, seed, points=POINTS, timer=rank_clock, label=label)
    return Run(history, source.test_loss(workload), [sent[at - 1] for at in history.steps])


def main(step: Step) -> None:
    source, (first, *others) = Workloads(step), step.spec.seeds

    def work(rank: int) -> tuple[list[Trial], list[Run]]:
        torch.set_num_threads(1)
        if step.device != "cpu":
            torch.cuda.set_device(rank % torch.cuda.device_count())
        runs: dict[float, Run] = {}

        def loss(lr: float, options: Any) -> float:
            runs[lr] = train(source, lr, first, rank)
            return from_first_rank(runs[lr].history.validation)

        with source.running(watched=not rank):
            trials = tune(loss, step.setting("tuning", Tuning))
            lr = best_trial(trials).lr
            return trials, [runs[lr], *(train(source, lr, seed, rank) for seed in others)]

    trials, runs = on_ranks(work, step.setting("workers", int))
    step.measure("best_rate", best_trial(trials).lr, seed=first)
    step.measure("rate_on_edge", on_edge(trials), seed=first)
    for _, run in zip(step.seeds(), runs, strict=True):
        at = run.history.steps
        step.measure("validation_loss", run.history.validation, source.unit)
        if run.test is not None:
            step.measure("test_loss", run.test, source.unit)
        if at:
            step.measure("bytes_per_step", run.sent[-1] / at[-1])
            step.measure("step_time", 1e3 * run.history.seconds[-1] / at[-1], "ms", timed=True)
        step.trace("validation_loss", run.history.losses, source.unit, x_name="step", x=at)
        step.trace("bytes", run.sent, x_name="step", x=at)
        step.trace("computing", run.history.seconds, "s", x_name="step", x=at, timed=True)
