"""What a job trains, as its ranks and its supervisor see it; and our own model in that form."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor

from optatlas.training.mecefo.settings import Job
from optatlas.training.mecefo.sources import Source
from optatlas.training.mecefo.states import State
from optatlas.training.mecefo.units import Unit, assemble, micro_batches
from optatlas.training.model import next_token_loss
from optatlas.training.trainer import autocast, corpus_workload, fixed_windows
from optatlas.training.workload import Workload


class Staged(Protocol):
    """A model whose blocks can be held by different ranks."""

    job: Job
    indices: list[int]
    """The blocks' numbers, and then ``TIED`` if the two ends share weights."""

    def new_unit(self, index: int) -> State:
        """Room for a block's state."""

    def hold(self, units: Sequence[State]) -> None:
        """Compute with these from now on."""

    def batches(self, step: int, numbers: Sequence[int]) -> list[Any]:
        """Some of a step's micro-batches."""

    def validation(self) -> Sequence[Any]:
        """The batches of the validation curve."""

    def size(self, batch: Any) -> int:
        """The examples in a batch."""

    def shape(self, batch: Any) -> Sequence[int] | None:
        """Of the activations between blocks, where it is known beforehand."""

    def forward(
        self, units: Sequence[Any], batch: Any, x: Tensor | None, degraded: bool, seed: int
    ) -> tuple[Tensor, Any]:
        """The activations after ``units`` or the loss, and what :meth:`backward` needs."""

    def backward(self, record: Any, output: Tensor, gradient: Tensor | None) -> None:
        """Add to the gradients."""

    def assembled(self, checkpoint: Path) -> Workload:
        """The whole model from a checkpoint, with its data."""


class BuiltIn:
    """Our language model, of which a rank builds only its own blocks."""

    def __init__(self, job: Job, source: Source, seed: int, device: torch.device) -> None:
        self.job, self._corpus, self._seed, self._device = job, source.corpus, seed, device
        self.indices = list(range(job.layout.blocks))

    def new_unit(self, index: int) -> Unit:
        """A block with its first weights."""
        return Unit(self.job, self._corpus.vocabulary, self._seed, index, str(self._device))

    def hold(self, units: Sequence[State]) -> None:
        """Each unit is a module of its own, so there is nothing to do."""

    def batches(self, step: int, numbers: Sequence[int]) -> list[Any]:
        """Windows of training text."""
        return micro_batches(self._corpus.train, self.job, self._seed, step, numbers)

    def validation(self) -> Sequence[Any]:
        """A quarter of the fixed windows."""
        return fixed_windows(self._corpus.validation, self.job)[::4].split(4 * self.job.batch)

    def size(self, batch: Any) -> int:
        """Its windows."""
        return len(batch)

    def shape(self, batch: Any) -> Sequence[int]:
        """Windows, tokens and width."""
        return len(batch), batch.shape[1] - 1, self.job.model.figures[0]

    def forward(
        self, units: Sequence[Any], batch: Any, x: Tensor | None, degraded: bool, seed: int
    ) -> tuple[Tensor, Any]:
        """The activations or the loss. It draws no random numbers, and needs no record."""
        windows = batch.to(self._device)
        y = windows[:, :-1] if x is None else x
        with autocast(self._device):
            for unit in units:
                y = unit.forward(y, degraded)
        return next_token_loss(y, windows) if units[-1].index == self.indices[-1] else y, None

    def backward(self, record: Any, output: Tensor, gradient: Tensor | None) -> None:
        """Add to the gradients."""
        output.backward(gradient)

    def assembled(self, checkpoint: Path) -> Workload:
        """The language model, with the corpus."""
        units = [self.new_unit(index) for index in self.indices]
        for unit in units:
            unit.load(checkpoint)
        return corpus_workload(assemble(units), self._corpus, self.job, self._seed)
