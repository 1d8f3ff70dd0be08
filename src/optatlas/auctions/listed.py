"""What all learnt lists of offers share."""

from abc import abstractmethod

import torch
from torch import Tensor
from typing_extensions import override

from optatlas.auctions.batches import Batch
from optatlas.auctions.learning import SoftMenu, price_rate
from optatlas.auctions.menus import Menu

_NEGLIGIBLE = 1e-4


def graded_bundles(offers: int, support: int, items: int, rng: torch.Generator) -> Tensor:
    """[K, D, m] booleans: offer k holds random bundles of m √(k/K) items, so the last has all."""
    sizes = (items * (torch.arange(1, offers + 1) / offers).sqrt()).round().clamp(min=1)
    return torch.rand(offers, support, items, generator=rng).argsort(dim=2) < sizes[:, None, None]


class ListedMenu(SoftMenu):
    """K offers with prices β, each a lottery over D bundles."""

    def __init__(self, prices: Tensor) -> None:
        super().__init__()
        self.beta = torch.nn.Parameter(prices)

    @abstractmethod
    def lotteries(self, progress: float) -> tuple[Tensor, Tensor]:
        """The 0/1 bundles [K, D, m] and their chances [K, D]."""

    @override
    def rates(self, progress: float) -> dict[str, float]:
        return {"beta": price_rate(progress)}

    @override
    def options(self, batch: Batch, progress: float) -> tuple[Tensor, Tensor]:
        bundles, chances = self.lotteries(progress)
        worth = batch.worth(bundles.flatten(0, 1)).view(-1, *chances.shape)
        return (worth * chances).sum(dim=2), self.beta

    @override
    def project(self) -> None:
        self.beta.clamp_(min=0)

    @override
    def export(self, items: tuple[str, ...], money: float, progress: float) -> Menu:
        bundles, chances = self.lotteries(progress)
        kept = (chances.double() * (chances >= _NEGLIGIBLE)).cpu().numpy()  # the rest is clutter
        prices = self.beta.detach().double().cpu().numpy() * money
        return Menu(items, prices, kept / kept.sum(1, keepdims=True), bundles.bool().cpu().numpy())
