"""One block with its optimiser state: what ranks hold, hand over and save."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor
from torch.optim.adamw import adamw

from optatlas.core.files import atomic
from optatlas.training.mecefo.blocks import Bases, block_bases, degraded_forward
from optatlas.training.mecefo.dropin import pack
from optatlas.training.mecefo.settings import Job
from optatlas.training.model import Block, LanguageModel
from optatlas.training.trainer import draw_windows, schedule


class Unit:
    """A block. The first has the embedding too, and the last the final norm and the head.

    Attributes:
        state: Weights, both of Adam's moments and each tensor's step count, as one vector.
        counts: For each tensor, the micro-batches whose gradients it has summed.
    """

    def __init__(self, job: Job, vocabulary: int, seed: int, index: int, device: str) -> None:
        self.job, self.index = job, index
        self.model = LanguageModel(job.model, vocabulary, seed, only=[index])
        block = self.model.blocks[str(index)]
        assert isinstance(block, Block)
        self.block, self.names = block, [name for name, _ in self.model.named_parameters()]
        self.weights: list[Tensor] = list(self.model.to(device).parameters())
        sizes = [weight.numel() for weight in self.weights]
        self.state = torch.zeros(3 * sum(sizes) + len(sizes), device=device)
        *vectors, steps = self.state.split([sum(sizes)] * 3 + [len(sizes)])
        values, self._means, self._squares = (
            [part.view_as(w) for part, w in zip(vector.split(sizes), self.weights, strict=True)]
            for vector in vectors
        )
        self._steps = steps.unbind()
        for weight, value in zip(self.weights, values, strict=True):
            weight.data = value.copy_(weight.detach())
        self._attends = [
            name.split(".")[-2] in ("norm1", "q", "k", "v", "o") for name in self.names
        ]
        self.bases: Bases | None = None
        self.counts = [0] * len(sizes)

    def begin(self, step: int) -> None:
        """Clear the gradients, and the bases if they are due."""
        self.counts = [0] * len(self.weights)
        for weight in self.weights:
            weight.grad = None
        if step % self.job.savings.refresh == 0:
            self.bases = None

    def forward(self, x: Tensor, degraded: bool = False) -> Tensor:
        """From tokens or activations, to activations or logits."""
        savings = self.job.savings
        if torch.is_grad_enabled():
            for i, attends in enumerate(self._attends):
                self.counts[i] += not (attends and degraded and savings.skip)
        if self.index == 0:
            x = self.model.embedding(x)
        if degraded:
            self.bases = self.bases or block_bases(self.block, savings)
            x = degraded_forward(self.block, x, self.bases, savings)
        else:
            x = self.block(x)
        return self.model.head(self.model.norm(x)) if hasattr(self.model, "head") else x

    @torch.no_grad()
    def update(self, gradients: Sequence[Tensor | None], step: int, norm: float) -> None:
        """AdamW's step, clipped by the whole model's ``norm``. It skips absent gradients."""
        job, scale = self.job, min(1.0, self.job.clip / (norm + 1e-6))
        found = {i: g.mul_(scale) for i, g in enumerate(gradients) if g is not None}
        hidden = [i for i in found if self.weights[i].ndim == 2 and "blocks" in self.names[i]]
        rest = [i for i in found if i not in hidden]
        for chosen, decay in ((hidden, job.weight_decay), (rest, 0.0)):
            lists = (self.weights, found, self._means, self._squares, self._steps)
            weights, slopes, first, second, steps = ([each[i] for i in chosen] for each in lists)
            adamw(
                weights, slopes, first, second, [], steps,
                fused=True, amsgrad=False, maximize=False, beta1=0.9, beta2=0.95, eps=1e-8,
                lr=job.lr * schedule(step, job.steps), weight_decay=decay,
            )  # fmt: skip

    def save(self, folder: Path) -> None:
        """Write this unit's part of a checkpoint."""
        with atomic(folder / f"{self.index}.safetensors") as partial:
            partial.write_bytes(save({"state": self.state.cpu()}))

    def load(self, folder: Path) -> None:
        """Read it back."""
        self.state.copy_(load_file(folder / f"{self.index}.safetensors")["state"])


def packed(units: Sequence[Unit]) -> Tensor:
    """The units' summed gradients and their counts, ready for an all-reduce."""
    weights = [weight for unit in units for weight in unit.weights]
    sums = [torch.zeros_like(w) if w.grad is None else w.grad for w in weights]
    return pack(sums, [count for unit in units for count in unit.counts])


def square_norm(gradients: Sequence[Tensor | None]) -> float:
    """The squared norm of one unit's gradient."""
    norms = torch._foreach_norm([g for g in gradients if g is not None], 2, torch.float64)
    return math.fsum(norm * norm for norm in torch.stack(norms).tolist())


def micro_batches(
    tokens: np.ndarray, job: Job, seed: int, step: int, numbers: Sequence[int]
) -> list[Tensor]:
    """The windows of some of a step's micro-batches, whoever computes them."""
    places = [divmod(number, job.accumulation) for number in numbers]
    drawn = {replica: draw_windows(tokens, job, seed, step, replica) for replica in dict(places)}
    return [drawn[replica][i] for replica, i in places]


def assemble(units: Sequence[Unit]) -> LanguageModel:
    """The whole model."""
    model = LanguageModel(units[0].job.model, units[0].model.vocabulary)
    model.load_state_dict({k: v for unit in units for k, v in unit.model.state_dict().items()})
    return model
