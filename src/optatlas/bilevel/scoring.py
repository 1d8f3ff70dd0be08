"""Judging what was learned, on episodes that training has not seen."""

import numpy as np

from optatlas.bilevel.models import Reward
from optatlas.bilevel.pairs import Pairs
from optatlas.bilevel.rollouts import Batch
from optatlas.bilevel.teachers import Teacher, ask


def totals(episodes: list[Batch]) -> np.ndarray:
    """The environment's own return in each episode."""
    return np.array([episode.rewards.sum() for episode in episodes])


def both_rewards(reward: Reward, episodes: list[Batch]) -> tuple[np.ndarray, np.ndarray]:
    """The learned reward and the environment's own, at every step."""
    own = np.concatenate([episode.rewards.ravel() for episode in episodes])
    return reward.of_rows(np.vstack([episode.rows for episode in episodes])), own


def correlation(reward: Reward, episodes: list[Batch]) -> float:
    """Between those two; NaN if either is constant."""
    learned, own = both_rewards(reward, episodes)
    return float(np.corrcoef(learned, own)[0, 1]) if np.ptp(learned) and np.ptp(own) else np.nan


def duels(
    teacher: Teacher, first: list[Batch], second: list[Batch], length: int, seed: int
) -> np.ndarray:
    """For episodes from equal starts, 1 where the teacher prefers the first, and 0.5 for a tie.

    Both segments begin at the same random time, and every other pair is shown in reverse.
    """
    rng, scores = np.random.default_rng(seed), []
    for turn, pair in enumerate(zip(first, second, strict=True)):
        a, b = pair if turn % 2 else pair[::-1]
        sizes = a.rewards.size, b.rewards.size
        latest = min(e.rewards.size - (1 if e.terminated.any() else length) for e in pair)
        start = int(rng.integers(max(latest, 0) + 1))
        spans = np.array([[start, min(start + length, size)] for size in sizes])
        spans[1] += sizes[0]
        shown = Pairs(np.vstack([a.rows, b.rows]), spans[None], np.full(1, np.nan), length)
        labels = ask(
            teacher, shown, np.c_[a.rewards, b.rewards][0], a.observations.shape[-1]
        ).labels
        scores += list(1 - labels if turn % 2 else labels)
    return np.array(scores)
