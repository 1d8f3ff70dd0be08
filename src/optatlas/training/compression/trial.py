"""A data-parallel MLP that learns a random teacher, for comparing hooks at equal bytes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, distributed, nn
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks, powerSGD_hook
from torch.nn.parallel import DistributedDataParallel

from optatlas.core.seeds import derive_seed
from optatlas.numerics.compressors import Compressor
from optatlas.training.compression.hook import FeedbackState, feedback_hook
from optatlas.training.trainer import schedule

WIDTHS, BATCH, HELD_OUT, RANK, WHOLE_BELOW = (32, 128, 128, 10), 64, 4096, 2, 256
_PLAIN_STEPS = 2
"""Torch's PowerSGD must send this many first steps whole."""
Attach = Callable[[DistributedDataParallel, torch.optim.Optimizer], Callable[[int], int]]
"""Registers a hook. Its result gives the bytes that a rank has sent after so many steps."""


def _network(seed: int, widths: tuple[int, ...] = WIDTHS) -> nn.Module:
    torch.manual_seed(seed)
    layers = [nn.Linear(a, b) for a, b in pairwise(widths)]
    return nn.Sequential(*[part for layer in layers for part in (layer, nn.ReLU())][:-1])


def _dense_bytes(model: nn.Module) -> int:
    return sum(p.nbytes for p in model.parameters())


def _torch_hook(hook: Callable[..., object], share: float) -> Attach:
    def attach(model: DistributedDataParallel, _: object) -> Callable[[int], int]:
        model.register_comm_hook(None, hook)
        return lambda steps: round(share * steps * _dense_bytes(model))

    return attach


def _torch_power(model: DistributedDataParallel, _: object) -> Callable[[int], int]:
    state = powerSGD_hook.PowerSGDState(None, RANK, start_powerSGD_iter=_PLAIN_STEPS)
    model.register_comm_hook(state, powerSGD_hook.powerSGD_hook)
    return lambda steps: 4 * state.compression_stats()[2] + _PLAIN_STEPS * _dense_bytes(model)


def _ours(scheme: str, compressor: str) -> Attach:
    def attach(model: DistributedDataParallel, sgd: torch.optim.Optimizer) -> Callable[[int], int]:
        rule = Compressor.parse(compressor) if compressor != "topk" else _equal_top_k(model)
        state = FeedbackState(model, rule, scheme, optimizer=sgd, whole_below=WHOLE_BELOW)
        model.register_comm_hook(state, feedback_hook)
        return lambda steps: state.bytes_sent

    return attach


def _equal_top_k(model: nn.Module) -> Compressor:
    """The top-k that sends no more than the power step."""
    shapes = [tuple(p.shape) for p in model.parameters() if p.numel() >= WHOLE_BELOW]
    entries = sum(map(Compressor("powersgd", RANK).payload, shapes)) // 8 - len(shapes)
    return Compressor("topk", 100 * entries / sum(map(math.prod, shapes)), percent=True)


HOOKS: dict[str, Attach] = {
    "torch all-reduce": _torch_hook(default_hooks.allreduce_hook, 1),
    "torch fp16": _torch_hook(default_hooks.fp16_compress_hook, 0.5),
    "torch PowerSGD": _torch_power,
    "EF, power step": _ours("ef", f"powersgd:{RANK}"),
    "EF, top-k": _ours("ef", "topk"),
    "EF21, top-k": _ours("ef21", "topk"),
    "CGD, top-k": _ours("cgd", "topk"),
    "EF, sign": _ours("ef", "sign"),
}


@dataclass(frozen=True)
class Trained:
    """How a run ended. Its losses are infinite if it diverged."""

    validation: float
    test: float
    bytes_sent: int


class Trial:
    """One run, on a rank of the default group: SGD with momentum 0.9 and a cosine schedule."""

    def __init__(self, hook: str, lr: float, steps: int, seed: int) -> None:
        self._teacher = _network(derive_seed(0, "teacher"), (WIDTHS[0], 64, WIDTHS[-1]))
        self.model = DistributedDataParallel(_network(seed))
        self._sgd = torch.optim.SGD(self.model.parameters(), lr, momentum=0.9)
        self._sent, self._lr, self._steps = HOOKS[hook](self.model, self._sgd), lr, steps
        self._rng = torch.Generator().manual_seed(derive_seed(seed, distributed.get_rank()))

    def _loss(self, model: nn.Module, count: int, rng: torch.Generator) -> Tensor:
        x = torch.randn(count, WIDTHS[0], generator=rng)
        with torch.no_grad():
            labels = self._teacher(4 * x).argmax(1)
        return nn.functional.cross_entropy(model(x), labels)

    def step(self, step: int) -> None:
        """One step."""
        self._sgd.param_groups[0]["lr"] = self._lr * schedule(step, self._steps)
        self._sgd.zero_grad()
        self._loss(self.model, BATCH, self._rng).backward()
        self._sgd.step()

    def run(self) -> Trained:
        """All of them, then the loss on fresh examples."""
        for step in range(self._steps):
            self.step(step)
        rng = torch.Generator().manual_seed(derive_seed(0, "held out"))
        with torch.no_grad():
            losses = [self._loss(self.model.module, HELD_OUT, rng).item() for _ in range(2)]
        validation, test = (loss if math.isfinite(loss) else math.inf for loss in losses)
        return Trained(validation, test, self._sent(self._steps))
