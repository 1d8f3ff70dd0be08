"""Discrete actions, and runs that resume."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.special import softmax

from optatlas.bilevel import preferences
from optatlas.bilevel.environments import open_task
from optatlas.bilevel.models import Policy, Reward
from optatlas.bilevel.offline import as_log, fit_table, log_scales, logged_choices
from optatlas.bilevel.pairs import draw_pairs
from optatlas.bilevel.preferences import learn
from optatlas.bilevel.records import Log
from optatlas.bilevel.rollouts import gumbel, play
from optatlas.bilevel.scoring import totals
from optatlas.bilevel.surrogate import Surrogate
from optatlas.bilevel.teachers import Simulated, ask
from optatlas.core.checkpoints import checkpointing
from optatlas.core.errors import InputError


class Signs(gym.Env):
    """The right action, of -1, 0 and 1, is the observation rounded."""

    observation_space = gym.spaces.Box(-1.5, 1.5, (1,))
    action_space = gym.spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1.5, 1.5)
        return np.array([self.x]), {}

    def step(self, action):
        assert self.action_space.contains(action)
        right = action == round(self.x)
        return self.reset()[0], float(right), False, False, {}


def test_shared_noise_draws_from_the_softmax():
    odds, noise = np.array([0.0, 1.0, -0.5]), np.random.default_rng(0).standard_normal((40_000, 3))
    shares = np.bincount((odds + gumbel(noise)).argmax(1)) / len(noise)
    assert shares == pytest.approx(softmax(odds), abs=0.01)


def test_cartpole_is_balanced_from_preferences(tmp_path):
    learned = learn(
        "CartPole-v1", steps=60_000, batch=1600, lanes=8, labels=200, reward="quadratic"
    )
    learned.policy.save(tmp_path / "policy")
    policy, env = Policy.load(tmp_path / "policy"), gym.make("CartPole-v1")
    assert (
        totals(play(open_task("CartPole-v1"), policy, 5, 0)).mean() > 400
    )  # random actions get 22
    assert env.action_space.contains(policy(env.reset(seed=0)[0]))
    assert policy(np.zeros((5, 4))).shape == (5,)


@pytest.mark.parametrize("policy", ["linear", "neural"])
def test_three_choices_have_no_order(policy, tmp_path):
    sizes = {"steps": 12_000, "batch": 400, "lanes": 4, "segment": 2, "time_limit": 20}
    learned = learn(Signs, None, preferences.alternating, policy=policy, discount=0.1, **sizes)
    seen = [[-1.2], [0.0], [1.2]]
    assert learned.policy(seen).tolist() == [-1, 0, 1]
    learned.reward.save(tmp_path / "reward")
    reward = Reward.load(tmp_path / "reward")
    assert [reward([x] * 3, [-1, 0, 1]).argmax() for x in seen] == [0, 1, 2]
    with pytest.raises(InputError, match="2 is no action; they are -1, 0, 1"):
        reward([0.0], 2)


def test_a_table_of_choices_gives_a_reward_and_an_environment_of_choices():
    episodes = play(open_task(Signs, 50), None, 8, 0)
    log, paid = as_log(episodes, ["obs"], ["act"]), np.hstack([e.rewards[0] for e in episodes])
    log.choices = logged_choices(log)
    pairs = draw_pairs(log.rows, log.pieces, 1, 600, np.random.default_rng(0))
    assert fit_table(log, ask(Simulated(), pairs, paid, 1), "quadratic").hits.mean() > 0.85
    assert set(play(Surrogate(log).task(), None, 1, 0)[0].actions.ravel()) == {-1, 0, 1}


@pytest.mark.parametrize(
    ("env", "method", "keys"),
    [
        ("CartPole-v1", preferences.penalty, {"policy": "neural", "reward": "neural"}),
        ("CartPole-v1", preferences.penalty_restart, {"teacher_noise": 0.1}),
        ("Pendulum-v1", preferences.alternating, {"mistakes": 0.1}),
    ],
)
def test_an_interrupted_run_resumes_to_the_same_models(env, method, keys, tmp_path, monkeypatch):
    def run():
        learned = learn(env, None, method, steps=2400, batch=200, lanes=4, labels=30, **keys)
        steps = [row.steps for row in learned.trace]
        return learned.policy.weights, learned.reward.weights, learned.trace, steps

    def interrupt(*given):
        asked.append(1)
        if len(asked) == stop:
            raise KeyboardInterrupt
        return ask(*given)

    monkeypatch.setattr(preferences, "ask", interrupt)
    asked, stop = [], 0
    whole = run()
    calls, asked, stop = len(asked), [], 8
    with pytest.raises(KeyboardInterrupt), checkpointing(tmp_path, 0):
        run()
    with checkpointing(tmp_path, 0):
        np.testing.assert_equal(run(), whole)
    assert len(asked) == calls + 2  # only the interrupted round is asked again


@pytest.mark.parametrize(
    ("taken", "known"), [([0, 5, 10], True), ([-1, 1], True), ([0, 1, 5], False)]
)
def test_a_tables_choices_are_only_those_that_were_logged(taken, known):
    rows = np.column_stack([np.arange(len(taken)), taken, np.zeros(len(taken))])
    log = Log(rows, np.arange(len(taken)), {"a": (0, len(taken))}, ["obs_0"], ["act_0"])
    log.choices = logged_choices(log)
    assert bool(log.choices) == known
    if known:
        assert log_scales(log).action(np.eye(len(taken))).ravel().tolist() == taken
