"""BundleFlow from bundles of every size, on a short schedule. This variant is not the paper's."""

from typing import Any

import torch
from torch import Tensor

from optatlas.auctions.flow_menus import FlowMenu
from optatlas.auctions.learning import W, bundle_values, geometric, maximise_revenue
from optatlas.auctions.menus import Menu
from optatlas.auctions.task import MenuTask


class _Warm(FlowMenu):
    def __init__(self, task: MenuTask) -> None:
        rng = torch.Generator().manual_seed(task.seed)
        k, d, m = task.training.menu_size, task.training.support or 4, len(task.train.items)
        sizes = (m * (torch.arange(1, k + 1) / k).sqrt()).round()
        inside = torch.rand(k, d, m, generator=rng).argsort(dim=2) < sizes[:, None, None]
        theta = (2 * inside - 1) * (0.1 + 0.1 * torch.rand(k, d, m, generator=rng))
        super().__init__(task, theta, torch.randn(k, d, generator=rng) / d, torch.zeros(k))
        self.move = task.training.move_bundles

    def _moving(self, progress: float) -> bool:
        return self.move and 0.25 <= progress <= 0.85

    def groups(self) -> list[dict[str, Any]]:
        return [{"params": [parameter]} for parameter in (self.theta, self.w, self.beta)]

    def rates(self, progress: float) -> list[float]:
        return [0.003, 0.1, geometric(0.02 * W, 0.001 * W, progress)]

    def lotteries(self, progress: float) -> tuple[Tensor, Tensor]:
        with torch.no_grad():
            end, density = self.flow(self.positions())
        return (end >= 0.5).float(), (self.w + density).softmax(dim=1)

    def options(self, bids: Tensor, values: Tensor, progress: float) -> tuple[Tensor, Tensor]:
        bundles, chances = self.lotteries(progress)
        bundles = bundles.flatten(0, 1)
        worth = bundle_values(bids, values, bundles)
        if self._moving(progress):
            # Straight through: rounding has the gradient of μ, and a fit that of exp(-3 missing).
            positions = self.positions().flatten(0, 1)
            missing = bids @ (1 - bundles - positions + positions.detach()).T
            soft = (values[:, :, None] * (-3 * missing.clamp(max=20)).exp()).max(dim=1).values
            worth = worth + soft - soft.detach()
        return (worth.view(-1, *chances.shape) * chances).sum(dim=2), self.beta


def bundleflow_warm(task: MenuTask) -> Menu:
    """Train a menu whose k-th offer starts from random bundles of m √(k/K) items."""
    return maximise_revenue(_Warm(task), task, "warm BundleFlow")
