"""Low-rank adapters on every candidate matrix, merged into it at the end."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from optatlas.core.seeds import derive_seed
from optatlas.training.cdro.backbone import Backbone

SCALE = 2.0


def _add(down: Tensor, up: Tensor, module: Any, inputs: Any, output: Tensor) -> Tensor:
    return output.add(functional.linear(functional.linear(inputs[0], down), up), alpha=SCALE)


@contextmanager
def adapters(backbone: Backbone, rank: int, seed: int) -> Iterator[dict[str, list[nn.Parameter]]]:
    """Yield A [rank, inputs] and B [outputs, rank] by matrix. Each acts as W + 2 B A."""
    rng, pairs, hooks = torch.Generator().manual_seed(derive_seed(seed, "lora")), {}, []
    # GPT-2's Conv1D stores the transpose.
    weights = {
        name: module.weight if isinstance(module, nn.Linear) else module.weight.detach().T
        for name, module in backbone.matrices.items()
    }
    for name, weight in weights.items():
        outputs, inputs = weight.shape
        down = (2 * torch.rand(rank, inputs, generator=rng) - 1) / inputs**0.5
        pairs[name] = [nn.Parameter(down.to(weight)), nn.Parameter(weight.new_zeros(outputs, rank))]
        hooks.append(backbone.matrices[name].register_forward_hook(partial(_add, *pairs[name])))
    try:
        yield pairs
    finally:
        for hook in hooks:
            hook.remove()
    with torch.no_grad():
        for name, (down, up) in pairs.items():
            weights[name].add_(up @ down, alpha=SCALE)
