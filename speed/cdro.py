"""A whole repair beside full fine-tuning on the same triples, in time and optimiser state."""

import tempfile
from collections.abc import Iterator

import torch

from optatlas.report.speed import Row
from optatlas.studies.cdro.timing import race
from optatlas.training.cdro.preparing import Data, prepare_problem
from optatlas.training.cdro.saved import save_policy
from optatlas.training.cdro.settings import Effort, Problem

PEER, USUAL = "full fine-tuning", Effort(steps=60, batch=12)


def timed(
    name: str, model: str, data: Data, effort: Effort, turns: int, device: str = "cpu"
) -> Iterator[Row]:
    seconds, states = race(model, data, effort, turns, device)
    work = f"{effort.steps} steps of {effort.batch} triples, {name} ({device})"
    yield Row(work, seconds[0].mean(), PEER, seconds[1].mean(), at_most=1.2)
    if not data.task.free:
        yield Row(f"optimiser state, {name}", states[0] / 1e6, PEER, states[1] / 1e6, "MB")


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        policy, data = prepare_problem(Problem(task="destinations", bias_steps=150))
        save_policy(folder, policy)
        yield from timed("built-in model, free answers", folder, data, USUAL, 2)
        policy, data = prepare_problem(Problem())
        save_policy(folder, policy)
        yield from timed("built-in model", folder, data, USUAL, 12)
    for device in ["cpu", *["cuda"] * torch.cuda.is_available()]:
        effort, turns = Effort(steps=10, batch=4), 1 if device == "cpu" else 4
        yield from timed("distilgpt2", "distilbert/distilgpt2", data, effort, turns, device)
