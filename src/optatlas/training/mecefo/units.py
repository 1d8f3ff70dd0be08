"""One block of our language model, and sums over the blocks that a rank holds."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from optatlas.training.mecefo.blocks import Bases, block_bases, degraded_forward
from optatlas.training.mecefo.dropin import pack
from optatlas.training.mecefo.settings import Job
from optatlas.training.mecefo.states import State
from optatlas.training.model import Block, LanguageModel
from optatlas.training.trainer import draw_windows


class Unit(State):
    """A block. The first has the embedding too, and the last the final norm and the head."""

    bases: Bases | None

    def __init__(self, job: Job, vocabulary: int, seed: int, index: int, device: str) -> None:
        self.model = LanguageModel(job.model, vocabulary, seed, only=[index]).to(device)
        block = self.model.blocks[str(index)]
        assert isinstance(block, Block)
        self.block, named = block, dict(self.model.named_parameters())
        decays = [weight.ndim == 2 and "blocks" in name for name, weight in named.items()]
        attends = [name.split(".")[-2] in ("norm1", "q", "k", "v", "o") for name in named]
        super().__init__(job, index, list(named.values()), decays, attends, device)
        self.copy_weights()
        self.bind()

    def forward(self, x: Tensor, degraded: bool = False) -> Tensor:
        """From tokens or activations, to activations or logits."""
        savings = self.job.savings
        self.count(degraded)
        if self.index == 0:
            x = self.model.embedding(x)
        if degraded:
            self.bases = self.bases or block_bases(self.block, savings)
            x = degraded_forward(self.block, x, self.bases, savings)
        else:
            x = self.block(x)
        return self.model.head(self.model.norm(x)) if hasattr(self.model, "head") else x


def packed(units: Sequence[State]) -> Tensor:
    """The units' summed gradients and their counts, ready for an all-reduce."""
    weights = [weight for unit in units for weight in unit.weights]
    sums = [torch.zeros_like(w) if w.grad is None else w.grad for w in weights]
    return pack(sums, [count for unit in units for count in unit.counts])


def square_norm(gradients: Sequence[Tensor | None]) -> float:
    """The squared norm of one unit's gradient."""
    if not (found := [g for g in gradients if g is not None]):
        return 0.0
    norms = torch._foreach_norm(found, 2, torch.float64)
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
