"""BundleFlow: offers start from random points, and grow by the flow's density alone."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from optatlas.auctions.flow import SLOPE
from optatlas.auctions.flow_menus import Carrier, FlowMenu
from optatlas.auctions.learning import floored_softmax, geometric, maximise_revenue, price_rate
from optatlas.auctions.menus import Menu
from optatlas.auctions.task import MenuTask

MOVING = 0.15
"""The share of the run in which points move. They settle early, and the network is dear."""
SPREAD = 15.0
"""The standard deviation of the points' fixed log-densities. An offer stops growing once one of
its points dominates, so this spreads the offers over all sizes."""


class _FromRandomPoints(FlowMenu):
    offsets: Tensor
    bundles: Tensor
    density: Tensor

    def __init__(self, task: MenuTask, flow: Carrier | None = None) -> None:
        rng = torch.Generator().manual_seed(task.seed)
        k, d, m = task.training.menu_size, task.training.support or 8, len(task.train.items)
        theta, w = torch.randn(k, d, m, generator=rng), torch.randn(k, d, generator=rng) / d
        super().__init__(task, theta, w, torch.rand(k, generator=rng), flow)
        self.register_buffer("offsets", SPREAD * torch.randn(k, d, generator=rng))
        self.register_buffer("bundles", torch.zeros(k, d, m))
        self.register_buffer("density", torch.zeros(k, d))
        self.sure = not task.training.lotteries

    def rates(self, progress: float) -> dict[str, float]:
        return {"theta": 0.3, "w": 0.3, "beta": price_rate(progress)}

    def lotteries(self, progress: float) -> tuple[Tensor, Tensor]:
        density = self.density
        if progress <= MOVING:  # rounding passes no gradient: θ learns through the density
            end, density = self.flow(self.positions())
            self.bundles, self.density = (end >= 0.5).float(), density.detach()
        logits = geometric(*self.sharpness, progress) * self.w + self.offsets + density
        # Points learn by competing within a lottery, so sure offers are lotteries while they move.
        if self.sure and not (progress <= MOVING and torch.is_grad_enabled()):
            return self.bundles, one_hot(logits.argmax(dim=1), logits.shape[1]).float()
        return self.bundles, floored_softmax(logits)


def bundleflow(task: MenuTask) -> Menu:
    """Train a menu from random points.

    Args:
        task: The buyers and the settings.

    Returns:
        The learned menu.
    """
    return maximise_revenue(_FromRandomPoints(task), task, "BundleFlow")


def without_network(task: MenuTask) -> Menu:
    """The same with no flow: points are simply rounded, and the log-density is linear."""
    model = _FromRandomPoints(task, lambda points: (points, SLOPE * points.sum(dim=-1)))
    return maximise_revenue(model, task, "BundleFlow without the network")
