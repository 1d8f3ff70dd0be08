"""Learning beside Gymnasium's bare stepping, and the price of the second policy."""

from collections.abc import Iterator
from functools import partial

import gymnasium as gym
import numpy as np

from optatlas.bilevel.environments import open_task
from optatlas.bilevel.pendulum import NAME
from optatlas.bilevel.preferences import Tutor, learn
from optatlas.bilevel.settings import Training
from optatlas.bilevel.setup import Agent, Setup
from optatlas.report.speed import Row, in_turn

STEPS, SAMPLE = 320_000, 10_000


def bare() -> None:
    env, action = gym.make(NAME), np.zeros(1, np.float32)
    env.reset(seed=0)
    for _ in range(SAMPLE):
        if env.step(action)[3]:
            env.reset()


def one_batch_a_round() -> None:
    """Alternating training with as many rounds as the penalty method, and so half its steps."""
    setup = Setup(open_task(NAME), Training(steps=STEPS), 0)
    agent, tutor = Agent(setup), Tutor(setup)
    tutor.begin()
    for done in range(setup.rounds):
        tutor.label(batch := agent.run(), tutor.due(done + 1))
        tutor.update()
        agent.improve(batch, tutor.reward.of_rows(batch.rows), done)


def rows() -> Iterator[Row]:
    whole, sample, single = in_turn(4, partial(learn, NAME, steps=STEPS), bare, one_batch_a_round)
    stepping = sample * STEPS / SAMPLE
    work = f"learning Pendulum from 500 labels, {STEPS:,} steps"
    yield Row(work, whole, "Gymnasium's steps alone", stepping, at_most=0.2, budget=10)
    yield Row("its outer steps", whole, "as many with one policy", single, at_most=2.2)
