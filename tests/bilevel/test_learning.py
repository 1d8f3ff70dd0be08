"""Environments, learners and rewards."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from optatlas.bilevel import preferences, shaping
from optatlas.bilevel.design import design_reward
from optatlas.bilevel.environments import open_task
from optatlas.bilevel.fitting import Bracket, logistic_fit, neural_if_better, start_fit
from optatlas.bilevel.models import Policy, Reward, Scales
from optatlas.bilevel.pairs import Pairs, draw_pairs
from optatlas.bilevel.pendulum import Pendulums
from optatlas.bilevel.preferences import Tutor, learn
from optatlas.bilevel.rollouts import Batch, advantages, draw_noise, play
from optatlas.bilevel.scoring import correlation, duels, totals
from optatlas.bilevel.settings import Training
from optatlas.bilevel.setup import Agent, Setup
from optatlas.bilevel.teachers import Simulated, ask
from optatlas.core.errors import InputError

SHORT = {"steps": 16_000, "batch": 640, "lanes": 16, "labels": 100, "segment": 10}
TINY = {"steps": 800, "batch": 160, "lanes": 4, "labels": 20, "segment": 10}
UNIT = Scales(np.zeros(1), np.ones(1), -np.ones(1), np.ones(1))


class Ledge(gym.Env):
    """A drift towards an edge, with a reward of 1 for each step before the fall."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (1, 1))
    action_space = gym.spaces.Box(2.0, 4.0, (1, 1))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-0.2, 0.2)
        return np.array([[self.x]]), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.x = 1.2 * self.x + 0.3 * (float(action[0, 0]) - 2.7)
        return np.array([[self.x]]), 1.0, abs(self.x) > 1, False, {}


def labelled(reward, count=200, seed=0):
    rng = np.random.default_rng(seed)
    rows = np.c_[rng.uniform(-2, 2, (2000, 2)), np.zeros(2000)]
    pairs = draw_pairs(rows, np.array([[0, 2000]]), 2, count, rng)
    return ask(Simulated(), pairs, reward(rows[:, 0]), 1)


def test_the_fast_pendulum_is_gymnasiums():
    fast, env = Pendulums(1, 0), gym.make("Pendulum-v1")
    env.reset(seed=0)
    for torque in np.random.default_rng(0).uniform(-2, 2, (99, 1, 1)):
        env.unwrapped.state = np.r_[fast.angle, fast.speed]
        seen, reward, *_ = env.step(torque[0])
        outcome = fast.step(torque)
        assert np.r_[outcome.reached[0], outcome.rewards] == pytest.approx(
            [*seen, reward], abs=1e-6
        )


def test_the_two_policy_method_solves_pendulum_and_reloads(tmp_path):
    learned = learn("Pendulum-v1", method=preferences.penalty, reward="quadratic")
    assert learned.trace[-1].labels == 500
    assert learned.trace[-1].steps <= 320_000
    learned.policy.save(tmp_path / "policy")
    policy, env, returns = Policy.load(tmp_path / "policy"), gym.make("Pendulum-v1"), np.zeros(25)
    for seed in range(len(returns)):
        seen, _ = env.reset(seed=seed)
        for _ in range(200):
            seen, reward, *_ = env.step(policy(seen))
            returns[seed] += reward
    assert np.median(returns) > -170
    assert returns.min() > -450
    assert correlation(learned.reward, play(open_task("Pendulum-v1"), None, 3, 0)) > 0.9
    with pytest.raises(InputError, match="is not a reward"):
        Reward.load(tmp_path / "policy")


@pytest.mark.parametrize("method", ["penalty_restart", "alternating", "fit_once"])
def test_the_rivals_learn_within_the_same_budgets(method, parking):
    learned = learn(parking, None, getattr(preferences, method), reward="quadratic", **SHORT)
    task = open_task(parking)
    assert learned.trace[-1][:2] == (16_000, 100)
    assert totals(play(task, learned.policy, 10, 0)).mean() > -12  # random actions: about -60


