"""Pairs of segments, and their labels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from optatlas.bilevel.models import Reward


@dataclass(frozen=True)
class Pairs:
    """Pairs of stretches of ``rows``. A segment that stops early earns nothing after its end."""

    rows: np.ndarray
    """Steps as [N, observations + actions + 1]; the last column flags termination."""
    spans: np.ndarray
    """[pairs, 2, 2]: the start and stop of segments a and b."""
    labels: np.ndarray
    """0 where a is better, 1 where b is, 0.5 for a tie, and NaN where it is not known."""
    length: int
    """The steps in a full segment, by which all sums are divided."""

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, which: np.ndarray | slice) -> Self:
        return replace(self, spans=self.spans[which], labels=self.labels[which])

    def __add__(self, other: "Pairs") -> "Pairs":
        """Both sets, with only those rows of ``other`` that its pairs use."""
        sizes = np.diff(other.spans).ravel()
        stops = sizes.cumsum()
        used = np.arange(sizes.sum()) + np.repeat(other.spans[..., 1].ravel() - stops, sizes)
        spans = len(self.rows) + np.column_stack([stops - sizes, stops]).reshape(-1, 2, 2)
        return Pairs(
            np.vstack([self.rows, other.rows[used]]),
            np.vstack([self.spans, spans]),
            np.r_[self.labels, other.labels],
            self.length,
        )

    @classmethod
    def empty(cls, columns: int, length: int) -> Self:
        """No pairs yet."""
        return cls(np.empty((0, columns)), np.empty((0, 2, 2), int), np.empty(0), length)

    def ended(self) -> np.ndarray:
        """[pairs, 2]: whether each segment ends in termination."""
        return self.rows[self.spans[..., 1] - 1, -1] > 0

    def differences(self, values: np.ndarray) -> np.ndarray:
        """For [N, ...] values of the rows, their mean over b less their mean over a."""
        # Sums between neighbouring ends of segments come first, as there are far fewer of them.
        marks, places = np.unique(np.r_[0, self.spans.ravel(), len(values)], return_inverse=True)
        sums = np.zeros((len(marks), *values.shape[1:]))
        np.cumsum(np.add.reduceat(values, marks[:-1], dtype=float), axis=0, out=sums[1:])
        ends = sums[places[1:-1].reshape(self.spans.shape)]
        totals = ends[:, :, 1] - ends[:, :, 0]
        return (totals[:, 1] - totals[:, 0]) / self.length

    def logits(self, reward: Reward) -> np.ndarray:
        """The log-odds that b is preferred."""
        return self.differences(reward.of_rows(self.rows))

    def losses(self, reward: Reward) -> np.ndarray:
        """Each pair's Bradley-Terry loss."""
        logits = self.logits(reward)
        return np.logaddexp(0, logits) - self.labels * logits

    def hits(self, reward: Reward) -> np.ndarray:
        """Whether the reward orders each pair as its label does, leaving ties out."""
        return (self.logits(reward) * (self.labels - 0.5) > 0)[self.labels != 0.5]


def draw_pairs(
    rows: np.ndarray, pieces: np.ndarray, length: int, count: int, rng: np.random.Generator
) -> Pairs:
    """Random pairs of distinct segments within ``pieces``, the [start, stop) of episodes.

    A segment has ``length`` steps unless its episode terminates sooner.
    """
    starts, stops = pieces.T
    choices = np.where(rows[stops - 1, -1] > 0, stops - starts, stops - starts - length + 1).clip(0)
    if choices.sum() < 2:
        return Pairs.empty(rows.shape[1], length)
    drawn = rng.integers(choices.sum(), size=(count, 2))
    drawn[:, 1] = (drawn[:, 0] + rng.integers(1, choices.sum(), count)) % choices.sum()
    piece = np.searchsorted(choices.cumsum(), drawn, side="right")
    first = starts[piece] + drawn - (choices.cumsum() - choices)[piece]
    spans = np.stack([first, np.minimum(first + length, stops[piece])], axis=-1)
    return Pairs(rows, spans, np.full(count, np.nan), length)
