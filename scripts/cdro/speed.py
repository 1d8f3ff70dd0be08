"""A whole repair beside full fine-tuning on the same triples, in time and optimiser state."""

import tempfile
from collections.abc import Iterator

import torch

from optatlas.report.speed import Row
from optatlas.training.cdro.hub import load_backbone
from optatlas.training.cdro.methods import cdro, full
from optatlas.training.cdro.policy import Policy
from optatlas.training.cdro.preparing import Data, prepare_problem
from optatlas.training.cdro.saved import save_policy
from optatlas.training.cdro.settings import Problem, Repair
from optatlas.training.cdro.trainer import clock

PEER = "full fine-tuning"


def race(
    name: str, model: str, data: Data, settings: Repair, turns: int, lr: float, device: str = "cpu"
) -> Iterator[Row]:
    times: list[list[float]] = [[], []]
    states = [0.0, 0.0]
    for _ in range(turns):
        for i, method in enumerate((cdro, full)):
            policy = Policy(load_backbone(model, device), data.task)
            start = clock(policy)
            states[i] = method(policy, data.train, lr, settings, 0).state_bytes / 1e6
            times[i].append(clock(policy) - start)
    work = f"{settings.steps} steps of {settings.batch} triples, {name} ({device})"
    yield Row(work, min(times[0]), PEER, min(times[1]), at_most=None if data.task.free else 1.2)
    if not data.task.free:
        yield Row(f"optimiser state, {name}", states[0], PEER, states[1], "MB")


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        policy, data = prepare_problem(Problem(task="destinations", bias_steps=150))
        save_policy(folder, policy)
        yield from race("built-in model, free answers", folder, data, Repair(), 2, 0.01)
        policy, data = prepare_problem(Problem())
        save_policy(folder, policy)
        yield from race("built-in model", folder, data, Repair(), 9, 0.01)
    for device in ["cpu", *["cuda"] * torch.cuda.is_available()]:
        settings, turns = Repair(steps=10, batch=4), 1 if device == "cpu" else 3
        yield from race("distilgpt2", "distilbert/distilgpt2", data, settings, turns, 1e-4, device)
