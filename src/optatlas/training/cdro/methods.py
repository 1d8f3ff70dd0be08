"""CdRO, its ablations, and the fine-tuning that it is compared with."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Literal, Protocol

import numpy as np
from torch import Tensor

from optatlas.core.errors import check_choice
from optatlas.core.seeds import derive_seed
from optatlas.training.cdro.examples import Group
from optatlas.training.cdro.lora import adapters
from optatlas.training.cdro.objective import Objective
from optatlas.training.cdro.policy import Policy
from optatlas.training.cdro.responses import gradients
from optatlas.training.cdro.selector import Selector, Triple, items_of, probe, top
from optatlas.training.cdro.settings import Repair
from optatlas.training.cdro.trainer import History, Round, draw_batches, optimise

Rule = Literal["learnt", "frozen", "random", "largest", "all"]


class Method(Protocol):
    """Trains ``policy`` in place."""

    def __call__(
        self, policy: Policy, groups: Sequence[Group], lr: float, settings: Repair, seed: int
    ) -> History:
        """Train at the rate ``lr``.

        Args:
            policy: The model, which is trained in place.
            groups: Originals with their counterfactuals and paraphrases.
            lr: The learning rate.
            settings: The steps, the batch and the method's own keys.
            seed: The seed of every random choice.

        Returns:
            The record of the run: its ``rounds``, and the most optimiser state held as
            ``state_bytes``.
        """


class Chooser:
    """Picks the matrices to train, by one rule."""

    def __init__(
        self, policy: Policy, triples: Sequence[Triple], settings: Repair, rule: Rule, seed: int
    ) -> None:
        self.policy, self.triples, self.settings, self.rule = policy, triples, settings, rule
        self.rng, self.selector = np.random.default_rng(derive_seed(seed, "rounds")), Selector()
        self.count = max(1, round(settings.share * len(policy.backbone.matrices)))
        # Features compare like with like, so they come from triples with the same members.
        kinds = [(c is not None, p is not None) for _, c, p in triples]
        fullest = max(Counter(kinds))
        self.alike = [t for t, kind in zip(triples, kinds, strict=True) if kind == fullest]

    def state_dict(self) -> dict[str, Any]:
        """For checkpoints."""
        return {"rng": self.rng.bit_generator.state, "selector": vars(self.selector)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Undo :meth:`state_dict`."""
        self.rng.bit_generator.state = state["rng"]
        vars(self.selector).update(state["selector"])

    def _draw(self, pool: Sequence[Triple], count: int) -> list[Triple]:
        return [pool[i] for i in self.rng.choice(len(pool), min(count, len(pool)), replace=False)]

    def __call__(self, step: int) -> Round | None:
        """The choice at this step, if one is due."""
        policy, batch, matrices = self.policy, self.settings.batch, self.policy.backbone.matrices
        if step % self.settings.every or (step and self.rule == "all"):
            return None
        if self.rule == "all":
            return Round(step, np.ones(len(matrices), bool), np.ones(len(matrices)))
        if self.rule == "random":
            scores = self.rng.random(len(matrices))
            return Round(step, top(scores, self.count), scores)
        for module in matrices.values():
            module.weight.requires_grad_()
        if self.rule == "largest":
            loss = policy.cross_entropy(items_of(self._draw(self.triples, batch)))
            scores = np.array([float(g.norm()) for g in gradients(policy, loss)])
            return Round(step, top(scores, self.count), scores)
        triples = self._draw(self.alike, batch)
        fresh = self._draw(self.triples, max(1, batch // 2)) if self.rule == "learnt" else []
        phi, useful = probe(policy, triples, fresh)
        self.selector.observe(phi)
        if fresh:
            self.selector.learn(top(useful, self.count))
        p = self.selector.probabilities
        return Round(step, top(p, self.count), p, self.selector.mean, self.selector.weights)


def _supervised(policy: Policy, triples: Sequence[Triple]) -> Iterator[Tensor]:
    yield policy.cross_entropy(items_of(triples))


def cdro(
    policy: Policy,
    groups: Sequence[Group],
    lr: float,
    settings: Repair | None = None,
    seed: int = 0,
    *,
    rule: Rule = "learnt",
    rewarded: bool = True,
) -> History:
    """Train the matrices that ``rule`` picks, on the reward or else on the cross-entropy alone.

    Args:
        policy: The model, which is trained in place.
        groups: Originals with their counterfactuals and paraphrases.
        lr: The learning rate.
        settings: The steps, the batch and the method's own keys.
        seed: The seed of every random choice.
        rule: How matrices are picked: ``learnt``, ``frozen``, ``random``, ``largest`` or ``all``.
        rewarded: Whether to train on the reward; False leaves the cross-entropy alone.

    Returns:
        The record of the run, with its ``losses`` and ``rounds``.
    """
    check_choice("rule", rule, Rule)
    settings = settings or Repair()
    batches = draw_batches(policy, groups, settings, seed)
    triples = [triple for batch in batches for triple in batch]
    rng = np.random.default_rng(derive_seed(seed, "answers"))
    state = {"objective": Objective(policy, triples, settings, rng)} if rewarded else {}
    losses = state["objective"].losses if rewarded else partial(_supervised, policy)
    weights = [module.weight for module in policy.backbone.matrices.values()]
    choose = Chooser(policy, triples, settings, rule, seed)
    return optimise(policy, weights, batches, losses, lr, choose, chooser=choose, **state)


random_matrices: Method = partial(cdro, rule="random")
largest_gradients: Method = partial(cdro, rule="largest")
all_matrices: Method = partial(cdro, rule="all")
frozen_selector: Method = partial(cdro, rule="frozen")
cross_entropy_only: Method = partial(cdro, rewarded=False)


def no_cross_entropy(
    policy: Policy,
    groups: Sequence[Group],
    lr: float,
    settings: Repair | None = None,
    seed: int = 0,
) -> History:
    """CdRO on the reward alone."""
    return cdro(policy, groups, lr, (settings or Repair()).replace(cross_entropy=0), seed)


def full(
    policy: Policy,
    groups: Sequence[Group],
    lr: float,
    settings: Repair | None = None,
    seed: int = 0,
) -> History:
    """Fine-tune every weight on the triples.

    Args:
        policy: The model, which is trained in place.
        groups: Originals with their counterfactuals and paraphrases.
        lr: The learning rate.
        settings: The steps, the batch and the method's own keys.
        seed: The seed of every random choice.

    Returns:
        The record of the run, with its ``losses`` and ``rounds``.
    """
    batches, weights = (
        draw_batches(policy, groups, settings or Repair(), seed),
        policy.backbone.net.parameters(),
    )
    return optimise(policy, weights, batches, partial(_supervised, policy), lr)


def originals(
    policy: Policy,
    groups: Sequence[Group],
    lr: float,
    settings: Repair | None = None,
    seed: int = 0,
) -> History:
    """Fine-tune every weight on the originals alone."""
    return full(policy, [group.alone() for group in groups], lr, settings, seed)


def lora(
    policy: Policy,
    groups: Sequence[Group],
    lr: float,
    settings: Repair | None = None,
    seed: int = 0,
) -> History:
    """Train low-rank adapters on the triples, and merge them.

    Args:
        policy: The model, which is trained in place.
        groups: Originals with their counterfactuals and paraphrases.
        lr: The learning rate.
        settings: The steps, the batch and the method's own keys.
        seed: The seed of every random choice.

    Returns:
        The record of the run, with its ``losses`` and ``rounds``.
    """
    settings = settings or Repair()
    batches = draw_batches(policy, groups, settings, seed)
    with adapters(policy.backbone, settings.rank, seed) as pairs:
        weights = [weight for pair in pairs.values() for weight in pair]
        return optimise(policy, weights, batches, partial(_supervised, policy), lr)
