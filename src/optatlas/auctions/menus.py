"""Menus, and what buyers take from them.

A menu does not depend on the buyer's report, and the buyer gets what is best for that report.
That is why telling the truth is a dominant strategy.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from optatlas.auctions.buyers import Buyers

_CHUNK_CELLS = 4_000_000
NOTHING, OWN_BUNDLE = -1, -2


@dataclass(frozen=True)
class PriceRule:
    """Any set S of items costs ``by_size[len(S)]`` plus ``per_item`` summed over S."""

    by_size: np.ndarray
    """[m + 1], starting at 0 and never falling."""
    per_item: np.ndarray
    """[m], none negative."""

    def price(self, bundles: np.ndarray) -> np.ndarray:
        """Price sets of items.

        Args:
            bundles: [k, m] booleans.

        Returns:
            [k] prices.
        """
        return self.by_size[bundles.sum(axis=1)] + bundles @ self.per_item


@dataclass(frozen=True)
class Sales:
    """What each of n buyers takes and pays."""

    offers: np.ndarray
    """[n] the offer's position, ``NOTHING``, or ``OWN_BUNDLE`` under the price rule."""
    payments: np.ndarray
    probabilities: np.ndarray
    """[n, d] the lottery that it gets."""
    bundles: np.ndarray
    """[n, d, m]."""

    def utilities(self, buyers: Buyers) -> np.ndarray:
        """[n] what these sales are worth, net, to buyers with these true values."""
        return (self.probabilities * buyers.value_of_own(self.bundles)).sum(1) - self.payments


