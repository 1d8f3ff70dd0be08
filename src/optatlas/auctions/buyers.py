"""Samples of buyers: XOR lists of package bids, or additive values."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from typing_extensions import override


@dataclass(frozen=True)
class Buyers(ABC):
    """n buyers of m items. More items are never worth less."""

    items: tuple[str, ...]
    """The names of the m items."""
    values: np.ndarray
    """The bids or the items' values, in the shape that the subclass states."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, chosen: np.ndarray) -> Self:
        """The buyers at these positions."""

    @abstractmethod
    def best_values(self) -> np.ndarray:
        """[n] what all items are worth to each. The mean, W, bounds the revenue of any menu."""

    @abstractmethod
    def value_of(self, bundles: np.ndarray) -> np.ndarray:
        """Value some bundles.

        Args:
            bundles: [k, m] booleans.

        Returns:
            [n, k]: what each is worth to each buyer.
        """

    @abstractmethod
    def value_of_own(self, bundles: np.ndarray) -> np.ndarray:
        """[n, d] the same where each buyer has its own bundles, [n, d, m]."""

    @abstractmethod
    def demand(self, by_size: np.ndarray, per_item: np.ndarray) -> np.ndarray:
        """[n, m] each buyer's best set, other than none, at these prices; on a tie the dearer."""

    @abstractmethod
    def packages(self) -> tuple[np.ndarray, np.ndarray]:
        """Sets that the buyers named, [k, m], and what they said each is worth, [k]."""

    @abstractmethod
    def save(self, path: Path) -> None:
        """Store as NPZ."""

    @staticmethod
    def load(path: Path) -> "Buyers":
        """Read what :meth:`save` stored."""
        with np.load(path) as stored:
            items = tuple(stored["items"].tolist())
            if "bundles" not in stored:
                return AdditiveBuyers(items, stored["values"])
            bundles = np.unpackbits(stored["bundles"], axis=1, count=len(items)).astype(bool)
            return XorBuyers(items, stored["values"], bundles, stored["starts"])

    def split(self, shares: Sequence[float], rng: np.random.Generator) -> list[Self]:
        """Deal the buyers into random parts.

        Args:
            shares: The share of each part but the first. Each gets at least one buyer.
            rng: The source of randomness.

        Returns:
            The rest first, and then one part for each share.
        """
        sizes = [max(1, round(share * len(self))) for share in shares]
        cuts = np.cumsum([len(self) - sum(sizes), *sizes[:-1]])
        return [self.take(part) for part in np.split(rng.permutation(len(self)), cuts)]


@dataclass(frozen=True)
class XorBuyers(Buyers):
    """A set is worth the best bid that it contains. ``values`` is [bids]."""

    bundles: np.ndarray
    """[bids, m] booleans: the items of each bid, with each buyer's bids in adjacent rows."""
    starts: np.ndarray
    """[n + 1] where each buyer's rows begin; every buyer has at least one."""

    @classmethod
    def from_bids(
        cls, items: Sequence[str], buyers: Iterable[Sequence[tuple[Iterable[int], float]]]
    ) -> Self:
        """Build buyers from their bids.

        Args:
            items: The names of the items.
            buyers: For each buyer, a list of (item positions, value).

        Returns:
            The buyers, in that order.
        """
        lists = list(buyers)
        bids = [bid for own in lists for bid in own]
        bundles = np.zeros((len(bids), len(items)), bool)
        for row, (goods, _) in enumerate(bids):
            bundles[row, list(goods)] = True
        values = np.array([value for _, value in bids], float)
        return cls(tuple(items), values, bundles, np.cumsum([0, *map(len, lists)]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def counts(self) -> np.ndarray:
        """[n] the number of bids of each buyer."""
        return np.diff(self.starts)

    @property
    def owners(self) -> np.ndarray:
        """[bids] the buyer of each bid."""
        return np.repeat(np.arange(len(self)), self.counts)

    @override
    def take(self, chosen: np.ndarray) -> Self:
        counts = self.counts[chosen]
        starts = np.concatenate([[0], np.cumsum(counts)])
        rows = np.repeat(self.starts[chosen] - starts[:-1], counts) + np.arange(starts[-1])
        return type(self)(self.items, self.values[rows], self.bundles[rows], starts)

    @override
    def best_values(self) -> np.ndarray:
        return np.maximum.reduceat(self.values, self.starts[:-1])

    @override
    def value_of(self, bundles: np.ndarray) -> np.ndarray:
        missing = self.bundles.astype(np.float32) @ (~bundles).T.astype(np.float32)
        return self._best_fit(missing == 0)

    @override
    def value_of_own(self, bundles: np.ndarray) -> np.ndarray:
        return self._best_fit(~(self.bundles[:, None] & ~bundles[self.owners]).any(axis=2))

    def _best_fit(self, fits: np.ndarray) -> np.ndarray:
        """[n, k] from [bids, k]. Few bids fit, so only those are visited."""
        rows, columns = np.nonzero(fits)
        best = np.zeros(len(self) * fits.shape[1])
        np.maximum.at(best, self.owners[rows] * fits.shape[1] + columns, self.values[rows])
        return best.reshape(len(self), fits.shape[1])

    @override
    def demand(self, by_size: np.ndarray, per_item: np.ndarray) -> np.ndarray:
        # Prices never fall as a set grows, so some bid is among the best sets.
        prices = by_size[self.bundles.sum(axis=1)] + self.bundles @ per_item
        order = np.lexsort((prices, self.values - prices, self.owners))
        return self.bundles[order[self.starts[1:] - 1]]

    @override
    def packages(self) -> tuple[np.ndarray, np.ndarray]:
        return self.bundles, self.values

    @override
    def save(self, path: Path) -> None:
        packed = np.packbits(self.bundles, axis=1)
        np.savez(path, items=self.items, bundles=packed, values=self.values, starts=self.starts)


@dataclass(frozen=True)
class AdditiveBuyers(Buyers):
    """A set is worth the sum of its items. ``values`` is [n, m]."""

    def __len__(self) -> int:
        return len(self.values)

    @override
    def take(self, chosen: np.ndarray) -> Self:
        return type(self)(self.items, self.values[chosen])

    @override
    def best_values(self) -> np.ndarray:
        return self.values.sum(axis=1)

    @override
    def value_of(self, bundles: np.ndarray) -> np.ndarray:
        return self.values @ bundles.T

    @override
    def value_of_own(self, bundles: np.ndarray) -> np.ndarray:
        return np.einsum("nm,ndm->nd", self.values, bundles)

    @override
    def demand(self, by_size: np.ndarray, per_item: np.ndarray) -> np.ndarray:
        # The best set of each size holds the items of the highest net value.
        order = np.argsort(per_item - self.values, axis=1, kind="stable")
        utility = np.take_along_axis(self.values - per_item, order, 1).cumsum(axis=1) - by_size[1:]
        sizes = len(self.items) - utility[:, ::-1].argmax(axis=1)
        return order.argsort(axis=1) < sizes[:, None]

    @override
    def packages(self) -> tuple[np.ndarray, np.ndarray]:
        # Each buyer's favourite items, with the number of them going round.
        sizes = 1 + np.arange(len(self)) % len(self.items)
        bundles = (-self.values).argsort(axis=1).argsort(axis=1) < sizes[:, None]
        return bundles, (self.values * bundles).sum(axis=1)

    @override
    def save(self, path: Path) -> None:
        np.savez(path, items=self.items, values=self.values)
