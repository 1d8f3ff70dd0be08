"""Learning a reward and a policy from a teacher: the two-policy method, and its rivals."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from optatlas.bilevel.bracket import Bracket
from optatlas.bilevel.environments import Source, open_task
from optatlas.bilevel.fitting import neural_if_better, start_fit
from optatlas.bilevel.models import Policy, Reward
from optatlas.bilevel.pairs import Pairs, draw_pairs
from optatlas.bilevel.resuming import Resumable
from optatlas.bilevel.rollouts import Batch
from optatlas.bilevel.settings import checked
from optatlas.bilevel.setup import Agent, Setup
from optatlas.bilevel.teachers import Simulated, Teacher, ask
from optatlas.core.checkpoints import Loop
from optatlas.core.errors import InputError
from optatlas.core.seeds import derive_seed
from optatlas.core.watching import watching

HOLD_OUT = 10
"""Every tenth label is for testing."""
ENOUGH = 0.85
"""The expected accuracy at which a quadratic reward is kept without trying networks."""
CANDIDATES = 10
"""Pairs that are drawn for each one that is shown."""


class Progress(NamedTuple):
    """One round of training."""

    steps: int
    labels: int
    reward: float
    """The environment's own, per step, while exploring."""


@dataclass
class Learned:
    """What a method hands back."""

    policy: Policy
    """From an observation to an action."""
    reward: Reward | None
    """The learned reward, if there is one."""
    trace: list[Progress] = field(default_factory=list)
    """One entry for each round."""


class Tutor(Resumable):
    """Spends the budget of labels, and keeps a reward fitted to them.

    A tenth is spent on the first batch, and the rest evenly over four fifths of the rounds.
    """

    kept = ("rng", "pairs", "held_out", "fit", "asked", "_reviews", "_simulated")

    def __init__(self, arena: Setup, teacher: Teacher | None = None) -> None:
        self.arena, settings = arena, arena.settings
        seed = derive_seed(arena.seed, "teacher")
        self._simulated = Simulated(settings.teacher_noise, settings.mistakes, seed)
        self.teacher = teacher or self._simulated
        if not callable(self.teacher):
            raise InputError(f"teacher: should be a function of two segments, not {teacher!r:.40}")
        self.rng = np.random.default_rng(derive_seed(arena.seed, "pairs"))
        self.pairs = self.held_out = Pairs.empty(arena.first.rows.shape[1], arena.segment)
        self._seed = derive_seed(arena.seed, "reward")
        self.fit = start_fit(settings.reward, arena.scales, arena.segment, self._seed, arena.device)
        self.asked = 0
        self._reviews = [settings.labels * share for share in (0.45, 0.8)]

    @property
    def reward(self) -> Reward:
        """The reward as it stands."""
        return self.fit.reward

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Also where the reward has since turned neural."""
        if (kind := state["fit"]["reward"]["kind"]) != self.reward.kind:
            arena = self.arena
            self.fit = start_fit(kind, arena.scales, arena.segment, self._seed, arena.device)
        super().load_state_dict(state)

    def due(self, done: int) -> int:
        """How many labels may have been asked for after so many rounds."""
        share = 0.1 + 0.9 * min(done / (0.8 * self.arena.rounds), 1)
        return int(share * self.arena.settings.labels)

    def label(self, batch: Batch, until: int) -> Pairs:
        """Show pairs of this batch until so many have been shown; returns those to learn from."""
        arena, total = self.arena, until - self.asked
        tests = until // HOLD_OUT - self.asked // HOLD_OUT
        drawn = draw_pairs(batch.rows, batch.pieces(), arena.segment, CANDIDATES * total, self.rng)
        if not len(drawn):
            return drawn
        shown = drawn[tests:total]
        if arena.settings.queries == "disagreement":
            shown = drawn[tests:][self.fit.choose(drawn[tests:], total - tests)]
        given = batch.rewards.ravel(), arena.task.observations
        self.held_out += ask(self.teacher, drawn[:tests], *given)
        self.pairs += (answered := ask(self.teacher, shown, *given))
        self.asked = until
        return answered

    def update(self, bracket: Bracket | None = None) -> None:
        """Refit the reward. Twice in a run, an ``auto`` one may turn neural."""
        undecided = self.arena.settings.reward == "auto" and self.reward.kind != "neural"
        if undecided and self._reviews and self.asked >= self._reviews[0]:
            self._reviews = [review for review in self._reviews if review > self.asked]
            better = neural_if_better(
                self.pairs, self.arena.scales, self._seed, self.arena.device, ENOUGH
            )
            self.fit = better or self.fit
        if len(self.pairs):
            self.fit.update(self.pairs, bracket)

    def begin(self, labels: int | None = None) -> None:
        """The first labels, on random actions."""
        for _ in Loop(1, "first labels", tutor=self):  # a resumed run does not ask for them again
            self.label(self.arena.first, labels or self.due(0))
            self.update()

    def progress(self, batch: Batch) -> Progress:
        """A row of the trace."""
        return Progress(self.arena.steps, self.asked, float(batch.rewards.mean()))


def rounds(arena: Setup, trace: list[Progress], **state: Any) -> Iterator[int]:
    """Number the rounds, each of which adds to ``trace``; show them, and checkpoint ``state``."""
    loop = Loop(arena.rounds, "round", arena=arena, trace=trace, **state)
    for done in loop:
        yield done
        tutor, figures = state.get("tutor"), {"reward": trace[-1].reward}
        if tutor and len(tutor.held_out):
            figures["held_out_loss"] = tutor.held_out.losses(tutor.reward).mean()
        loop.report(**figures, labels=trace[-1].labels)
    trace[:] = [Progress(*row) for row in trace]  # a checkpoint holds plain tuples


class PreferenceMethod(Protocol):
    """Learns a policy in ``arena`` from the labels of ``tutor``."""

    def __call__(self, arena: Setup, tutor: Tutor) -> Learned:
        """Stay within ``arena.rounds`` rounds of two batches.

        Args:
            arena: The environment, the settings and the budget of rounds.
            tutor: Asks the teacher for labels, and fits the reward to them.

        Returns:
            The ``policy``, the learned ``reward``, and a ``trace`` of the rounds.
        """


def penalty(arena: Setup, tutor: Tutor, *, restart: bool = False) -> Learned:
    """The two-policy method: w ascends the return J, and v ascends J - s G, with G the loss on
    its own pairs. What sets their visits apart enters the reward's gradient.

    Args:
        arena: The environment, the settings and the budget of rounds.
        tutor: Asks the teacher for labels, and fits the reward to them.
        restart: Whether v starts each round as a copy of w.

    Returns:
        The ``policy``, the learned ``reward``, and a ``trace`` of the rounds.
    """
    w, v, trace = Agent(arena), Agent(arena), list[Progress]()
    s, clip = arena.settings.penalty, arena.settings.clip
    tutor.begin()
    for done in rounds(arena, trace, w=w, v=v, tutor=tutor):
        first, second = w.run(), v.run()
        own = first if restart else second
        pairs = tutor.label(own, tutor.due(done + 1))
        pressure = -s * upper_weights(pairs, tutor.reward, arena.size)
        tutor.update(Bracket(first.rows, second.rows, s, clip))
        if restart:
            v.follow(w)
        w.improve(first, tutor.reward.of_rows(first.rows), done)
        v.improve(own, tutor.reward.of_rows(own.rows), done, pressure)
        trace.append(tutor.progress(first))
    return Learned(w.policy(), tutor.reward, trace)


def upper_weights(pairs: Pairs, reward: Reward, rows: int) -> np.ndarray:
    """Weights under which the mean score of the rows is the loss's gradient in the policy."""
    weights = np.zeros(rows)
    if len(pairs):
        losses = pairs.losses(reward)
        for excess, spans in zip(losses - losses.mean(), pairs.spans, strict=True):
            for start, stop in spans:
                weights[start:stop] += excess * rows / len(pairs)
    return weights