def test_networks_learn_to_stay_alive_within_the_action_bounds(tmp_path):
    """Only the lengths of the segments that terminate tell the teacher's choices apart."""
    learned = learn(Ledge, policy="neural", reward="neural", time_limit=40, **SHORT)
    task = open_task(Ledge, 40)
    assert (
        totals(play(task, learned.policy, 10, 0)).mean()
        > 35
        > 2 * totals(play(task, None, 10, 0)).mean()
    )
    learned.policy.save(tmp_path / "policy")
    learned.reward.save(tmp_path / "reward")
    assert Ledge.action_space.contains(action := Policy.load(tmp_path / "policy")([[50.0]]))
    assert Reward.load(tmp_path / "reward")([[0.1]], action) == learned.reward([[0.1]], action)


def test_mountain_car_finds_its_sparse_reward():
    given = {"steps": 40_000, "batch": 3200, "lanes": 8, "labels": 100, "reward": "quadratic"}
    learned = learn("MountainCarContinuous-v0", method=preferences.alternating, **given)
    assert totals(play(open_task("MountainCarContinuous-v0"), learned.policy, 3, 0)).mean() > 80


def test_reward_design_removes_a_misleading_term(parking):
    def reward(p, observations, actions):
        return -((observations[:, 0] - p[0]) ** 2)

    found = design_reward(parking, reward, [1.0], **SHORT | {"steps": 32_000})
    assert abs(found.parameters[0]) < 0.3
    assert found.scores[-1] > -0.4


def test_runs_repeat_and_agents_share_their_noise(parking):
    first, second = (learn(parking, seed=3, **TINY).policy([1.0, 0.0]) for _ in range(2))
    assert first == second != 0
    setup = Setup(open_task(parking), Training(**TINY), 0)
    agents = Agent(setup), Agent(setup)
    for done in range(2):
        batches = [agent.run() for agent in agents]
        for agent, batch in zip(agents, batches, strict=True):
            agent.improve(batch, batch.rewards, done)
    assert np.array_equal(batches[0].rows, batches[1].rows)


def test_only_termination_stops_the_bootstrap():
    flags, blank = np.array([[False, True, False]]), np.zeros((1, 3, 1))
    given = np.ones((1, 3)), np.zeros((1, 3)), np.full((1, 3), 10.0), 0.5, 1.0
    dead = Batch(blank, blank, blank, blank, given[0], flags, flags & False)
    cut = Batch(blank, blank, blank, blank, given[0], flags & False, flags)
    assert advantages(dead, *given).tolist() == [[6.5, 1.0, 6.0]]
    assert advantages(cut, *given).tolist() == [[9.0, 6.0, 6.0]]


def test_smoothed_noise_is_still_standard():
    noise = draw_noise(np.random.default_rng(0), (4000, 20, 1), 0.9)[..., 0]
    assert np.cov(noise[:, -2:].T) == pytest.approx(np.array([[1, 0.9], [0.9, 1]]), abs=0.06)


def test_the_fit_is_scikit_learns():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((200, 4))
    y = (x @ [2, -1, 0, 1] + rng.logistic(size=200) > 0).astype(float)
    oracle = LogisticRegression(C=1 / 0.2, fit_intercept=False, tol=1e-10).fit(x, y)
    assert logistic_fit(x, y, 0.2, np.full(4, 30.0))[0] == pytest.approx(oracle.coef_[0], abs=1e-4)


def test_equal_segments_cost_ln_2_and_a_constant_changes_nothing():
    pairs, weights = labelled(np.negative), np.arange(8.0)
    reward, shifted = (Reward("quadratic", UNIT, [weights + c * np.eye(8)[0]]) for c in (0, 7))
    assert pairs.losses(reward) == pytest.approx(pairs.losses(shifted))
    twins = Pairs(pairs.rows, pairs.spans[:, [0, 0]], pairs.labels, 2)
    assert twins.losses(reward) == pytest.approx(np.log(2))


