"""Baselines that choose their bundles blindly and learn only the prices."""

import itertools
import math

import numpy as np
import torch
from torch import Tensor

from optatlas.auctions.learning import maximise_revenue
from optatlas.auctions.listed import ListedMenu, graded_bundles
from optatlas.auctions.menus import Menu
from optatlas.auctions.task import MenuTask


class _Fixed(ListedMenu):
    bundles: Tensor

    def __init__(self, bundles: Tensor) -> None:
        super().__init__(torch.zeros(len(bundles)))
        self.register_buffer("bundles", bundles.float()[:, None], persistent=False)

    def lotteries(self, progress: float) -> tuple[Tensor, Tensor]:
        return self.bundles, self.bundles.new_ones(len(self.bundles), 1)


def price_bundles(bundles: Tensor, task: MenuTask, label: str) -> Menu:
    """Learn a price for each of [K, m] bundles."""
    return maximise_revenue(_Fixed(bundles), task, label)


def random_bundles(task: MenuTask) -> Menu:
    """Offer k of K is a random set of m √(k/K) items."""
    rng = torch.Generator().manual_seed(task.seed)
    bundles = graded_bundles(task.training.menu_size, 1, len(task.train.items), rng)
    return price_bundles(bundles[:, 0].unique(dim=0), task, "random bundles")


def big_bundles(task: MenuTask) -> Menu:
    """The grand bundle and the K - 1 next largest."""
    sizes = range(len(task.train.items) - 1, 0, -1)
    return price_bundles(_by_size(task, sizes), task, "big bundles")


def small_bundles(task: MenuTask) -> Menu:
    """The grand bundle and the K - 1 smallest."""
    sizes = range(1, len(task.train.items))
    return price_bundles(_by_size(task, sizes), task, "small bundles")


def _by_size(task: MenuTask, sizes: range) -> Tensor:
    """The grand bundle, then every bundle of each size in turn; of the last size, a random few."""
    m, rng = len(task.train.items), np.random.default_rng(task.seed)
    chosen = {tuple(range(m))}
    for size in sizes:
        if len(chosen) + math.comb(m, size) <= task.training.menu_size:
            chosen.update(itertools.combinations(range(m), size))
            continue
        while len(chosen) < task.training.menu_size:
            chosen.add(tuple(sorted(rng.choice(m, size, replace=False).tolist())))
    bundles = torch.zeros(len(chosen), m)
    for row, members in enumerate(sorted(chosen)):
        bundles[row, list(members)] = 1
    return bundles
