"""Local search on the bundles of a list of sure offers. This method is not the paper's.

A gradient through rounding says little about a bundle, because one item more or less changes a
buyer's value by a whole bid. So this measures what each flip of an item would really gain.
"""

from dataclasses import replace

import numpy as np
import torch

from optatlas.auctions.bundle_moves import pack, pack_buyers, sweep, unpack
from optatlas.auctions.buyers import XorBuyers
from optatlas.auctions.fixed_bundles import price_bundles, random_bundles
from optatlas.auctions.learning import W, money_unit
from optatlas.auctions.menus import Menu
from optatlas.auctions.task import MenuTask
from optatlas.core.checkpoints import Loop

_SWEEPS = 4
_SHARPNESS = 50 / W
_MAX_CELLS = 50_000_000


def bundle_search(task: MenuTask) -> Menu:
    """Start from priced random bundles, flip items while that pays, and learn the prices again.

    For additive buyers it stops at the start.
    """
    start, items = random_bundles(task), task.train.items
    if not isinstance(task.train, XorBuyers):
        return start
    # The search keeps every buyer's value of every offer.
    sample = np.arange(min(len(task.train), _MAX_CELLS // len(start.prices)))
    bids, rng = pack_buyers(task.train.take(sample)), np.random.default_rng(task.seed)
    offers, prices = pack(start.bundles[:, 0]), start.prices.copy()
    sharpness = _SHARPNESS / money_unit(task)
    sweep(bids, offers, prices, len(items), np.arange(0), sharpness)  # compile off the clock
    loop = Loop(_SWEEPS, "bundle search", offers=offers, prices=prices, rng=rng)
    for _ in loop:
        sweep(bids, offers, prices, len(items), rng.permutation(len(prices)), sharpness)

    bundles, again = unpack(offers, len(items)), replace(task, trace=[])
    repriced = price_bundles(torch.from_numpy(bundles), again, "bundle prices")
    steps, seconds, _ = task.trace[-1]
    total = seconds + loop.seconds + again.trace[-1][1]
    task.trace.append((2 * steps, total, max(revenue for *_, revenue in again.trace)))
    menus = (start, Menu.of_bundles(items, bundles, prices), repriced)
    return max(menus, key=lambda menu: menu.revenue(task.validation))
