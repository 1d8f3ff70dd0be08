"""The AdamW that the theorem is about."""

from collections.abc import Callable, Iterable
from typing import Any

import torch

from optatlas.core.errors import InputError


class AnalysedAdamW(torch.optim.Optimizer):
    """AdamW with no bias correction, and with eps inside the root:

        m <- theta m + (1 - theta) g,   v <- beta v + (1 - beta) g^2,
        x <- (1 - weight_decay lr) x - lr m / sqrt(v + eps).

    ``everyday`` turns both differences off, which gives ``torch.optim.AdamW``.
    """

    def __init__(
        self,
        params: Iterable[Any],
        lr: float,
        theta: float = 0.9,
        beta: float = 0.94,
        eps: float = 1e-16,
        weight_decay: float = 0.0,
        everyday: bool = False,
    ) -> None:
        if not (0 <= theta < 1 and 0 <= beta <= 1 and (beta < 1 or not everyday)):
            raise InputError(f"theta and beta must be in [0, 1), not {theta} and {beta}")
        if not (lr >= 0 and weight_decay >= 0 and eps > 0):
            raise InputError("lr and weight_decay must not be negative, and eps must be positive")
        defaults = {"lr": lr, "betas": (theta, beta), "eps": eps, "weight_decay": weight_decay}
        super().__init__(params, defaults | {"everyday": everyday})

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update every parameter that has a gradient, and return what ``closure`` does."""
        with torch.enable_grad():
            loss = None if closure is None else closure()
        for group in self.param_groups:
            (theta, beta), lr, eps = group["betas"], group["lr"], group["eps"]
            for x in (p for p in group["params"] if p.grad is not None):
                g, state = x.grad.to_dense(), self.state[x]
                if not state:
                    state.update(step=0, m=torch.zeros_like(x), v=torch.zeros_like(x))
                state["step"] = step = state["step"] + 1
                m = state["m"].lerp_(g, 1 - theta)
                v = state["v"].mul_(beta).addcmul_(g, g, value=1 - beta)
                if group["everyday"]:
                    divisor = (v / (1 - beta**step)).sqrt_().add_(eps).mul_(1 - theta**step)
                else:
                    divisor = (v + eps).sqrt_()
                x.mul_(1 - lr * group["weight_decay"]).addcdiv_(m, divisor, value=-lr)
        return loss
