"""What a block's forward and backward pass costs, with each set of savings."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from optatlas.training.mecefo.blocks import block_bases, degraded_forward
from optatlas.training.mecefo.settings import Savings
from optatlas.training.model import Block, LanguageModel
from optatlas.training.settings import ModelSize
from optatlas.training.trainer import autocast, clock

ABLATIONS = {
    "exact": Savings(skip=False, recompute=False, low_rank=False),
    "degraded": Savings(),
    "without skipping": Savings(skip=False),
    "without recomputing": Savings(recompute=False),
    "without low rank": Savings(low_rank=False),
}


@dataclass(frozen=True)
class BlockCost:
    """One block's figures."""

    seconds: np.ndarray
    """In each turn."""
    stored_bytes: int
    """Activations kept for the backward pass."""
    state_bytes: int
    """Weights, gradients and Adam's moments."""


def block_costs(
    width: int,
    shape: tuple[int, int],
    turns: int,
    device: str = "cpu",
    ablations: Mapping[str, Savings] = ABLATIONS,
) -> dict[str, BlockCost]:
    """Time the variants in turns on [batch, length] tokens, after one turn that is not counted."""
    block = LanguageModel(ModelSize(width=width, blocks=1)).blocks["0"].to(device)
    assert isinstance(block, Block)
    x = torch.randn(*shape, width, device=device, requires_grad=True)
    bases = {name: block_bases(block, savings) for name, savings in ablations.items()}
    weights = {weight.data_ptr() for weight in block.parameters()}
    seconds, stored = {name: np.zeros(turns + 1) for name in ablations}, dict[str, int]()

    def forward(name: str) -> Tensor:
        with autocast(x.device):
            return degraded_forward(block, x, bases[name], ablations[name])

    for turn in range(turns + 1):
        for name in ablations:
            block.zero_grad()
            start = clock(x.device)
            forward(name).backward(x.detach())
            seconds[name][turn] = clock(x.device) - start
    kept: dict[int, int] = {}

    def note(tensor: Tensor) -> Tensor:
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    for name in ablations:
        kept.clear()
        with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
            forward(name)
        stored[name] = sum(size for at, size in kept.items() if at not in weights)
    state = 4 * sum(weight.nbytes for weight in block.parameters())
    return {name: BlockCost(seconds[name][1:], stored[name], state) for name in ablations}
