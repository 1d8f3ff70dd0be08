"""Any workload, in the form that ranks can share out."""

import itertools
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils import _pytree

from optatlas.core.errors import InputError
from optatlas.core.seeds import derive_seed
from optatlas.training.batches import Batches, seeded, to_device
from optatlas.training.mecefo.cuts import Cut, find_cut, trained
from optatlas.training.mecefo.dropin import Degraded
from optatlas.training.mecefo.patches import Switch
from optatlas.training.mecefo.plans import TIED
from optatlas.training.mecefo.settings import Job, Parts
from optatlas.training.mecefo.sources import Source
from optatlas.training.mecefo.stack import Pass, Stack, has_gradient, release
from optatlas.training.mecefo.states import State
from optatlas.training.mecefo.units import micro_batches
from optatlas.training.trainer import fixed_windows
from optatlas.training.workload import Workload

RECOMPUTING = "torch._dynamo"
"""The first recomputation imports this, which would hold up a takeover for seconds."""
CURVE_BATCHES = 16
"""How many of a workload's validation batches the curve is measured on."""


class Stacked:
    """A workload. A rank builds all of it, and then frees the weights that it does not hold.

    Args:
        job: Its count of blocks is replaced by the model's.
        source: Builds the workload.
        parts: Where its blocks are.
        seed: The run's.
        device: Where it computes.
        cut: What the supervisor found, as JSON. Without it, the model is examined here.
    """

    def __init__(
        self,
        job: Job,
        source: Source,
        parts: Parts,
        seed: int,
        device: torch.device,
        cut: Mapping[str, Any] | None = None,
    ) -> None:
        self._source, self._seed, self._device = source, seed, device
        self.workload = source.workload(job, seed)
        model = self.workload.model.train()
        self._weights, self._validation = trained(model), list[Any]()
        self._frozen = {n: p for n, p in model.named_parameters() if not p.requires_grad}
        self._released: dict[str, nn.Parameter] = {}
        self._constants = fingerprint([*self._frozen.values(), *model.buffers()])
        if cut:
            cut = dict(cut)
            if cut.pop("constants") != self._constants:
                raise InputError(
                    "two processes built different buffers or frozen weights; draw them with the "
                    "global generators, or with one that is given the seed"
                )
            release(self._weights.values(), device)
        model.to(device)
        self._versions = {name: weight._version for name, weight in self._frozen.items()}
        with source.blamed():
            self._stack = stack = Stack(self.workload, parts)
            if job.stages > (count := len(stack.blocks)):
                raise InputError(
                    f"{job.stages} stages need a block each, and the model has {count}; "
                    "lower stages"
                )
            self.job = job.replace(model={"blocks": count})
            self._rewind()
            self.cut = Cut(**cut) if cut else find_cut(stack, self.batches(0, [0])[0], job.savings)
        stack.lengths = list(self.cut.lengths)
        self.indices = [*range(count), *({TIED} & set(self.cut.places.values()))]
        self._matrices = {
            weight
            for block in stack.blocks
            for layer in block.modules()
            for weight in layer.parameters(recurse=False)
            if weight.ndim > 1 and not isinstance(layer, nn.Embedding)
        }

    def described(self) -> dict[str, Any]:
        """For ranks: the cut, and the modules that are worth importing before they train."""
        homes = {type(module).__module__ for module in self.workload.model.modules()}
        imports = sorted(name for name in homes if name.startswith("transformers."))
        return {
            "cut": asdict(self.cut) | {"constants": self._constants},
            "imports": [*imports, RECOMPUTING],
        }

    def identity(self) -> list[Any]:
        """Tells this model's checkpoints from another's."""
        shapes = [(name, *weight.shape) for name, weight in self._weights.items()]
        return [zlib.crc32(repr((shapes, self.cut)).encode()), fingerprint(self.batches(0, [0]))]

    def new_unit(self, index: int) -> State:
        """Room for the tensors that go with a block."""
        names = [name for name, place in self.cut.places.items() if place == index]
        weights = [self._weights[name] for name in names]
        decays = [weight in self._matrices for weight in weights]
        skipped = [name in self.cut.skipped for name in names]
        return State(self.job, index, weights, decays, skipped, str(self._device))

    def save(self, checkpoint: Path) -> None:
        """Write the weights as they are, with a new optimiser."""
        for index in self.indices:
            (unit := self.new_unit(index)).copy_weights()
            unit.save(checkpoint)

    def hold(self, units: Sequence[State]) -> None:
        """Compute with these, and free every other trained weight."""
        Switch.remove_all(self.workload.model)
        release(self._weights.values(), self._device)
        for unit in units:
            unit.bind()
        held = {weight for unit in units for weight in unit.weights}
        self._released = {name: w for name, w in self._weights.items() if w not in held}

    def _rewind(self) -> None:
        size = self.job.replicas * self.job.accumulation
        self._batches, self._step = Batches(self.workload.train, self._seed, size), 0

    def batches(self, step: int, numbers: Sequence[int]) -> list[Any]:
        """The batches that ``fit`` would draw with replicas x accumulation in a step."""
        if self._source.function is None:
            return micro_batches(self._source.corpus.train, self.job, self._seed, step, numbers)
        if step < self._step:
            self._rewind()
        self._step = step
        with self._source.blamed():
            drawn = self._batches.of_step(step)
        return [drawn[number] for number in numbers]

    def validation(self) -> Sequence[Any]:
        """A quarter of a corpus's fixed windows, or a workload's first batches."""
        if self._source.function is None:
            windows = fixed_windows(self._source.corpus.validation, self.job)
            return windows[::4].split(self.job.batch)
        if not self._validation:
            with self._source.blamed(), seeded(0):
                self._validation = list(itertools.islice(self.workload.validation, CURVE_BATCHES))
                if not self._validation:
                    raise InputError("validation gives no batch")
        return self._validation

    def size(self, batch: Any) -> int:
        """As the workload counts examples."""
        return self.workload.size(batch)

    def shape(self, batch: Any) -> None:
        """It is not known beforehand."""
        return

    def forward(
        self, units: Sequence[Any], batch: Any, x: Tensor | None, degraded: bool, seed: int
    ) -> tuple[Tensor, Any]:
        """Call the workload's loss on these blocks alone."""
        blocks = [unit for unit in units if unit.index != TIED]
        for unit in units if blocks[0].index == 0 else blocks:  # two ends make one gradient
            unit.count(degraded)
        savers: dict[int, Degraded] = {}
        for unit in blocks if degraded else ():
            unit.bases = unit.bases or self._stack.degrader(unit.index, self.job.savings)
            savers[unit.index] = unit.bases
        run = Pass([unit.index for unit in blocks], x, derive_seed(self._seed, seed), savers)
        with self._source.blamed(), _evaluating_without_gradients(self.workload.model):
            return self._stack.forward(run, to_device(batch, self._device)), run

    def backward(self, record: Any, output: Tensor, gradient: Tensor | None) -> None:
        """Add to the gradients. One batch decided the cut, so every other is checked against it."""
        with self._source.blamed():
            self._stack.backward(record, output, gradient)
        for name in (name for name, weight in self._released.items() if has_gradient(weight)):
            raise InputError(
                f"{name} is used on a stage where the first batch did not use it; begin with a "
                "batch that uses every weight, or set stages=1"
            )
        for name in (n for n, w in self._frozen.items() if w._version != self._versions[n]):
            raise InputError(
                f"{name} is frozen but changes in training, and a takeover would lose it"
            )

    def assembled(self, checkpoint: Path) -> Workload:
        """The workload, with the checkpoint's weights."""
        Switch.remove_all(self.workload.model)
        for index in self.indices:
            (unit := self.new_unit(index)).load(checkpoint)
            for weight, value in zip(unit.weights, unit.values, strict=True):
                weight.data = value.clone()
        return self.workload


