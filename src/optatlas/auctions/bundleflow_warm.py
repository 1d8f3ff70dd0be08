"""BundleFlow from bundles of every size, on a short schedule. This variant is not the paper's."""

import torch
from torch import Tensor

from optatlas.auctions.batches import Batch
from optatlas.auctions.buyers import XorBuyers
from optatlas.auctions.flow_menus import FlowMenu
from optatlas.auctions.learning import maximise_revenue, price_rate
from optatlas.auctions.listed import graded_bundles
from optatlas.auctions.menus import Menu
from optatlas.auctions.task import MenuTask


class _Warm(FlowMenu):
    def __init__(self, task: MenuTask) -> None:
        rng = torch.Generator().manual_seed(task.seed)
        k, d, m = task.training.menu_size, task.training.outcomes(4), len(task.train.items)
        inside = graded_bundles(k, d, m, rng)
        theta = (2 * inside - 1) * (0.1 + 0.1 * torch.rand(k, d, m, generator=rng))
        super().__init__(task, theta, torch.randn(k, d, generator=rng) / d, torch.zeros(k))
        # To an additive buyer every item adds value, so all offers would grow into the grand one.
        self.move = task.training.move_bundles and isinstance(task.train, XorBuyers)

    def rates(self, progress: float) -> dict[str, float]:
        return {"theta": 0.003, "w": 0.1, "beta": price_rate(progress)}

    def lotteries(self, progress: float) -> tuple[Tensor, Tensor]:
        with torch.no_grad():
            end, density = self.flow(self.positions())
        return (end >= 0.5).float(), (self.w + density).softmax(dim=1)

    def options(self, batch: Batch, progress: float) -> tuple[Tensor, Tensor]:
        if not (self.move and 0.25 <= progress <= 0.85):
            return super().options(batch, progress)
        bundles, chances = self.lotteries(progress)
        positions = self.positions()
        bundles = bundles + positions - positions.detach()  # rounding has the gradient of μ
        worth = batch.relaxed_worth(bundles.flatten(0, 1), hardness=3)
        return (worth.view(-1, *chances.shape) * chances).sum(dim=2), self.beta


def bundleflow_warm(task: MenuTask) -> Menu:
    """Train a menu whose k-th offer starts from random bundles of m √(k/K) items.

    Args:
        task: The buyers and the settings.

    Returns:
        The learned menu.
    """
    return maximise_revenue(_Warm(task), task, "warm BundleFlow")
