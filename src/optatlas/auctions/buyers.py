"""Buyers as XOR lists of bids: a set is worth the best bid that it contains."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Buyers:
    """The bids of n buyers on m items, each buyer's bids in adjacent rows."""

    items: tuple[str, ...]
    bundles: np.ndarray
    """[bids, m] booleans: the items of each bid."""
    values: np.ndarray
    """[bids] what each is worth."""
    starts: np.ndarray
    """[n + 1] where each buyer's rows begin; every buyer has at least one."""

    @classmethod
    def from_bids(
        cls, items: Sequence[str], buyers: Iterable[Sequence[tuple[Iterable[int], float]]]
    ) -> Self:
        """Build from each buyer's list of (item positions, value)."""
        lists = list(buyers)
        bids = [bid for own in lists for bid in own]
        bundles = np.zeros((len(bids), len(items)), bool)
        for row, (goods, _) in enumerate(bids):
            bundles[row, list(goods)] = True
        values = np.array([value for _, value in bids], float)
        return cls(tuple(items), bundles, values, np.cumsum([0, *map(len, lists)]))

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

    def best_values(self) -> np.ndarray:
        """[n] each buyer's best bid. Their mean, W, bounds the revenue of any menu."""
        return np.maximum.reduceat(self.values, self.starts[:-1])

    def take(self, chosen: np.ndarray) -> Self:
        """The buyers at these positions."""
        counts = self.counts[chosen]
        starts = np.concatenate([[0], np.cumsum(counts)])
        rows = np.repeat(self.starts[chosen] - starts[:-1], counts) + np.arange(starts[-1])
        return type(self)(self.items, self.bundles[rows], self.values[rows], starts)

    def split(self, shares: Sequence[float], rng: np.random.Generator) -> list[Self]:
        """Random parts: the rest first, then one of at least one buyer for each share."""
        sizes = [max(1, round(share * len(self))) for share in shares]
        cuts = np.cumsum([len(self) - sum(sizes), *sizes[:-1]])
        return [self.take(part) for part in np.split(rng.permutation(len(self)), cuts)]

    def slots(self) -> np.ndarray:
        """[n, most bids] each buyer's rows, its last repeated as padding, which XOR ignores."""
        offsets = np.minimum(np.arange(self.counts.max()), self.counts[:, None] - 1)
        return self.starts[:-1, None] + offsets

    def value_of(self, bundles: np.ndarray) -> np.ndarray:
        """[n, k] what each of k bundles ([k, m] booleans) is worth to each buyer."""
        missing = self.bundles.astype(np.float32) @ (~bundles).T.astype(np.float32)
        return np.maximum.reduceat((missing == 0) * self.values[:, None], self.starts[:-1])

    def value_of_own(self, bundles: np.ndarray) -> np.ndarray:
        """[n, d] the same where each buyer has its own bundles, [n, d, m]."""
        fits = ~(self.bundles[:, None] & ~bundles[self.owners]).any(axis=2)
        return np.maximum.reduceat(fits * self.values[:, None], self.starts[:-1])

    def save(self, path: Path) -> None:
        """Store as NPZ."""
        packed = np.packbits(self.bundles, axis=1)
        np.savez(path, items=self.items, bundles=packed, values=self.values, starts=self.starts)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what :meth:`save` stored."""
        with np.load(path) as stored:
            items = tuple(stored["items"].tolist())
            bundles = np.unpackbits(stored["bundles"], axis=1, count=len(items)).astype(bool)
            return cls(items, bundles, stored["values"], stored["starts"])