@contextmanager
def _evaluating_without_gradients(model: nn.Module) -> Iterator[None]:
    training = [] if torch.is_grad_enabled() else [m for m in model.modules() if m.training]
    for module in training:
        module.training = False
    try:
        yield
    finally:
        for module in training:
            module.training = True


def fingerprint(batch: Any) -> int:
    """A checksum of a batch's contents, small enough for float32 to hold."""
    total = 0
    for leaf in _pytree.tree_leaves(batch):
        if isinstance(leaf, Mapping):  # a tokenizer's output
            total += fingerprint(dict(leaf))
        elif is_dataclass(leaf):
            total += fingerprint([getattr(leaf, field.name) for field in fields(leaf)])
        elif isinstance(leaf, np.ndarray) and leaf.dtype != object:
            total = zlib.crc32(leaf.tobytes(), total % 2**32)
        elif isinstance(leaf, str | int | float):
            total = zlib.crc32(ascii(leaf).encode(), total % 2**32)
        elif isinstance(leaf, Tensor) and leaf.layout == torch.strided and leaf.numel():
            flat = leaf.detach().cpu().flatten().clone(memory_format=torch.contiguous_format)
            total = zlib.crc32(flat.view(torch.uint8).numpy().data, total % 2**32)
    return total % 2**24
