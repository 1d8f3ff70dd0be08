"""BundleFlow, by the recipe of the authors' released code."""

import torch
from torch import Tensor

from optatlas.auctions.flow_menus import FlowMenu
from optatlas.auctions.learning import floored_softmax, geometric, maximise_revenue
from optatlas.auctions.menus import Menu
from optatlas.auctions.task import MenuTask


class _Released(FlowMenu):
    sharpness = (0.001, 0.2)
    offsets: Tensor

    def __init__(self, task: MenuTask) -> None:
        rng = torch.Generator().manual_seed(task.seed)
        k, d, m = task.training.menu_size, task.training.outcomes(8), len(task.train.items)
        theta, w = torch.randn(k, d, m, generator=rng), torch.randn(k, d, generator=rng) / d
        super().__init__(task, theta, w, torch.rand(k, generator=rng))
        # The authors' point masses are Gaussians of log s.d. U[-34, -4]; this is their density.
        self.register_buffer("offsets", (4 + 30 * torch.rand(k, d, m, generator=rng)).sum(dim=2))

    def rates(self, progress: float) -> dict[str, float]:
        return dict.fromkeys(("theta", "w", "beta"), 0.3)

    def lotteries(self, progress: float) -> tuple[Tensor, Tensor]:
        # Rounding passes no gradient: θ learns through the density alone.
        end, density = self.flow(self.positions())
        logits = geometric(*self.sharpness, progress) * self.w + self.offsets + density
        return (end >= 0.5).float(), floored_softmax(logits)


def bundleflow(task: MenuTask) -> Menu:
    """Train a menu from random points. A small menu or a short run earns little."""
    return maximise_revenue(_Released(task), task, "BundleFlow")
