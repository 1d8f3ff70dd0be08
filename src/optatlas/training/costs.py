"""What a training step costs with each optimiser."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from optatlas.formats.corpus import Corpus
from optatlas.training.batches import Batches
from optatlas.training.settings import Training
from optatlas.training.trainer import accumulate, clock, corpus_workload, device_of
from optatlas.training.workload import Workload

TURN = 10
"""Steps in a turn: a whole number of every built-in method's intervals."""


@dataclass(frozen=True)
class StepCost:
    """Seconds a step in each turn, and memory."""

    whole: np.ndarray
    optimizer: np.ndarray
    state_bytes: int
    peak_bytes: int | None
    """On a GPU: the most that its turns added to what was already allocated."""


def step_costs(
    runs: Mapping[str, tuple[nn.Module, torch.optim.Optimizer]],
    corpus: Corpus,
    training: Training,
    turns: int,
) -> dict[str, StepCost]:
    """:func:`workload_costs` for language models on a corpus."""
    loads = {name: (corpus_workload(m, corpus, training), o) for name, (m, o) in runs.items()}
    return workload_costs(loads, training, turns)


def workload_costs(
    runs: Mapping[str, tuple[Workload, torch.optim.Optimizer]], training: Training, turns: int
) -> dict[str, StepCost]:
    """Train the models in turns, so that changes in the machine's speed hit all alike.

    A first turn is not counted.
    """
    seconds = {name: np.zeros((turns + 1, 2)) for name in runs}
    peaks: dict[str, int] = {}
    batches = {name: Batches(run[0].train, 0, training.accumulation) for name, run in runs.items()}
    for turn in range(turns + 1):
        for name, (workload, optimizer) in runs.items():
            device = device_of(workload.model)
            if on_gpu := device.type == "cuda":
                torch.cuda.reset_peak_memory_stats(device)
                before = torch.cuda.memory_allocated(device)
            for step in range(turn * TURN, (turn + 1) * TURN):
                start = clock(device)
                accumulate(workload, batches[name].of_step(step), training.clip)
                middle = clock(device)
                optimizer.step()
                seconds[name][turn] += (clock(device) - np.array([start, middle])) / TURN
            if on_gpu:
                peaks[name] = torch.cuda.max_memory_allocated(device) - before
    return {
        name: StepCost(
            seconds[name][1:, 0], seconds[name][1:, 1], _state_bytes(optimizer), peaks.get(name)
        )
        for name, (_, optimizer) in runs.items()
    }


def _state_bytes(optimizer: torch.optim.Optimizer) -> int:
    values = (value for state in optimizer.state.values() for value in state.values())
    return sum(value.nbytes for value in values if isinstance(value, torch.Tensor))
