"""The degraded block: the same forward values, and a cheaper backward pass."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from optatlas.training.mecefo.settings import Savings
from optatlas.training.model import Block

Bases = tuple[Tensor | None, ...]
"""For the gate, up and down matrices; None keeps a gradient exact."""


@torch.no_grad()
def right_basis(weight: Tensor, rank: int) -> Tensor:
    """The top right singular vectors of an [m, n] matrix, as [n, rank]."""
    wide = weight.to(torch.promote_types(weight.dtype, torch.float32))
    vectors = torch.linalg.svd(wide, full_matrices=rank > min(weight.shape)).Vh
    return vectors[:rank].T.contiguous().to(weight.dtype)


def block_bases(block: Block, savings: Savings) -> Bases:
    """The bases that a degraded block uses until its next refresh."""
    rank = savings.rank or max(1, len(block.down.weight) // 8)
    layers = (block.gate, block.up, block.down)
    return tuple(right_basis(layer.weight, rank) if savings.low_rank else None for layer in layers)


def _weight_gradient(g: Tensor, x: Tensor, basis: Tensor | None) -> Tensor:
    g, x = g.reshape(-1, g.shape[-1]), x.reshape(-1, x.shape[-1]).to(g.dtype)
    if basis is None:
        return g.T @ x
    basis = basis.to(g.dtype)
    return (g.T @ (x @ basis)) @ basis.T


class _LowRank(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, basis: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.basis = basis
        return functional.linear(x, weight)

    @staticmethod
    def backward(ctx: Any, g: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), (to_input, to_weight, _) = ctx.saved_tensors, ctx.needs_input_grad
        return (
            g @ weight.to(g.dtype) if to_input else None,
            _weight_gradient(g, x, ctx.basis) if to_weight else None,
            None,
        )


def low_rank_linear(x: Tensor, weight: Tensor, basis: Tensor | None) -> Tensor:
    """x W^T. Its weight's gradient is (G^T (X V)) V^T, and its input's is exact."""
    return functional.linear(x, weight) if basis is None else _LowRank.apply(x, weight, basis)


class _Recomputed(torch.autograd.Function):
    """The feed-forward part, storing only u. Its backward pass repeats all but the down map."""

    @staticmethod
    def forward(ctx: Any, block: Block, bases: Bases, u: Tensor, *weights: Tensor) -> Tensor:
        ctx.save_for_backward(u)
        kind, z = u.device.type, block.norm2(u)
        ctx.cast = kind, torch.get_autocast_dtype(kind), torch.is_autocast_enabled(kind)
        ctx.block, ctx.bases = block, bases
        return block.down(functional.silu(block.gate(z), inplace=True).mul_(block.up(z)))

    @staticmethod
    def backward(ctx: Any, g: Tensor) -> tuple[Tensor | None, ...]:
        u, block, bases = ctx.saved_tensors[0].detach().requires_grad_(), ctx.block, ctx.bases
        with torch.autocast(*ctx.cast):
            with torch.enable_grad():
                normed = block.norm2(u)
            z, g = normed.detach().flatten(0, -2), g.flatten(0, -2)
            gate, up, to_hidden = block.gate(z), block.up(z), g @ block.down.weight
            opened = functional.silu(gate)
            to_gate = torch.ops.aten.silu_backward(to_hidden * up, gate)
            to_down = _weight_gradient(g, up.mul_(opened), bases[2])
            to_up = to_hidden.mul_(opened)
            to_z = torch.addmm(to_gate @ block.gate.weight, to_up, block.up.weight)
        to_norm = torch.autograd.grad(normed, [u, block.norm2.weight], to_z.view_as(normed))
        others = _weight_gradient(to_gate, z, bases[0]), _weight_gradient(to_up, z, bases[1])
        return None, None, *to_norm, *others, to_down


def degraded_forward(block: Block, x: Tensor, bases: Bases, savings: Savings) -> Tensor:
    """``block(x)``, recorded so that its backward pass makes the chosen savings."""
    with torch.set_grad_enabled(torch.is_grad_enabled() and not savings.skip):
        mixed = block.attention(x)
    u, gate, up, down = x + mixed, block.gate.weight, block.up.weight, block.down.weight
    if savings.recompute:
        return u + _Recomputed.apply(block, bases, u, block.norm2.weight, gate, up, down)
    z = block.norm2(u)
    opened = functional.silu(low_rank_linear(z, gate, bases[0]))
    return u + low_rank_linear(opened * low_rank_linear(z, up, bases[1]), down, bases[2])
