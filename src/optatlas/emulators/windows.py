"""Batches of consecutive frames, from data that may not fit in memory."""

import math
from collections.abc import Iterator
from typing import Protocol

import numpy as np

POOL_BYTES = 192 << 20
PAIR_POINTS = 1 << 15


class Frames(Protocol):
    """Trajectories [sample, time, channel, *grid]: an array, or a file that is read on demand."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        ...

    def __getitem__(self, index: tuple[int, slice], /) -> np.ndarray: ...


class Windows:
    """Draws windows of up to ``length`` frames.

    Data over ``pool_bytes`` is held as a pool of random segments, which is drawn again after
    each pass over it. A batch depends on the seed and the update's number alone, so a resumed
    training sees the same ones.
    """

    def __init__(
        self, data: Frames, length: int, batch: int, seed: int, pool_bytes: int = POOL_BYTES
    ) -> None:
        self.data, self.batch, self.seed = data, batch, seed
        samples, frames, *state = data.shape
        capacity = max(length, pool_bytes // (4 * math.prod(state)))
        self.whole = samples * frames <= capacity
        # Short segments, so that a pool holds many trajectories.
        self.span = frames if self.whole else min(frames, max(length, capacity // 64))
        segments = samples if self.whole else capacity // self.span
        self._pool = np.empty((segments, self.span, *state), np.float32)
        self._period = math.ceil(segments * (self.span - 1) / batch)
        self._round: int | None = None

    def pool(self, update: int = 0) -> np.ndarray:
        """The frames in memory at this update, [segment, time, channel, *grid]."""
        wanted = 0 if self.whole else update // self._period
        if wanted != self._round:
            rng = np.random.default_rng([self.seed, wanted, 1])
            samples, frames = self.data.shape[:2]
            order = np.arange(samples) if self.whole else rng.permutation(samples)
            for segment, sample in zip(self._pool, np.resize(order, len(self._pool)), strict=True):
                start = int(rng.integers(frames - self.span + 1))
                segment[:] = self.data[int(sample), start : start + self.span]
            self._round = wanted
        return self._pool

    def draw(self, update: int, length: int) -> np.ndarray:
        """This update's batch, [time, batch, channel, *grid]."""
        pool, rng = self.pool(update), np.random.default_rng([self.seed, update, 0])
        starts = self.span - length + 1
        count = len(pool) * starts
        segment, start = np.divmod(rng.choice(count, min(self.batch, count), replace=False), starts)
        return pool[segment, start + np.arange(length)[:, None]]

    def pairs(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Every state of the first pool beside its successor, in batches."""
        pool = self.pool()
        count, batch = len(pool) * (self.span - 1), max(1, PAIR_POINTS // pool[0, 0, 0].size)
        for first in range(0, count, batch):
            segment, start = np.divmod(np.arange(first, min(first + batch, count)), self.span - 1)
            yield pool[segment, start], pool[segment, start + 1]