def penalty_restart(arena: Setup, tutor: Tutor) -> Learned:
    """The two-policy method with v restarted from w in every round: a truncated hypergradient."""
    return penalty(arena, tutor, restart=True)


def alternating(arena: Setup, tutor: Tutor) -> Learned:
    """One policy, and no bracket, as in PEBBLE. The steps that it saves go to a second update.

    Args:
        arena: The environment, the settings and the budget of rounds.
        tutor: Asks the teacher for labels, and fits the reward to them.

    Returns:
        The ``policy``, the learned ``reward``, and a ``trace`` of the rounds.
    """
    agent, trace = Agent(arena), list[Progress]()
    tutor.begin()
    for done in rounds(arena, trace, agent=agent, tutor=tutor):
        for labelled in (True, False):
            batch = agent.run()
            if labelled and len(tutor.label(batch, tutor.due(done + 1))):
                tutor.update()
            agent.improve(batch, tutor.reward.of_rows(batch.rows), done)
        trace.append(tutor.progress(batch))
    return Learned(agent.policy(), tutor.reward, trace)


def reinforce(arena: Setup, reward: Reward | None, labels: int = 0) -> Learned:
    """Plain reinforcement learning on a fixed reward, or on the environment's own."""
    agent, trace = Agent(arena), list[Progress]()
    for done in rounds(arena, trace, agent=agent):
        for _ in range(2):
            batch = agent.run()
            agent.improve(batch, reward.of_rows(batch.rows) if reward else batch.rewards, done)
        trace.append(Progress(arena.steps, labels, float(batch.rewards.mean())))
    return Learned(agent.policy(), reward, trace)


def fit_once(arena: Setup, tutor: Tutor) -> Learned:
    """Spend every label on random actions, fit the reward once, then learn the policy."""
    tutor.begin(arena.settings.labels)
    return reinforce(arena, tutor.reward, tutor.asked)


def true_reward(arena: Setup, tutor: Tutor) -> Learned:
    """The ceiling: learn from the environment's own reward, with no label."""
    return reinforce(arena, None)


def learn(
    environment: Source,
    teacher: Teacher | None = None,
    method: PreferenceMethod = penalty,
    *,
    seed: int = 0,
    device: str = "cpu",
    **settings: object,
) -> Learned:
    """Learn a reward and a policy from preferences.

    Args:
        environment: A Gymnasium id, or a function that makes an environment.
        teacher: Compares two segments; by default by the environment's own reward.
        method: One of this module's.
        seed: Of every random choice.
        device: Where networks are trained.
        settings: The fields of :class:`optatlas.bilevel.settings.Training`.

    Returns:
        The ``policy``, the learned ``reward``, and a ``trace`` of the rounds.
    """
    training = checked(settings)
    if not callable(method):
        raise InputError(f"method: should be a function such as penalty, not {method!r:.40}")
    arena = Setup(open_task(environment, training.time_limit), training, seed, device)
    with watching():
        return teach(arena, Tutor(arena, teacher), method)


def teach(arena: Setup, tutor: Tutor, method: PreferenceMethod) -> Learned:
    """Run a method, and refuse a result that no label stands behind."""
    learned = method(arena, tutor)
    if tutor.asked and (tutor.pairs.labels == 0.5).all():
        raise InputError(
            f"{arena.task.name}: the teacher preferred no segment in {tutor.asked} pairs, so there "
            "is nothing to learn; give a teacher that tells them apart, or raise segment"
        )
    return replace(
        learned, reward=learned.reward and replace(learned.reward, shapes=arena.task.shapes)
    )
