"""BundleFlow, by the recipe of the authors' released code."""

from typing import Any

import torch
from torch import Tensor

from optatlas.auctions.flow_menus import FlowMenu
from optatlas.auctions.learning import bundle_values, geometric, maximise_revenue
from optatlas.auctions.menus import Menu
from optatlas.auctions.task import MenuTask


class _Released(FlowMenu):
    sharpness = (0.001, 0.2)
    offsets: Tensor

    def __init__(self, task: MenuTask) -> None:
        rng = torch.Generator().manual_seed(task.seed)
        k, d, m = task.training.menu_size, task.training.support or 8, len(task.train.items)
        theta, w = torch.randn(k, d, m, generator=rng), torch.randn(k, d, generator=rng) / d
        super().__init__(task, theta, w, torch.rand(k, generator=rng))
        # The authors' point masses are Gaussians of log s.d. U[-34, -4]; this is their density.
        self.register_buffer("offsets", (4 + 30 * torch.rand(k, d, m, generator=rng)).sum(dim=2))

    def groups(self) -> list[dict[str, Any]]:
        return [{"params": [self.theta, self.w, self.beta]}]

    def rates(self, progress: float) -> list[float]:
        return [0.3]

    def lotteries(self, progress: float) -> tuple[Tensor, Tensor]:
        # Rounding passes no gradient: θ learns through the density alone.
        end, density = self.flow(self.positions())
        logits = geometric(*self.sharpness, progress) * self.w + self.offsets + density
        return (end >= 0.5).float(), logits.softmax(dim=1)

    def options(self, bids: Tensor, values: Tensor, progress: float) -> tuple[Tensor, Tensor]:
        bundles, chances = self.lotteries(progress)
        worth = bundle_values(bids, values, bundles.flatten(0, 1)).view(-1, *chances.shape)
        return (worth * chances).sum(dim=2), self.beta


def bundleflow(task: MenuTask) -> Menu:
    """Train a menu from random points. It needs thousands of steps to pass the grand bundle."""
    return maximise_revenue(_Released(task), task, "BundleFlow")
