"""The optimisers that the study compares, each made from a model and a rate."""

from typing import Any, Protocol

import torch
from torch import nn

from optatlas.training.optim.asgo import ASGO
from optatlas.training.optim.base import split_parameters


class OptimizerMethod(Protocol):
    """What a method is. Its variants, if it has any, arrive as further keyword arguments."""

    def __call__(self, model: nn.Module, lr: float, /) -> torch.optim.Optimizer:
        """Make the optimiser.

        Args:
            model: The module to train.
            lr: The learning rate.

        Returns:
            An optimiser for all of the model's parameters.
        """


def asgo(model: nn.Module, lr: float, **options: Any) -> ASGO:
    """ASGO with Nesterov's momentum, squares on the left, and a root at every fifth step.

    Args:
        model: The module to train.
        lr: The learning rate.
        options: Keywords of :class:`ASGO`, which override those choices.

    Returns:
        The optimiser.
    """
    usual: dict[str, Any] = {"interval": 5, "nesterov": True, "square": "left"}
    return ASGO(model, lr, **usual | options)


def adamw(
    model: nn.Module, lr: float, betas: tuple[float, float] = (0.9, 0.95), weight_decay: float = 0.1
) -> torch.optim.AdamW:
    """Torch's fused AdamW, with decay on the hidden matrices alone."""
    hidden, rest = split_parameters(model)
    groups: list[dict[str, Any]] = [
        {"params": hidden, "betas": tuple(betas), "weight_decay": weight_decay},
        {"params": rest},
    ]
    return torch.optim.AdamW(groups, lr, (0.9, 0.95), weight_decay=0.0, fused=True)
