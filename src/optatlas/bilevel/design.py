"""Reward design in any environment: the training reward whose policy scores best."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from optatlas.bilevel.environments import Source, open_task
from optatlas.bilevel.models import Policy
from optatlas.bilevel.natural import NaturalLearner
from optatlas.bilevel.rollouts import Batch
from optatlas.bilevel.settings import checked
from optatlas.bilevel.setup import Agent, Setup
from optatlas.core.errors import InputError
from optatlas.core.progress import track
from optatlas.core.seeds import derive_seed
from optatlas.core.watching import watching


@dataclass
class Designed:
    """The reward's parameters, and the policy that was trained on that reward alone."""

    parameters: np.ndarray
    policy: Policy
    path: np.ndarray
    """The parameters after each round."""
    scores: np.ndarray
    """The environment's own reward per step in each round, while exploring."""


def design_reward(
    environment: Source,
    reward: Callable[[torch.Tensor, torch.Tensor, torch.Tensor], torch.Tensor],
    start: Any,
    *,
    rate: float = 0.1,
    score_discount: float | None = None,
    seed: int = 0,
    device: str = "cpu",
    **settings: Any,
) -> Designed:
    """Tune a training reward so that its policy earns the most of the environment's own.

    Args:
        environment: A Gymnasium id, or a function that makes an environment.
        reward: ``reward(p, observations, actions)``, a torch function with a value for each row.
        start: The first p.
        rate: The longest step of p, in a round of two batches.
        score_discount: The discount of the environment's own return, where the designer looks
            further ahead than the learner does. By default it is the learner's.
        seed: Of every random choice.
        device: Where a neural policy is trained.
        settings: The fields of :class:`optatlas.bilevel.settings.Training`. ``penalty`` weighs
            the environment's reward in the second policy's, so it should make that the smaller.

    Returns:
        The last p as ``parameters``, the ``policy`` trained on that reward, and each round's p and
        true reward per step as ``path`` and ``scores``.
    """
    training = checked(settings)
    setup = Setup(open_task(environment, training.time_limit), training, seed, device)
    w, v, s, cut = Agent(setup), Agent(setup), training.penalty, setup.task.observations
    p, path, scores = torch.tensor(np.asarray(start, float), requires_grad=True), [], []
    size, rng = 1e-12, np.random.default_rng(derive_seed(seed, "critic"))
    critic = NaturalLearner(setup.scales, score_discount, rng) if score_discount else None

    def paid(batch: Batch) -> torch.Tensor:
        rows = torch.tensor(batch.rows)
        values = reward(p, rows[:, :cut], rows[:, cut:-1])
        if values.shape != (len(rows),) or not values.requires_grad or not values.isfinite().all():
            raise InputError("reward must give one finite value a row, and depend on p")
        return values

    latest: dict[str, float] = {}
    with watching():
        for done in track(range(setup.rounds), "round", figures=latest):
            first, second = w.run(), v.run()
            at_w, at_v = paid(first), paid(second)
            # Steps of fixed length would let v drift further than s explains, so it restarts.
            v.follow(w)
            w.improve(first, at_w.detach().numpy(), done)
            if critic:
                v.improve(
                    first, at_w.detach().numpy(), done, s * critic.gains(first, first.rewards)
                )
            else:
                v.improve(first, at_w.detach().numpy() + s * first.rewards.ravel(), done)
            (bracket,) = torch.autograd.grad((at_w.mean() - at_v.mean()) / s, p)
            size = max(float(bracket.norm()), 0.9 * size)
            with torch.no_grad():
                p -= rate * setup.pace(done) * bracket / size
            path.append(p.detach().numpy().copy())
            scores.append(first.rewards.mean())
            latest["reward"] = scores[-1]
    return Designed(path[-1], w.policy(), np.array(path), np.array(scores))
