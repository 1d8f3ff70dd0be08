"""Training a workload on real DDP ranks, with each way of sending its gradients."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch._C._distributed_c10d import GradBucket
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks, powerSGD_hook
from torch.nn.parallel import DistributedDataParallel

from optatlas.numerics.compressors import Compressor
from optatlas.training.batches import Batches
from optatlas.training.compression.hook import FeedbackState, feedback_hook
from optatlas.training.compression.links import Hook
from optatlas.training.trainer import clock
from optatlas.training.workload import Workload

PLAIN_STEPS = 2
"""Torch's PowerSGD must send this many first steps whole."""


class _Loss(nn.Module):
    """DDP wraps the loss with the model, so that the loss may use any of the model's methods."""

    def __init__(self, workload: Workload) -> None:
        super().__init__()
        self.model, self._loss_on = workload.model, workload.loss_on

    def forward(self, batch: Any) -> Tensor:
        return self._loss_on(batch)


@dataclass(frozen=True)
class _Share:
    """Every rank draws the same stream of batches, and keeps its own turn's."""

    source: Iterable[Any]
    seed: int

    def __iter__(self) -> Iterator[Any]:
        batches = Batches(self.source, self.seed)
        for number in itertools.count(distributed.get_rank(), distributed.get_world_size()):
            yield from batches.of_step(number)


def parallel(workload: Workload, seed: int, **options: Any) -> Workload:
    """This rank's part of a workload that every rank has built alike. ``options`` are DDP's."""
    workload.model.train()
    ddp = DistributedDataParallel(_Loss(workload), find_unused_parameters=True, **options)

    def loss(model: DistributedDataParallel, batch: Any) -> Tensor:
        return model(batch) if model.training else model.module(batch)

    return replace(workload, model=ddp, train=_Share(workload.train, seed), loss=loss)


def attach(
    hook: Hook, model: DistributedDataParallel, optimizer: torch.optim.Optimizer
) -> Callable[[int], int]:
    """Register a hook. The result gives the bytes that a rank has sent after so many steps."""
    trained = [p for p in model.parameters() if p.requires_grad]
    dense = sum(p.nbytes for p in trained)
    if hook.kind == "all-reduce":  # DDP's own, with no hook in Python
        return lambda steps: steps * dense
    if hook.kind == "fp16":
        model.register_comm_hook(None, default_hooks.fp16_compress_hook)
        return lambda steps: steps * 2 * sum(p.numel() for p in trained)
    if hook.kind == "PowerSGD":
        rank = int(Compressor.parse(hook.compressor).amount)
        power = powerSGD_hook.PowerSGDState(None, rank, start_powerSGD_iter=PLAIN_STEPS)
        model.register_comm_hook(power, _in_turn)
        size = trained[0].element_size()
        return lambda steps: size * power.compression_stats()[2] + min(steps, PLAIN_STEPS) * dense
    state = FeedbackState(model, hook.compressor, hook.kind, optimizer=optimizer)
    model.register_comm_hook(state, feedback_hook)
    return lambda steps: state.bytes_sent


def _in_turn(state: Any, bucket: GradBucket) -> torch.futures.Future[Tensor]:
    """Torch's hook starts collectives from callbacks. On gloo those of two buckets could then
    start in a different order on each rank, or leave no thread to serve them."""
    (future := powerSGD_hook.powerSGD_hook(state, bucket)).wait()
    return future


def rank_clock(device: torch.device) -> float:
    """Seconds of work, with that of the threads in which hooks finish, and no waiting on a CPU."""
    return time.process_time() if device.type == "cpu" else clock(device)


def from_first_rank(value: float) -> float:
    """Rank 0's figure, so that all ranks make the same choice."""
    distributed.broadcast(shared := torch.tensor(value, dtype=torch.float64), 0)
    return float(shared)
