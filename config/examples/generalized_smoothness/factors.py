"""Explain a table of ratings by two factors for each of its 4 rows and 3 columns."""

import torch

RATINGS = torch.tensor([[5.0, 3, 1], [4, 3, 1], [1, 2, 5], [1, 1, 4]])


def loss(factors: torch.Tensor) -> torch.Tensor:
    """The squared error, with a little weight decay."""
    rows, columns = factors[:4], factors[4:]
    return (rows @ columns.T - RATINGS).square().mean() + 0.01 * factors.square().sum()