@pytest.mark.parametrize("kind", ["quadratic", "neural"])
def test_the_bracket_raises_the_reward_where_the_second_policy_goes(kind):
    pairs, here, there = labelled(np.negative, 10), np.zeros((1, 3)), np.array([[0, 1.0, 0]])
    leads = []
    for bracket in (None, Bracket(here, here, 0.1, 1.0), Bracket(here, there, 0.1, 1.0)):
        (fit := start_fit(kind, UNIT, 2, 0)).update(pairs, bracket)
        leads.append(fit.reward.of_rows(there)[0] - fit.reward.of_rows(here)[0])
    assert leads[0] == leads[1] < leads[2]


def test_a_steady_bracket_moves_the_reward_until_the_labels_balance_it():
    pairs, there = labelled(np.negative, 10), np.array([[0, 1e-3, 0]])
    fit, bracket = start_fit("quadratic", UNIT, 2, 0), Bracket(0 * there, there, 0.5, 1.0)
    for _ in range(300):
        fit.update(pairs, bracket)
    pull = (fit.features(there) - fit.features(0 * there))[0] / 0.5
    shift = fit.reward.weights[0] / fit.units - fit.best
    assert fit.hessian / len(pairs) @ shift == pytest.approx(pull, abs=1e-6)


def test_only_the_second_policy_descends_the_upper_loss(parking, monkeypatch):
    extras = []
    monkeypatch.setattr(preferences, "upper_weights", lambda pairs, reward, rows: np.ones(rows))
    monkeypatch.setattr(Agent, "improve", lambda *given: extras.append(given[4:]))
    learn(parking, penalty=0.25, **TINY)
    assert (extras[0], set(extras[1][0])) == ((), {-0.25})


def test_a_shaped_reward_lets_a_short_sighted_learner_swing_up():
    assert totals(play(open_task("Pendulum-v1"), shaping.shaped(320_000, 0), 10, 0)).mean() > -260


def test_the_upper_gradient_weighs_both_segments_by_their_excess_loss():
    spans = np.array([[[0, 1], [1, 2]], [[2, 3], [3, 4]]])
    pairs = Pairs(np.array([[0.0, 0, 0], [1, 0, 0]] * 3), spans, np.array([0.0, 1.0]), 1)
    weights = preferences.upper_weights(pairs, Reward("quadratic", UNIT, [np.eye(8)[1]]), 6)
    assert weights == pytest.approx([1.5, 1.5, -1.5, -1.5, 0, 0])


def test_networks_are_used_only_where_a_quadratic_will_not_do():
    assert neural_if_better(labelled(np.square), UNIT, 0) is None
    wavy = labelled(lambda x: np.cos(3 * x), 400)
    fit = neural_if_better(wavy, UNIT, 0)
    assert labelled(lambda x: np.cos(3 * x), seed=1).hits(fit.reward).mean() > 0.8


@pytest.mark.parametrize("kind", ["quadratic", "neural"])
def test_a_confident_reward_still_asks_about_termination(kind):
    (fit := start_fit(kind, UNIT, 2, 0)).update(labelled(np.negative, 60))
    candidates = labelled(np.negative, seed=1)
    candidates.rows[candidates.spans[-1, 0, 1] - 1, -1] = 1
    assert candidates[fit.choose(candidates, 5)].ended().any()


@given(
    st.lists(st.tuples(st.integers(1, 9), st.booleans()), min_size=1, max_size=6), st.integers(1, 6)
)
def test_segments_stay_in_one_episode_and_survive_copying(episodes, length):
    sizes, dead = np.array(episodes).T
    stops = sizes.cumsum()
    rows = np.c_[
        np.repeat(np.arange(len(sizes)), sizes), np.arange(stops[-1]) ** 2, np.zeros(stops[-1])
    ]
    rows[stops - 1, -1] = dead
    pairs = draw_pairs(rows, np.c_[stops - sizes, stops], length, 8, np.random.default_rng(0))
    for start, stop in pairs.spans.reshape(-1, 2):
        assert rows[start, 0] == rows[stop - 1, 0]
        assert stop - start == length or rows[stop - 1, -1]
    sums = [(rows[slice(*b), 1].sum() - rows[slice(*a), 1].sum()) / length for a, b in pairs.spans]
    twice = Pairs.empty(3, length) + pairs + pairs
    assert twice.differences(twice.rows[:, 1]) == pytest.approx(2 * sums)


