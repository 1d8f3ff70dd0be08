"""The grand bundle: everything, at one price."""

import numpy as np

from optatlas.auctions.menus import Menu
from optatlas.auctions.task import MenuTask


def best_price(values: np.ndarray) -> tuple[float, float]:
    """The one price that earns most from buyers with these values, and its mean revenue."""
    values = np.sort(values)[::-1]
    revenue = values * np.arange(1, len(values) + 1) / len(values)
    return float(values[revenue.argmax()]), float(revenue.max())


def grand_bundle(task: MenuTask) -> Menu:
    """Offer all items at the price that earns most from the training buyers."""
    price, _ = best_price(task.train.best_values())
    everything = np.ones((1, len(task.train.items)), bool)
    # A hair less, so that rounding in a sum of values cannot turn the marginal buyer away.
    return Menu.of_bundles(task.train.items, everything, np.array([price * (1 - 1e-12)]))
