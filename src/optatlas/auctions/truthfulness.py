"""Checking that no buyer gains by lying to a menu."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from optatlas.auctions.buyers import Buyers
from optatlas.auctions.menus import Menu


@dataclass(frozen=True)
class Audit:
    """The worst that was found, as a share of the mean best bid."""

    gain: float
    """The most that a misreport gained."""
    loss: float
    """The most that a truthful buyer lost."""


def misreports(buyers: Buyers, rng: np.random.Generator) -> Iterator[Buyers]:
    """Lies to try: another buyer's bids, scaled bids, and dropped bids."""
    for _ in range(3):
        yield buyers.take(rng.permutation(len(buyers)))
    for factor in (0.5, 0.9, 1.1, 2.0):
        yield replace(buyers, values=buyers.values * factor)
    for factors in (
        rng.uniform(0.5, 1.5, buyers.values.shape),
        rng.random(buyers.values.shape) < 0.5,
    ):
        yield replace(buyers, values=buyers.values * factors)


def audit(menu: Menu, buyers: Buyers, seed: int = 0) -> Audit:
    """Value what each misreport would get with the buyer's true bids.

    Args:
        menu: The menu to test.
        buyers: Buyers with their true bids.
        seed: The seed of the misreports.

    Returns:
        The most ``gain`` of a misreport and the most ``loss`` of a truthful buyer, each as a share
        of the mean best bid.
    """
    honest = menu.sell(buyers).utilities(buyers)
    lies = misreports(buyers, np.random.default_rng(seed))
    gain = max(float((menu.sell(lie).utilities(buyers) - honest).max()) for lie in lies)
    scale = float(buyers.best_values().mean()) or 1.0
    return Audit(max(0.0, gain) / scale, max(0.0, -float(honest.min())) / scale)
