"""Inverse roots of stacks of positive semi-definite matrices."""

from collections.abc import Sequence

import torch
from torch import Tensor

Coefficients = Sequence[tuple[float, float, float]]
# Amsel, Persson, Musco and Gower, "The Polar Express", with their safety factor of 1.01.
POLAR_EXPRESS: Coefficients = (
    *(
        (a / 1.01, b / 1.01**3, c / 1.01**5)
        for a, b, c in (
            (8.287212018, -23.595886519, 17.300387313),
            (4.107059112, -2.947849917, 0.544843108),
            (3.948690853, -2.908902116, 0.551819139),
            (3.318419657, -2.488488024, 0.510048940),
            (2.300652020, -1.668903985, 0.418807312),
            (1.891301408, -1.267995827, 0.376804089),
            (1.875001481, -1.250001645, 0.375000165),
        )
    ),
    (1.875, -1.25, 0.375),
)
PLAIN: Coefficients = ((2.0, -1.5, 0.5),)
DAMPING = 1e-6


def _scale(v: Tensor) -> Tensor:
    """The largest entry, on the diagonal. Dividing by it first keeps squares in range."""
    largest = v.diagonal(dim1=-2, dim2=-1).amax(-1)[..., None, None]
    return torch.where(largest > 0, largest, 1)


def newton_schulz(
    v: Tensor,
    damping: float = DAMPING,
    iterations: int = 10,
    coefficients: Coefficients = POLAR_EXPRESS,
) -> Tensor:
    """V^(-1/2) by the coupled iteration, with matrix products alone.

    Args:
        v: [..., n, n].
        damping: Added to the eigenvalues, as a share of the Frobenius norm. Without it the
            slightly negative computed eigenvalues of a singular V explode, yet stay finite.
        iterations: How many to make.
        coefficients: Those of each iteration; the last are repeated.
    """
    scale = _scale(v)
    scale = 1.01 * scale * torch.linalg.matrix_norm(v / scale, keepdim=True).clamp(min=1)
    identity = torch.eye(v.shape[-1], dtype=v.dtype, device=v.device)
    y, z = v / scale + damping * identity, identity
    for i in range(iterations):
        a, b, c = coefficients[min(i, len(coefficients) - 1)]
        product = z @ y if i else y
        factor = (product @ product).mul_(c).add_(product, alpha=b).add_(identity, alpha=a)
        y, z = y @ factor, factor @ z if i else factor
    return z / scale.sqrt()


def eigen(v: Tensor) -> tuple[Tensor, Tensor]:
    """Eigenvalues, rising and not negative, and eigenvectors. A non-finite V gives NaN."""
    scale = _scale(v)
    unit = (v / scale).nan_to_num_(0, 0, 0)
    try:
        values, vectors = torch.linalg.eigh(unit)
    except RuntimeError:  # repeated tiny eigenvalues can defeat single precision
        values, vectors = (part.to(v.dtype) for part in torch.linalg.eigh(unit.double()))
    return values.clamp(min=0) * scale[..., 0] + 0 * v.sum((-2, -1))[..., None], vectors


def eigen_root(v: Tensor, damping: float = DAMPING, power: float = 0.5) -> Tensor:
    """V^(-power), with ``damping`` times the largest eigenvalue added to each. V = 0 gives I."""
    values, vectors = eigen(v)
    values = values + damping * values[..., -1:]
    roots = torch.where(values == 0, 1, values**-power)
    return (vectors * roots[..., None, :]) @ vectors.mT
