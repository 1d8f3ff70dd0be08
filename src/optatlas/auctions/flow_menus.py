"""BundleFlow's second stage: offers whose bundles are points pushed through the frozen flow."""

from abc import abstractmethod

import torch
from torch import Tensor, nn

from optatlas.auctions.flow import load_flow, train_flow
from optatlas.auctions.learning import SoftMenu
from optatlas.auctions.menus import Menu
from optatlas.auctions.task import MenuTask

_NEGLIGIBLE = 1e-4


class FlowMenu(SoftMenu):
    """K offers of D point masses each: positions θ [K, D, m], logits w [K, D] and prices β [K]."""

    def __init__(self, task: MenuTask, theta: Tensor, w: Tensor, beta: Tensor) -> None:
        super().__init__()
        items = len(task.train.items)
        self.flow = load_flow(task.flow) if task.flow else train_flow(items, device=task.device)
        self.theta, self.w, self.beta = map(nn.Parameter, (theta, w, beta))

    def positions(self) -> Tensor:
        """The point masses μ."""
        return 0.05 + 0.9 * (10 * self.theta).sigmoid()

    @abstractmethod
    def lotteries(self, progress: float) -> tuple[Tensor, Tensor]:
        """The 0/1 bundles [K, D, m] and their chances [K, D]."""

    def project(self) -> None:
        """Keep prices from going negative."""
        self.beta.clamp_(min=0)

    def export(self, items: tuple[str, ...], money: float, progress: float) -> Menu:
        """Freeze bundles and chances, dropping outcomes too rare to list."""
        bundles, chances = self.lotteries(progress)
        kept = chances.double().cpu().numpy() * (chances >= _NEGLIGIBLE).cpu().numpy()
        prices = self.beta.detach().double().cpu().numpy() * money
        return Menu(
            items, prices, kept / kept.sum(1, keepdims=True), bundles.to(torch.bool).cpu().numpy()
        )
