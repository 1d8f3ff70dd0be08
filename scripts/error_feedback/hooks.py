"""Our hooks beside torch's, each at its best rate, on two real gloo processes."""

from typing import Any

import torch
import torch._dynamo  # DDP imports it, and once before the fork is cheaper than twice after

from optatlas.core.progress import track
from optatlas.core.seeds import derive_seed
from optatlas.pipeline.step import Step
from optatlas.training.compression.pair import on_two_ranks
from optatlas.training.compression.trial import HOOKS, Trained, Trial

PROBLEM, FACTOR = "MLP on two processes", 3


def main(step: Step) -> None:
    settings = step.setting("hooks", dict[str, Any])
    steps, rates = settings["steps"], sorted(settings["rates"])

    def tuned(hook: str) -> float:
        def loss(lr: float) -> float:
            return Trial(hook, lr, steps, derive_seed(0, "tuning")).run().validation

        if len(rates) == 1:
            return rates[0]
        found = {lr: loss(lr) for lr in rates}
        edges = {rates[0]: rates[0] / FACTOR, rates[-1]: rates[-1] * FACTOR}
        if further := edges.get(min(found, key=found.__getitem__)):
            found[further] = loss(further)
        return min(found, key=found.__getitem__)

    def work(rank: int) -> list[tuple[str, float, int, Trained]]:
        chosen = {hook: tuned(hook) for hook in (HOOKS if rank else track(HOOKS, "hooks"))}
        return [
            (hook, lr, seed, Trial(hook, lr, steps, seed).run())
            for hook, lr in chosen.items()
            for seed in step.spec.seeds
        ]

    torch.set_num_threads(1)
    for hook, lr, seed, run in on_two_ranks(work):
        labels: dict[str, Any] = {"problem": PROBLEM, "method": hook, "seed": seed}
        step.measure("test_loss", run.test, "nats", **labels)
        step.measure("bytes_per_step", run.bytes_sent / steps, **labels)
        step.measure("best_rate", lr, **labels)
