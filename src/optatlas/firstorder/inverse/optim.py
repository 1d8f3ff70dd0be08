"""SGD with vanishing regularisation as a ``torch.optim.Optimizer``, for any loss."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch.optim.optimizer import ParamsT

from optatlas.firstorder.inverse.schedule import Schedule, check


class RegSGD(torch.optim.Optimizer):
    """x <- x - alpha_k (gradient + lambda_k x), with both decaying as a :class:`Schedule`.

    Args:
        params: Parameters, or groups of them with their own settings.
        lr: The first step.
        weight_decay: The first penalty.
        p: The penalty's exponent.
        q: The step's.
        offset: About how many steps pass before they decay.
        floor: The least penalty.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float,
        weight_decay: float,
        p: float = 1 / 3,
        q: float = 2 / 3,
        offset: float = 100.0,
        floor: float = 0.0,
    ) -> None:
        keys = {"lr": lr, "weight_decay": weight_decay, "p": p, "q": q, "offset": offset}
        super().__init__(params, keys | {"floor": floor, "steps": 0})
        for schedule in map(self.schedule, self.param_groups):
            if schedule.strength and schedule.p and not schedule.floor:  # else it was meant
                for warning in check(schedule).warnings:
                    warnings.warn(warning, stacklevel=2)

    @staticmethod
    def schedule(group: dict[str, Any]) -> Schedule:
        """The schedule of one of ``param_groups``."""
        return Schedule(
            *(group[key] for key in ("lr", "weight_decay", "p", "q", "offset", "floor"))
        )

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """One step, from the gradients that ``closure`` or the caller has computed.

        Args:
            closure: Computes the loss and its gradients.

        Returns:
            What ``closure`` returned, or None.
        """
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            group["steps"] += 1
            moved = [p for p in group["params"] if p.grad is not None]
            if moved and group["lr"]:  # a scheduler may take it to 0
                alpha, penalty = map(float, self.schedule(group).at(group["steps"]))
                torch._foreach_mul_(moved, 1 - alpha * penalty)
                torch._foreach_add_(moved, [p.grad for p in moved], alpha=-alpha)
        return loss
