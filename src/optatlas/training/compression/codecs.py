"""What each compressor puts on the wire, for the kinds whose messages cannot be summed."""

import torch
from torch import Tensor
from torch.nn import functional

from optatlas.numerics.compressors import Compressor, matrix_shape


def as_matrix(v: Tensor) -> Tensor:
    """A tensor as the matrix that low-rank compressors see."""
    rows, columns = matrix_shape(tuple(v.shape))
    flat, spare = v.reshape(-1), rows * columns - v.numel()
    return (functional.pad(flat, (0, spare)) if spare else flat).view(rows, columns)


def from_factors(left: Tensor, right: Tensor, like: Tensor) -> Tensor:
    """left right^T, shaped as the tensor that it came from."""
    return (left @ right.T).view(-1)[: like.numel()].view(like.shape)


def encode(rule: Compressor, v: Tensor) -> list[Tensor]:
    """The parts of one tensor's message."""
    flat, count = v.reshape(-1), rule.count(tuple(v.shape))
    if rule.kind == "topk":
        entries = flat.abs().topk(count, sorted=False).indices
        return [flat[entries], entries.int() if len(flat) < 2**31 else entries]
    if rule.kind == "sign":
        bits = functional.pad((flat < 0).to(torch.uint8), (0, -len(flat) % 8)).view(-1, 8)
        return [flat.abs().mean()[None], (bits << _places(v)).sum(1, dtype=torch.uint8)]
    if rule.kind == "rank":
        matrix = as_matrix(v).nan_to_num(0, 0, 0)
        left = torch.linalg.svd(matrix, full_matrices=False).U[:, :count]
        return [left, matrix.T @ left]
    return [flat]


def add_decoded(rule: Compressor, parts: list[Tensor], total: Tensor) -> Tensor:
    """Add a message to ``total``, in place."""
    flat = total.view(-1)
    if rule.kind == "topk":
        flat.index_add_(0, parts[1], parts[0])
    elif rule.kind == "sign":
        bits = (parts[1][:, None] >> _places(total) & 1).view(-1)[: len(flat)]
        flat.addcmul_(1 - 2 * bits.to(total.dtype), parts[0])
    elif rule.kind == "rank":
        total += from_factors(parts[0], parts[1], total)
    else:
        flat += parts[0]
    return total


def _places(like: Tensor) -> Tensor:
    return torch.arange(8, dtype=torch.uint8, device=like.device)


def to_bytes(parts: list[Tensor]) -> Tensor:
    """Tensors of any types, end to end."""
    return torch.cat([part.reshape(-1).contiguous().view(torch.uint8) for part in parts])


def from_bytes(data: Tensor, like: list[Tensor]) -> list[Tensor]:
    """The reverse, for tensors of the same shapes and types."""
    pieces = zip(data.split([part.nbytes for part in like]), like, strict=True)
    return [piece.clone().view(part.dtype).view(part.shape) for piece, part in pieces]
