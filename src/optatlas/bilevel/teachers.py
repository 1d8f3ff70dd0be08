"""Who says which of two segments is better."""

from numbers import Real
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.special import expit

from optatlas.bilevel.pairs import Pairs
from optatlas.bilevel.resuming import Resumable
from optatlas.core.errors import InputError
from optatlas.formats.functions import guarded


class Segment(NamedTuple):
    """Successive steps of one episode."""

    observations: np.ndarray
    """[steps, observations], each before its action."""
    actions: np.ndarray
    """[steps, actions]. A discrete action is one column, of whole numbers."""
    rewards: np.ndarray
    """The environment's own, which a teacher is free to ignore."""
    terminated: bool
    """Whether the episode ended with the last step; only then can a segment be short."""


class Teacher(Protocol):
    """Compares two segments."""

    def __call__(self, a: Segment, b: Segment) -> Any:
        """Say which is better.

        Args:
            a: The first segment.
            b: The second.

        Returns:
            0 if a is better, 1 if b is, 0.5 for a tie, or None to skip the pair.
        """


def load_teacher(target: str | None) -> Teacher | None:
    """The user's ``file.py:function``, whose faults become errors that name it."""
    return guarded(target, Teacher, finite=False) if target else None


class Simulated(Resumable):
    """Prefers the segment with more of the environment's own reward.

    Args:
        noise: The Bradley-Terry temperature, in reward per step.
        mistakes: The share of labels that are flipped.
        seed: Of both kinds of error.
    """

    kept = ("rng",)

    def __init__(self, noise: float = 0.0, mistakes: float = 0.0, seed: int = 0) -> None:
        self.noise, self.mistakes, self.rng = noise, mistakes, np.random.default_rng(seed)

    def __call__(self, a: Segment, b: Segment) -> float:
        """The label."""
        lead = (b.rewards.sum() - a.rewards.sum()) / max(len(a.rewards), len(b.rewards))
        chance, slip = self.rng.random(2)
        label = float(chance < expit(lead / self.noise) if self.noise else (np.sign(lead) + 1) / 2)
        return 1 - label if slip < self.mistakes else label


def ask(teacher: Teacher, pairs: Pairs, rewards: np.ndarray, observations: int) -> Pairs:
    """The pairs that the teacher answers, with its labels. ``rewards`` has one for each row."""

    def segment(start: int, stop: int) -> Segment:
        rows = pairs.rows[start:stop].copy()
        seen, done = rows[:, :observations], rows[:, observations:-1]
        return Segment(seen, done, rewards[start:stop].copy(), bool(rows[-1, -1]))

    labels = np.full(len(pairs), np.nan)
    for i, (a, b) in enumerate(pairs.spans):
        if (label := teacher(segment(*a), segment(*b))) is None:
            continue
        if not isinstance(label, Real | np.bool_) or label not in (0, 0.5, 1):
            raise InputError(
                f"the teacher returned {' '.join(repr(label).split())[:40]}; return 0 if the "
                "first segment is better, 1 if the second is, 0.5 for a tie, or None to skip"
            )
        labels[i] = label
    return Pairs(pairs.rows, pairs.spans, labels, pairs.length)[~np.isnan(labels)]
