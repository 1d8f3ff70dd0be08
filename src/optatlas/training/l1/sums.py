"""The norms of many tensors, in float64 and at little cost."""

import math
from collections.abc import Sequence

import numba
import numpy as np
import torch
from torch import Tensor, nn


def local_part(tensor: Tensor) -> Tensor:
    """The numbers that this process holds: a shard's own, or a sparse tensor's non-zeros."""
    if type(tensor) not in (Tensor, nn.Parameter) and hasattr(tensor, "to_local"):
        return tensor.to_local()
    return tensor.coalesce().values() if tensor.is_sparse else tensor


def _norms(tensors: Sequence[Tensor], order: float) -> Tensor:
    if order == math.inf:  # torch's own infinity norm is ten times slower on a CPU
        found = [t.abs().max() if t.numel() else t.sum() for t in tensors]
    else:
        found = list(torch._foreach_norm(list(tensors), order, torch.float64))
    return torch.stack([norm.to(found[0].device) for norm in found]).double()


# On a CPU torch copies a tensor to sum it in float64. These read it once, and compile on import,
# so that no training step waits for them.
@numba.njit("UniTuple(f8, 2)(f4[::1])", cache=True, fastmath={"reassoc", "contract"})
def _both_sums(values: np.ndarray) -> tuple[float, float]:
    l1 = squares = 0.0
    for i in range(len(values)):
        value = np.float64(values[i])
        l1 += abs(value)
        squares += value * value
    return l1, squares


@numba.njit("i4(i4[::1])", cache=True)
def _largest_bits(bits: np.ndarray) -> int:
    """Without their signs, floats are ordered as their bits are, with NaN at the top."""
    top = np.int32(0)
    for i in range(len(bits)):
        top = max(top, np.int32(bits[i] & 0x7FFFFFFF))
    return int(top)


@torch.no_grad()
def tensor_sums(gradients: Sequence[Tensor], weights: Sequence[Tensor] | None = None) -> Tensor:
    """The [5, tensors] sums that :func:`rows_of` takes, with no variances."""
    if not gradients:
        return torch.zeros(5, 0, dtype=torch.float64)
    local = [local_part(g) for g in gradients]
    sizes = [(g if g.is_sparse else own).numel() for g, own in zip(gradients, local, strict=True)]
    held = [local_part(w) for w in weights or ()]
    if all(t.is_cpu and t.dtype == torch.float32 for t in (*local, *held)):
        sums = np.full((5, len(local)), math.nan)
        sums[0] = sizes
        sums[1:3] = np.array([_both_sums(g.numpy(force=True).ravel()) for g in local]).T
        if held:
            bits = [_largest_bits(w.numpy(force=True).ravel().view(np.int32)) for w in held]
            sums[4] = np.array(bits, np.int32).view(np.float32)
        return torch.from_numpy(sums)
    l1 = _norms(local, 1)
    unknown = torch.full_like(l1, math.nan)
    largest = _norms(held, math.inf) if held else unknown
    return torch.stack([l1.new_tensor(sizes), l1, _norms(local, 2) ** 2, unknown, largest])
