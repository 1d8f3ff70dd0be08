"""ASGO and DASGO (An, Liu, Pan, Ren, Ma, Goldfarb and Zhang, arXiv 2503.20762)."""

from typing import Any, Literal

import torch
from torch import Tensor

from optatlas.core.errors import InputError, check_choice
from optatlas.training.optim.base import (
    Group,
    MatrixOptimizer,
    Parameters,
    State,
    identities,
    rescaled,
)
from optatlas.training.optim.roots import DAMPING, eigen, eigen_root, newton_schulz

Side = Literal["left", "right"]
Root = Literal["auto", "eigh", "newton-schulz"]
_BAND = 192


class ASGO(MatrixOptimizer):
    """Precondition each matrix on its shorter side. For a wide gradient G,

        M <- b1 M + (1 - b1) G,   V <- b2 V + (1 - b2) G G^T,   U = V^(-1/2) M,
        W <- (1 - lr weight_decay) W - lr U 0.2 / rms(U).

    The defaults are the paper's. :class:`MatrixOptimizer` says which parameters get Adam.

    Args:
        params: A module, parameters, named parameters or groups.
        lr: The rate; an update's root mean square is 0.2 of it.
        betas: b1 and b2.
        weight_decay: Decoupled, on the hidden matrices.
        interval: Steps between inverse roots, after the first so many steps.
        nesterov: Precondition b1 M + (1 - b1) G in place of M.
        square: The side on which a square matrix is preconditioned.
        damping: The share of V's size that is added to its eigenvalues.
        root: How the root is taken; ``auto`` is eigh on a CPU and Newton-Schulz on a GPU.
        adam: ``adam_lr``, ``adam_betas``, ``adam_eps``, ``adam_weight_decay`` and ``max_side``.
    """

    def __init__(
        self,
        params: Parameters,
        lr: float = 0.01,
        betas: tuple[float, float] = (0.9, 0.8),
        weight_decay: float = 0.1,
        *,
        interval: int = 1,
        nesterov: bool = False,
        square: Side = "right",
        damping: float = DAMPING,
        root: Root = "auto",
        **adam: Any,
    ) -> None:
        check_choice("root", root, Root)
        check_choice("square", square, Side)
        own = {
            "square": square,
            "interval": interval,
            "nesterov": nesterov,
            "damping": damping,
            "root": root,
        }
        super().__init__(
            params, {"lr": lr, "betas": betas, "weight_decay": weight_decay} | own, **adam
        )

    def transposes(self, rows: int, columns: int, group: Group) -> bool:
        """Where the right side is the one to precondition."""
        return rows > columns or (rows == columns and group["square"] == "right")

    def initial(self, g: Tensor, group: Group) -> State:
        """M, V and the last good inverse root."""
        root = identities(g, g.shape[-2])
        return super().initial(g, group) | {"gram": torch.zeros_like(root), "root": root}

    def direction(self, g: Tensor, state: State, group: Group, step: int) -> Tensor:
        """The rescaled V^(-1/2) M."""
        b1, b2 = group["betas"]
        m = state["momentum"].lerp_(g, 1 - b1)
        v = _average_gram(state["gram"], g, 1 - b2)
        if step < group["interval"] or step % group["interval"] == 0:
            iterate = group["root"] == "newton-schulz" or (group["root"] == "auto" and g.is_cuda)
            root = (newton_schulz if iterate else eigen_root)(v, group["damping"])
            self.keep_finite(state["root"], root)
        m = g.lerp(m, b1) if group["nesterov"] else m
        # Keeping the weights' order in memory spares a transposing copy.
        return rescaled(state["root"] @ m if m.stride(-1) == 1 else (m.mT @ state["root"].mT).mT)


def _average_gram(v: Tensor, g: Tensor, weight: float) -> Tensor:
    """V <- (1 - weight) V + weight G G^T. A CPU multiplies out only one triangle of blocks."""
    if not g.is_cpu or (rows := g.shape[-2]) < 2 * _BAND:
        return v.lerp_(g @ g.mT, weight)
    for start in range(0, rows, _BAND):
        band = slice(start, start + _BAND)
        v[..., start:, band].lerp_(g[..., start:, :] @ g[..., band, :].mT, weight)
        v[..., band, band.stop :] = v[..., band.stop :, band].mT
    return v


class DASGO(MatrixOptimizer):
    """ASGO with a diagonal preconditioner: one running sum of squares for each column.

    Args:
        params: A module, parameters, named parameters or groups.
        lr: The rate; an update's root mean square is 0.2 of it.
        betas: The decay of the momentum and that of the sums.
        weight_decay: Decoupled, on the hidden matrices.
        eps: Added to the sums, under the root.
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
        eps: float = 1e-8,
        **adam: Any,
    ) -> None:
        super().__init__(
            params, {"lr": lr, "betas": betas, "weight_decay": weight_decay, "eps": eps}, **adam
        )

    def transposes(self, rows: int, columns: int, group: Group) -> bool:
        """Never."""
        return False

    def initial(self, g: Tensor, group: Group) -> State:
        """M and the columns' sums."""
        return super().initial(g, group) | {"columns": torch.zeros_like(g[..., :1, :])}

    def direction(self, g: Tensor, state: State, group: Group, step: int) -> Tensor:
        """The rescaled M / sqrt(v + eps)."""
        b1, b2 = group["betas"]
        v = state["columns"].lerp_(g.square().sum(-2, keepdim=True), 1 - b2) + group["eps"]
        return rescaled(state["momentum"].lerp_(g, 1 - b1) * torch.where(v > 0, v.rsqrt(), 0))


class AnalysedASGO(MatrixOptimizer):
    """The form that the paper proves a bound for, always on the left side:

    V <- V + G G^T,   W <- W - lr (V^(1/2) + eps I)^(-1) G.
    """

    def __init__(
        self, params: Parameters, lr: float = 0.01, eps: float = 1e-6, **adam: Any
    ) -> None:
        if eps <= 0:
            raise InputError(f"eps must be positive, not {eps}")
        super().__init__(
            params, {"lr": lr, "momentum": 0.0, "weight_decay": 0.0, "eps": eps}, **adam
        )

    def transposes(self, rows: int, columns: int, group: Group) -> bool:
        """Never."""
        return False

    def initial(self, g: Tensor, group: Group) -> State:
        """V."""
        return {"gram": 0 * identities(g, g.shape[-2])}

    def direction(self, g: Tensor, state: State, group: Group, step: int) -> Tensor:
        """(V^(1/2) + eps I)^(-1) G."""
        values, vectors = eigen(state["gram"].add_(g @ g.mT))
        return (vectors / (values.sqrt() + group["eps"])[..., None, :]) @ (vectors.mT @ g)
