"""Size pricing: the buyer picks any set, and pays for its size and perhaps for each item."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from optatlas.auctions.batches import Batch
from optatlas.auctions.learning import SoftMenu, W, geometric, maximise_revenue, money_unit
from optatlas.auctions.menus import Menu, PriceRule
from optatlas.auctions.task import MenuTask

_START = 0.7


class _Rule(SoftMenu):
    """Price increments by size and surcharges by item, in units of the mean value of an item."""

    sharpness = (10 / W, 150 / W)

    def __init__(self, task: MenuTask, *, by_item: bool) -> None:
        super().__init__()
        bundles, values = task.train.packages()
        values = values / money_unit(task)
        self.unit = float(values.sum() / max(bundles.sum(), 1)) or 1.0
        increments, surcharges = np.full(bundles.shape[1], _START), np.zeros(bundles.shape[1])
        if by_item:
            design = bundles.astype(np.float32)
            fitted = np.linalg.lstsq(design.T @ design, design.T @ values, rcond=1e-6)[0]
            increments, surcharges = surcharges, _START * fitted.clip(0) / self.unit
        self.increments = torch.nn.Parameter(torch.tensor(increments, dtype=torch.float32))
        self.surcharges = torch.nn.Parameter(torch.tensor(surcharges, dtype=torch.float32), by_item)

    def rates(self, progress: float) -> dict[str, float]:
        return dict.fromkeys(("increments", "surcharges"), geometric(0.02, 0.001, progress))

    def options(self, batch: Batch, progress: float) -> tuple[Tensor, Tensor]:
        by_size = torch.nn.functional.pad(self.increments.cumsum(0), (1, 0))
        worth, sizes, surcharges = batch.demands(self.unit * self.surcharges)
        return worth, self.unit * by_size[sizes] + surcharges

    def project(self) -> None:
        self.increments.clamp_(min=0)
        self.surcharges.clamp_(min=0)

    def export(self, items: tuple[str, ...], money: float, progress: float) -> Menu:
        increments, surcharges = (
            p.detach().double().cpu().numpy() * self.unit * money
            for p in (self.increments, self.surcharges)
        )
        return Menu.of_rule(
            items, PriceRule(np.concatenate([[0], increments.cumsum()]), surcharges)
        )


def size_pricing(task: MenuTask) -> Menu:
    """Learn prices by size, with and without item surcharges; keep the better on validation.

    Args:
        task: The buyers and the settings.

    Returns:
        A menu whose ``rule`` holds the prices.
    """
    tasks = [replace(task, trace=[]), replace(task, trace=[])]
    menus = [
        maximise_revenue(_Rule(task, by_item=by_item), own, "size pricing")
        for by_item, own in zip((False, True), tasks, strict=True)
    ]
    best = int(np.argmax([menu.revenue(task.validation) for menu in menus]))
    task.trace.extend(tasks[best].trace)
    return menus[best]
