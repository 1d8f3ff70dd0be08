"""Muon, Shampoo and SOAP, on the same footing as ASGO: only the hidden matrices' rule differs."""

import math
from typing import Any

import torch
from torch import Tensor

from optatlas.training.optim.base import (
    UPDATE_RMS,
    Group,
    MatrixOptimizer,
    Parameters,
    State,
    identities,
    rescaled,
)
from optatlas.training.optim.roots import DAMPING, eigen, eigen_root

_QUINTIC, _ITERATIONS = (3.4445, -4.7750, 2.0315), 5
_EARLY_ROOTS = 10


class Muon(MatrixOptimizer):
    """The rule of ``torch.optim.Muon`` with ``match_rms_adamw``.

    Torch's own takes one matrix at a time in bfloat16, which most CPUs only emulate. This one
    stacks them, and uses bfloat16 on a GPU alone.

    Args:
        params: A module, parameters, named parameters or groups.
        lr: The rate; an update's root mean square is about 0.2 of it.
        momentum: The decay of Nesterov's momentum.
        weight_decay: Decoupled, on the hidden matrices.
        adam: ``adam_lr``, ``adam_betas``, ``adam_eps``, ``adam_weight_decay`` and ``max_side``,
            as in :class:`MatrixOptimizer`.
    """

    def __init__(
        self,
        params: Parameters,
        lr: float = 0.01,
        momentum: float = 0.95,
        weight_decay: float = 0.1,
        **adam: Any,
    ) -> None:
        super().__init__(
            params, {"lr": lr, "momentum": momentum, "weight_decay": weight_decay}, **adam
        )

    def direction(self, g: Tensor, state: State, group: Group, step: int) -> Tensor:
        """Nesterov's momentum, made nearly orthogonal."""
        beta, (a, b, c) = group["momentum"], _QUINTIC
        x = g.lerp(state["momentum"].lerp_(g, 1 - beta), beta).flatten(0, -3)
        x = x / torch.linalg.vector_norm(x, dim=(-2, -1), keepdim=True).clamp(min=1e-7)
        x = x.bfloat16() if x.is_cuda else x
        for _ in range(_ITERATIONS):
            gram = x @ x.mT
            x = x.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), x, beta=a)
        return x.to(g.dtype).mul_(UPDATE_RMS * math.sqrt(g.shape[-1])).reshape(g.shape)


class _TwoSided(MatrixOptimizer):
    def initial(self, g: Tensor, group: Group) -> State:
        state = super().initial(g, group)
        for side, size in (("left", g.shape[-2]), ("right", g.shape[-1])):
            state[f"{side}_factor"] = identities(g, size)
            state[side] = torch.zeros_like(state[f"{side}_factor"])
        return state

    def gather(self, g: Tensor, state: State, beta: float) -> None:
        state["left"].lerp_(g @ g.mT, 1 - beta)
        state["right"].lerp_(g.mT @ g, 1 - beta)


class Shampoo(_TwoSided):
    """U = L^(-1/4) M R^(-1/4), rescaled as in ASGO, with means L of G G^T and R of G^T G.

    Args:
        params: A module, parameters, named parameters or groups.
        lr: The rate; an update's root mean square is 0.2 of it.
        betas: The decay of M, and that of L and R.
        weight_decay: Decoupled, on the hidden matrices.
        interval: Steps between inverse roots, after the first ten.
        damping: The share of the largest eigenvalue of L or R that is added to each.
        adam: ``adam_lr``, ``adam_betas``, ``adam_eps``, ``adam_weight_decay`` and ``max_side``,
            as in :class:`MatrixOptimizer`.
    """

    def __init__(
        self,
        params: Parameters,
        lr: float = 0.01,
        betas: tuple[float, float] = (0.9, 0.95),
        weight_decay: float = 0.1,
        *,
        interval: int = 5,
        damping: float = DAMPING,
        **adam: Any,
    ) -> None:
        own = {"weight_decay": weight_decay, "interval": interval, "damping": damping}
        super().__init__(params, {"lr": lr, "betas": betas} | own, **adam)

    def direction(self, g: Tensor, state: State, group: Group, step: int) -> Tensor:
        """Roots are taken at each of the first ten steps, then at the interval."""
        b1, b2 = group["betas"]
        self.gather(g, state, b2)
        if step <= _EARLY_ROOTS or step % group["interval"] == 0:
            for side in ("left", "right"):
                root = eigen_root(state[side], group["damping"], 0.25)
                self.keep_finite(state[f"{side}_factor"], root)
        m = state["momentum"].lerp_(g, 1 - b1)
        return rescaled(state["left_factor"] @ m @ state["right_factor"])


class SOAP(_TwoSided):
    """Adam in the eigenvectors of Shampoo's L and R. The first step only finds them.

    Args:
        params: A module, parameters, named parameters or groups.
        lr: Adam's rate.
        betas: The decay of the momentum, and that of the second moment, L and R.
        weight_decay: Decoupled, on the hidden matrices.
        interval: Steps between updates of the eigenvectors.
        eps: Added to the root of the second moment.
        adam: ``adam_lr``, ``adam_betas``, ``adam_eps``, ``adam_weight_decay`` and ``max_side``,
            as in :class:`MatrixOptimizer`.
    """

    def __init__(
        self,
        params: Parameters,
        lr: float = 0.01,
        betas: tuple[float, float] = (0.95, 0.95),
        weight_decay: float = 0.1,
        *,
        interval: int = 10,
        eps: float = 1e-8,
        **adam: Any,
    ) -> None:
        own = {"weight_decay": weight_decay, "interval": interval, "eps": eps}
        super().__init__(params, {"lr": lr, "betas": betas} | own, **adam)

    def initial(self, g: Tensor, group: Group) -> State:
        """Shampoo's state, and the rotated second moment."""
        return super().initial(g, group) | {"second": torch.zeros_like(g)}

    def direction(self, g: Tensor, state: State, group: Group, step: int) -> Tensor:
        """Adam's step, rotated back."""
        (b1, b2), left, right = group["betas"], state["left_factor"], state["right_factor"]
        self.gather(g, state, b2)
        if step == 1:
            for side in ("left", "right"):
                self.keep_finite(state[f"{side}_factor"], eigen(state[side])[1].flip(-1))
            return torch.zeros_like(g)
        m = left.mT @ state["momentum"].lerp_(g, 1 - b1) @ right
        v = state["second"].lerp_((left.mT @ g @ right).square_(), 1 - b2)
        correction = math.sqrt(1 - b2 ** (step - 1)) / (1 - b1 ** (step - 1))
        u = left @ m.div_(v.sqrt().add_(group["eps"])) @ right.mT
        if step % group["interval"] == 0:
            for side, axis in (("left", -2), ("right", -1)):
                power = state[side] @ state[f"{side}_factor"]
                order = (
                    (state[f"{side}_factor"] * power).sum(-2, keepdim=True).argsort(descending=True)
                )
                v.copy_(v.take_along_dim(order.mT if axis == -2 else order, axis))
                basis = torch.linalg.qr(power.take_along_dim(order, -1)).Q
                self.keep_finite(state[f"{side}_factor"], basis)
        return u.mul_(correction)
