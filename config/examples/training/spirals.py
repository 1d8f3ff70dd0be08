"""A workload: a small network that tells three noisy spirals apart."""

import math

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from optatlas.training import Workload


def spirals(count: int, seed: int) -> TensorDataset:
    """Points in the plane, and the arm that each belongs to."""
    rng = torch.Generator().manual_seed(seed)
    radius, arm = torch.rand(count, generator=rng), torch.randint(3, (count,), generator=rng)
    angle = 7 * radius + 2 * math.pi * arm / 3 + 0.4 * torch.randn(count, generator=rng)
    return TensorDataset(3 * radius[:, None] * torch.stack([angle.cos(), angle.sin()], 1), arm)


def loss(model: nn.Module, batch: list[torch.Tensor]) -> torch.Tensor:
    """The mean loss of one batch."""
    points, arms = batch
    return nn.functional.cross_entropy(model(points), arms)


def workload(seed: int) -> Workload:
    """Every run gets a new model. The data is the same for all seeds."""
    torch.manual_seed(seed)
    hidden = [nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU()]
    model = nn.Sequential(nn.Linear(2, 64), nn.ReLU(), *hidden, nn.Linear(64, 3))
    train = DataLoader(spirals(8192, 0), batch_size=32, shuffle=True)
    return Workload(model, train, list(DataLoader(spirals(1024, 1), batch_size=512)), loss)
