"""Weights with their optimiser state, as one vector: what ranks hold, hand over and save."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor
from torch.optim.adamw import adamw

from optatlas.core.files import atomic
from optatlas.training.mecefo.settings import Job
from optatlas.training.trainer import schedule


class State:
    """Some of a model's weights. They are part of ``state`` once :meth:`bind` is called.

    Args:
        job: The optimiser's settings.
        index: The block's number.
        weights: Its tensors.
        decays: Which of them have weight decay.
        skipped: Which of them get no gradient in a degraded pass.
        device: Where the state is.

    Attributes:
        state: Weights, both of Adam's moments and each tensor's step count.
        counts: For each tensor, the micro-batches whose gradients it has summed.
        bases: What degraded passes keep until the next refresh.
    """

    def __init__(
        self,
        job: Job,
        index: int,
        weights: Sequence[Tensor],
        decays: Sequence[bool],
        skipped: Sequence[bool],
        device: str,
    ) -> None:
        self.job, self.index, self.weights = job, index, list(weights)
        self._decays, self._skipped = decays, skipped
        sizes = [weight.numel() for weight in weights]
        self.state = torch.zeros(3 * sum(sizes) + len(sizes), device=device)
        *vectors, steps = self.state.split([sum(sizes)] * 3 + [len(sizes)])
        self.values, self._means, self._squares = (
            [part.view(w.shape) for part, w in zip(vector.split(sizes), weights, strict=True)]
            for vector in vectors
        )
        self._steps = steps.unbind()
        self.bases: object = None
        self.counts = [0] * len(sizes)

    def copy_weights(self) -> None:
        """Start from the values that the weights have now."""
        for weight, value in zip(self.weights, self.values, strict=True):
            value.copy_(weight.detach())

    def bind(self) -> None:
        """Make the model compute with this state."""
        for weight, value in zip(self.weights, self.values, strict=True):
            weight.data = value

    def begin(self, step: int) -> None:
        """Clear the gradients, and the bases if they are due."""
        self.counts = [0] * len(self.weights)
        for weight in self.weights:
            weight.grad = None
        if step % self.job.savings.refresh == 0:
            self.bases = None

    def count(self, degraded: bool) -> None:
        """Note a forward pass, if a backward pass will follow it."""
        if torch.is_grad_enabled():
            for i, skipped in enumerate(self._skipped):
                self.counts[i] += not (skipped and degraded and self.job.savings.skip)

    @torch.no_grad()
    def update(self, gradients: Sequence[Tensor | None], step: int, norm: float) -> None:
        """AdamW's step, clipped by the whole model's ``norm``. It skips absent gradients."""
        job, scale = self.job, min(1.0, self.job.clip / (norm + 1e-6))
        found = {i: g.mul_(scale) for i, g in enumerate(gradients) if g is not None}
        for decays, decay in ((True, job.weight_decay), (False, 0.0)):
            chosen = [i for i in found if self._decays[i] == decays]
            lists = (self.values, found, self._means, self._squares, self._steps)
            weights, slopes, first, second, steps = ([each[i] for i in chosen] for each in lists)
            adamw(
                weights, slopes, first, second, [], steps,
                fused=True, amsgrad=False, maximize=False, beta1=0.9, beta2=0.95, eps=1e-8,
                lr=job.lr * schedule(step, job.steps), weight_decay=decay,
            )  # fmt: skip

    def save(self, folder: Path) -> None:
        """Write this part of a checkpoint."""
        with atomic(folder / f"{self.index}.safetensors") as partial:
            partial.write_bytes(save({"state": self.state.cpu()}))

    def load(self, folder: Path) -> None:
        """Read it back."""
        self.state.copy_(load_file(folder / f"{self.index}.safetensors")["state"])