def test_a_teacher_may_skip_pairs_and_judges_duels_from_both_sides(parking):
    setup, answers = Setup(open_task(parking), Training(**TINY), 0), iter([None, 1] * 10)
    (tutor := Tutor(setup, lambda a, b: next(answers))).begin(20)
    assert (len(tutor.pairs), len(tutor.held_out), tutor.asked) == (9, 1, 20)
    first, second = (play(setup.task, None, 6, seed) for seed in (0, 1))
    wanted = totals(first) > totals(second)
    assert duels(Simulated(), first, second, 40, 0).tolist() == wanted.tolist()
    assert duels(lambda a, b: 1, first, second, 10, 0).mean() == 0.5


def altered(**changes):
    return type("Altered", (Ledge,), changes)


def test_an_undeclared_time_limit_is_found(parking):
    once = altered(step=lambda *_: ([[0.0]], 0.0, True, False, {}))
    arenas = [
        Setup(open_task(env), Training(batch=200, lanes=4), 0) for env in (parking, once, Ledge)
    ]
    assert [(a.segment, a.discount) for a in arenas] == [(25, 0.97), (1, 0.97), (50, 0.99)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (partial(learn, altered(action_space=gym.spaces.MultiBinary(2))), "must be Discrete or"),
        (partial(learn, Ledge()), "a function that makes one at each call, not a Ledge"),
        (partial(learn, Ledge, "me"), "teacher: should be a function"),
        (partial(learn, Ledge, lables=20), "did you mean 'labels'"),
        (partial(learn, "Pendulm-v1"), "did you mean 'Pendulum-v1'"),
        (partial(learn, "no_such_module:Thing-v0"), "cannot make it"),
        (partial(learn, dict), "must return a gymnasium.Env, not a dict"),
        (partial(learn, partial(lambda env: env, Ledge())), "a new environment at each call"),
        (partial(learn, altered(observation_space=gym.spaces.Dict())), "observation space is Dict"),
        (
            partial(learn, altered(observation_space=gym.spaces.Box(0, 1, (64, 64)))),
            "over the limit",
        ),
        (partial(learn, altered(step=lambda *_: ([[0]], 0, False, {}))), "terminated, truncated"),
        (partial(learn, altered(step=lambda *_: ([[0]], np.nan, 0, 0, {}))), "gave NaN"),
        (partial(learn, altered(reset=lambda self: [[0]])), r"reset\(seed=...\) failed"),
        (partial(learn, Ledge, lambda a, b: -1), "the teacher returned -1; return 0"),
        (partial(learn, Ledge, lambda a, b: 0.5), "preferred no segment"),
        (partial(learn, Ledge, lambda a, b: None), "preferred no segment"),
    ],
)
def test_bad_environments_and_teachers_get_one_line(call, message):
    with pytest.raises(InputError, match=message) as caught:
        call(**TINY)
    assert "\n" not in str(caught.value)


@pytest.mark.gpu
def test_networks_agree_on_a_gpu(parking):
    given = TINY | {"policy": "neural", "reward": "neural", "queries": "random"}
    cpu, gpu = (learn(parking, device=device, **given) for device in ("cpu", "cuda"))
    assert torch.cuda.max_memory_allocated() > 0
    assert gpu.policy([1, 0]) == pytest.approx(cpu.policy([1, 0]), abs=0.02)
    assert gpu.reward([1, 0], [0]) == pytest.approx(cpu.reward([1, 0], [0]), abs=0.1)
