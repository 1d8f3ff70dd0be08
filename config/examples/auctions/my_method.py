"""A method of your own: sell any set of items at one price for each item."""

import numpy as np

from optatlas.auctions.menus import Menu, PriceRule
from optatlas.auctions.task import MenuTask


def flat_rate(task: MenuTask) -> Menu:
    """Try 50 rates, and keep the one that earns most from the training buyers."""
    buyers = task.train
    count = len(buyers.items)
    bundles, values = buyers.packages()
    menus = [
        Menu.of_rule(buyers.items, PriceRule(rate * np.arange(count + 1), np.zeros(count)))
        for rate in np.linspace(0.2, 2, 50) * values.sum() / bundles.sum()
    ]
    return max(menus, key=lambda menu: menu.revenue(buyers))
