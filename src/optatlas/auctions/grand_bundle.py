"""The grand bundle: everything, at one price."""

import numpy as np

from optatlas.auctions.menus import Menu
from optatlas.auctions.task import MenuTask


def grand_bundle(task: MenuTask) -> Menu:
    """Offer all items at the price that earns most from the training buyers."""
    values = np.sort(task.train.best_values())[::-1]
    price = values[np.argmax(values * np.arange(1, len(values) + 1))]
    return Menu.of_bundles(
        task.train.items, np.ones((1, len(task.train.items)), bool), np.array([price])
    )