@dataclass(frozen=True)
class Menu:
    """K priced lotteries over d bundles each, perhaps a price rule, and always a free way out."""

    items: tuple[str, ...]
    """The names of the m items."""
    prices: np.ndarray
    """[K] prices, none negative, in the unit of the bids."""
    probabilities: np.ndarray
    """[K, d]; rows sum to 1."""
    bundles: np.ndarray
    """[K, d, m] booleans."""
    rule: PriceRule | None = None
    """Prices for all sets of items, which are on offer beside the lotteries."""

    def __post_init__(self) -> None:
        if self.bundles.dtype != bool or self.bundles.shape != (
            *self.probabilities.shape,
            len(self.items),
        ):
            raise ValueError("bundles must be booleans of shape [offers, support, items]")
        if self.prices.shape != self.probabilities.shape[:1] or (self.prices < 0).any():
            raise ValueError("each offer needs one price, 0 or more")
        if (self.probabilities < 0).any() or (abs(self.probabilities.sum(1) - 1) > 1e-9).any():
            raise ValueError("each offer's probabilities must sum to 1")
        if (rule := self.rule) is not None:
            if rule.by_size.shape != (len(self.items) + 1,) or rule.per_item.shape != (
                len(self.items),
            ):
                raise ValueError("a price rule needs m + 1 prices by size and m prices by item")
            if rule.by_size[0] or (np.diff(rule.by_size) < 0).any() or (rule.per_item < 0).any():
                raise ValueError("under a price rule, nothing must be free and more never cheaper")

    @classmethod
    def of_bundles(cls, items: tuple[str, ...], bundles: np.ndarray, prices: np.ndarray) -> Self:
        """Make a menu of sure bundles.

        Args:
            items: The names of the m items.
            bundles: [K, m] booleans.
            prices: [K] prices.

        Returns:
            The menu.
        """
        sure = np.ones((len(bundles), 1))
        return cls(items, np.asarray(prices, float), sure, np.asarray(bundles, bool)[:, None])

    @classmethod
    def of_lotteries(
        cls,
        items: tuple[str, ...],
        lotteries: Sequence[Sequence[tuple[float, np.ndarray]]],
        prices: np.ndarray,
        rule: PriceRule | None = None,
    ) -> Self:
        """Make a menu of lotteries.

        Args:
            items: The names of the m items.
            lotteries: For each of K offers, a list of (probability, [m] booleans).
            prices: [K] prices.
            rule: Prices for all sets of items, to offer as well.

        Returns:
            The menu.
        """
        probabilities = np.zeros((len(lotteries), max(map(len, lotteries), default=1)))
        bundles = np.zeros((*probabilities.shape, len(items)), bool)
        for k, lottery in enumerate(lotteries):
            for d, (probability, bundle) in enumerate(lottery):
                probabilities[k, d], bundles[k, d] = probability, bundle
        return cls(items, np.asarray(prices, float), probabilities, bundles, rule)

    @classmethod
    def of_rule(cls, items: tuple[str, ...], rule: PriceRule) -> Self:
        """Make a menu of every set of items.

        Args:
            items: The names of the m items.
            rule: Their prices.

        Returns:
            The menu, which lists no offers.
        """
        return cls(items, np.zeros(0), np.zeros((0, 1)), np.zeros((0, 1, len(items)), bool), rule)

    @property
    def has_lotteries(self) -> bool:
        """Whether any offer's outcome is uncertain."""
        likeliest = self.bundles[np.arange(len(self.prices)), self.probabilities.argmax(axis=1)]
        return bool(((self.bundles != likeliest[:, None]).any(2) & (self.probabilities > 0)).any())

    def keep(self, offers: np.ndarray) -> Self:
        """The menu with only these offers."""
        kept = self.prices[offers], self.probabilities[offers], self.bundles[offers]
        return type(self)(self.items, *kept, self.rule)

    def revenue(self, buyers: Buyers) -> float:
        """Measure what the menu earns.

        Args:
            buyers: n buyers of the menu's items.

        Returns:
            The mean payment of a buyer.
        """
        return float(self.sell(buyers).payments.mean())

    def sell(self, buyers: Buyers) -> Sales:
        """Give each buyer its best option; a tie goes to the higher price.

        Args:
            buyers: n buyers of the menu's items.

        Returns:
            Each buyer's choice in ``offers`` [n] and its ``payments`` [n], with the
            ``probabilities`` [n, d] and ``bundles`` [n, d, m] of what it gets.
        """
        outcomes = int(np.count_nonzero(self.probabilities))
        rows = buyers.values.size / len(buyers) * max(outcomes, len(self.items))
        parts = np.array_split(np.arange(len(buyers)), 1 + int(len(buyers) * rows // _CHUNK_CELLS))
        sold = [self._sell(buyers.take(part)) for part in parts if len(part)]
        return Sales(*(np.concatenate(column) for column in zip(*sold, strict=True)))

    def _sell(self, buyers: Buyers) -> tuple[np.ndarray, ...]:
        n, (offers, support, m) = len(buyers), self.bundles.shape
        possible = self.probabilities > 0  # most learned lotteries have one outcome
        values = buyers.value_of(self.bundles[possible]) * self.probabilities[possible]
        firsts = np.searchsorted(possible.nonzero()[0], np.arange(offers))
        # The options are: nothing, the offers, and the buyer's best set under the rule.
        worth = [np.zeros((n, 1)), np.add.reduceat(values, firsts, axis=1)]
        asked = [np.zeros((n, 1)), np.broadcast_to(self.prices, (n, offers))]
        if self.rule:
            wanted = buyers.demand(self.rule.by_size, self.rule.per_item)
            worth.append(buyers.value_of_own(wanted[:, None]))
            asked.append(self.rule.price(wanted)[:, None])
        prices = np.hstack(asked)
        utility = np.hstack(worth) - prices
        best = np.where(utility == utility.max(1, keepdims=True), prices, -1).argmax(1)

        probabilities, bundles = np.zeros((n, support)), np.zeros((n, support, m), bool)
        probabilities[:, 0] = 1
        listed, own = (best > 0) & (best <= offers), best > offers
        probabilities[listed] = self.probabilities[best[listed] - 1]
        bundles[listed] = self.bundles[best[listed] - 1]
        if self.rule:
            bundles[own, 0] = wanted[own]
        return (
            np.where(own, OWN_BUNDLE, best - 1),
            prices[np.arange(n), best],
            probabilities,
            bundles,
        )
