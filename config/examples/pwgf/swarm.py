"""An interaction energy."""

import torch


def energy(x: torch.Tensor) -> torch.Tensor:
    """Soft repulsion between all pairs of particles [N, 2], in a quadratic trap."""
    repulsion = torch.exp(-(torch.cdist(x, x) ** 2) / 2).mean()
    return repulsion + 0.05 * (x**2).sum(dim=1).mean()
