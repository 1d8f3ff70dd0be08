"""Running some of the blocks of any workload.

The workload's own loss is called on every stage. Blocks of earlier stages return a
stand-in, the stage's first block is given the activations that it received, and the call is cut
short at the next stage's first block. So masks, positions and labels need no special handling.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from optatlas.core.errors import InputError, suggest
from optatlas.core.seeds import derive_seed
from optatlas.training.batches import seeded
from optatlas.training.mecefo.dropin import Degraded
from optatlas.training.mecefo.patches import Forward, patched
from optatlas.training.mecefo.settings import Parts, Savings
from optatlas.training.workload import Workload

ONE_TENSOR = "each block must pass one tensor to the next, and nothing else to later ones"
_LISTS = nn.ModuleList | nn.Sequential | nn.ModuleDict
_USUAL = {
    "attention": re.compile(r"(self_?)?(attn|attention)"),
    "feed_forward": re.compile(r"mlp|ffn?|feed_?forward|linear[12]|fc[12]"),
}


def _size(module: nn.Module) -> int:
    return sum(p.numel() for p in module.parameters() if p.requires_grad)


def find_blocks(model: nn.Module, name: str | None) -> list[nn.Module]:
    """The entries with trained weights of the named list, or of the list with the most weights."""
    found = {
        key: [block for block in module.children() if _size(block)]
        for key, module in model.named_modules()
        if isinstance(module, _LISTS) and _size(module)
    }
    if name is not None and name not in found:
        known = [key or repr(key) for key in found]
        raise InputError(f"stack: '{name}' is no list of trained blocks; {suggest(name, known)}")
    if not found:
        raise InputError(
            "the model has no list of blocks; keep them in an nn.ModuleList or an nn.Sequential"
        )
    if name is None:
        name = max(found, key=lambda key: (len(found[key]) > 1, sum(map(_size, found[key]))))
    return found[name]


def _find_parts(blocks: Sequence[nn.Module], parts: Parts, key: str) -> list[list[nn.Module]]:
    if (names := getattr(parts, key)) is None:
        usual = _USUAL[key].fullmatch
        return [[part for name, part in b.named_children() if usual(name)] for b in blocks]
    inside = [dict(block.named_modules()) for block in blocks]
    for name in names:
        if not any(name in each for each in inside):
            known = dict.fromkeys(other for each in inside for other in each if other)
            raise InputError(f"{key}: no block has a part '{name}'; {suggest(name, known)}")
    return [[each[name] for name in names if name in each] for each in inside]


class _Reached(BaseException):
    """Ends a stage's call. It is no ``Exception``, which the model's own code might catch."""


@dataclass
class Pass:
    """One micro-batch on one stage."""

    blocks: Sequence[int]
    received: Tensor | None
    seed: int
    """With a block's number it fixes that block's dropout, whichever rank computes it."""
    degraded: Mapping[int, Degraded] = field(default_factory=dict)
    stand_ins: list[tuple[int, Tensor]] = field(default_factory=list)
    """What earlier stages' blocks returned here. A gradient in one shows that it was used."""


class Stack:
    """A workload, seen as a list of blocks.

    Attributes:
        lengths: For each block, the length of the tuple that it returns, or 0 for a tensor.
        called: The blocks that the last pass went through, in order.
    """

    def __init__(self, workload: Workload, parts: Parts) -> None:
        self.workload, self.blocks = workload, find_blocks(workload.model, parts.stack)
        self.attention = _find_parts(self.blocks, parts, "attention")
        self.feed_forward = _find_parts(self.blocks, parts, "feed_forward")
        self.lengths, self.called = [0] * len(self.blocks), list[int]()

    def degrader(self, block: int, savings: Savings) -> Degraded:
        """What makes the savings in one block. It never refreshes its bases."""
        return Degraded(
            self.attention[block] if savings.skip else (),
            self.feed_forward[block],
            savings.rank,
            refresh=2**62,
            recompute=savings.recompute,
            low_rank=savings.low_rank,
        )

    def forward(self, run: Pass, batch: Any) -> Tensor:
        """What the next stage's first block takes, or the loss on the last stage."""
        self.called = []
        with self._only(run), ExitStack() as stack:
            for degraded in run.degraded.values():
                stack.enter_context(degraded)
            try:
                with seeded(run.seed):
                    _seed(run.seed, self.blocks[run.blocks[0]])
                    loss = self.workload.loss_on(batch)
            except _Reached as reached:
                return reached.args[0]
        if run.blocks[-1] < len(self.blocks) - 1:
            raise InputError(f"block {run.blocks[-1] + 1} was not called; every batch must use it")
        return loss

    def backward(self, run: Pass, output: Tensor, gradient: Tensor | None) -> None:
        """The backward pass, in which a checkpoint may call the blocks again."""
        with self._only(run), seeded(run.seed):
            output.backward(gradient)
        for index, stand_in in run.stand_ins:
            if has_gradient(stand_in):
                raise InputError(f"a shortcut uses the output of block {index}; {ONE_TENSOR}")

    @contextmanager
    def _only(self, run: Pass) -> Iterator[None]:
        blocks = enumerate(self.blocks[: run.blocks[-1] + 2])
        with patched({b: partial(self._call, run, i, b.forward) for i, b in blocks}):
            yield

    def _call(self, run: Pass, index: int, forward: Forward, /, *args: Any, **kwargs: Any) -> Any:
        if index and not (args and isinstance(args[0], Tensor) and args[0].is_floating_point()):
            raise InputError(f"block {index} must take its activations as its first argument")
        if index > run.blocks[-1]:
            raise _Reached(args[0])
        if index < run.blocks[0]:
            x = args[0] if args and isinstance(args[0], Tensor) else torch.zeros(())
            kind = x.dtype if index else torch.float32  # the first may be given tokens
            stand_in = torch.ones((), dtype=kind, device=x.device, requires_grad=True)
            run.stand_ins.append((index, stand_in))
            x = stand_in.expand(x.shape).clone()
            return (x, *[None] * (self.lengths[index] - 1)) if self.lengths[index] else x
        if index == run.blocks[0] and run.received is not None:
            args = (run.received.clone(), *args[1:])  # the block may write into its input
        self.called.append(index)
        _seed(derive_seed(run.seed, index), self.blocks[index])
        output = forward(*args, **kwargs)
        self.lengths[index] = len(output) if isinstance(output, tuple | list) else 0
        return output


def has_gradient(tensor: Tensor) -> bool:
    """Zeros do not count: a checkpoint passes them to inputs that it did not use."""
    return tensor.grad is not None and bool(tensor.grad.any())


def _seed(seed: int, block: nn.Module) -> None:
    torch.default_generator.manual_seed(seed)
    if next(block.parameters()).is_cuda:
        torch.cuda.manual_seed(seed)


def release(weights: Iterable[Tensor], device: torch.device) -> None:
    """Make weights zeros of the same shape that take no memory."""
    for weight in weights:
        weight.grad = None
        weight.data = torch.zeros((), device=device).expand(weight.shape)
