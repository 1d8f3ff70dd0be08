"""What the benchmark and the cases record alike."""

import numpy as np

from optatlas.bilevel.environments import Task
from optatlas.bilevel.models import Reward
from optatlas.bilevel.preferences import Learned
from optatlas.bilevel.rollouts import Batch
from optatlas.bilevel.scoring import both_rewards
from optatlas.pipeline.step import Step

_POINTS = 2000


def record_training(step: Step, learned: Learned) -> None:
    rewards = [row.reward for row in learned.trace]
    for name in ("steps", "labels"):
        step.trace(
            "reward", rewards, "per step", x_name=name, x=[getattr(r, name) for r in learned.trace]
        )
    if learned.trace:
        step.measure("steps", learned.trace[-1].steps)
        step.measure("labels", learned.trace[-1].labels)


def record_accuracy(step: Step, hits: np.ndarray) -> None:
    if len(hits):
        step.measure("held_out_accuracy", hits.mean())


def episode_count(step: Step, task: Task) -> int:
    return step.optional("episodes", int) or int(np.clip(10_000 // task.limit, 20, 50))


def save_scatter(step: Step, reward: Reward, episodes: list[Batch]) -> None:
    """Both rewards at some steps, for a figure."""
    both = np.array(both_rewards(reward, episodes))
    np.save(step / "pictures/rewards.npy", both[:, :: max(both.shape[1] // _POINTS, 1)])
