"""The one loop that every method trains with: the same batches, schedule and optimiser."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from optatlas.core.checkpoints import Loop
from optatlas.core.errors import InputError
from optatlas.core.seeds import derive_seed
from optatlas.core.watching import watching
from optatlas.training.cdro.examples import Group
from optatlas.training.cdro.policy import Policy
from optatlas.training.cdro.selector import Triple
from optatlas.training.cdro.settings import Repair

HEAD_RATE = 1e-3
"""Of a classification head, which is often new, and the same for every method."""

Losses = Callable[[Sequence[Triple]], Iterator[Tensor]]


@dataclass(frozen=True)
class Round:
    """One choice of matrices. The selector's figures are empty where another rule chose."""

    step: int
    chosen: np.ndarray
    scores: np.ndarray
    features: np.ndarray = field(default_factory=lambda: np.empty(0))
    weights: np.ndarray = field(default_factory=lambda: np.empty(0))


@dataclass
class History:
    """What a run reports about itself."""

    rounds: list[Round] = field(default_factory=list)
    """One entry for each choice of the weights to train."""
    state_bytes: int = 0
    """The most optimiser state that was held at once."""
    losses: list[float] = field(default_factory=list)
    """The loss at each step, before its update."""
    earlier_seconds: float = 0.0
    """The computing that came before the checkpoint from which the run resumed."""


def draw_batches(
    policy: Policy, groups: Sequence[Group], settings: Repair, seed: int
) -> list[list[Triple]]:
    """Shuffled passes over the groups, each time with one variant of each kind."""
    if not isinstance(policy, Policy):
        raise InputError(
            f"policy: should be the one from prepare_file, not a {type(policy).__name__}"
        )
    if not isinstance(settings, Repair):
        raise InputError(f"settings: should be a Repair, not a {type(settings).__name__}")
    if not isinstance(groups, Sequence) or not groups or not isinstance(groups[0], Group):
        raise InputError("groups: should be the examples that prepare_file gives, as data.train")
    rng = np.random.default_rng(derive_seed(seed, "batches"))
    count = settings.steps * settings.batch
    order = np.concatenate([rng.permutation(len(groups)) for _ in range(0, count, len(groups))])
    triples: list[Triple] = []
    for i, draws in zip(order[:count], rng.random((count, 2)).tolist(), strict=True):
        kinds = groups[i].counterfactuals, groups[i].paraphrases
        counterfactual, paraphrase = (
            policy.item(kind[int(draw * len(kind))]) if kind else None
            for kind, draw in zip(kinds, draws, strict=True)
        )
        triples.append((policy.item(groups[i].original), counterfactual, paraphrase))
    return [triples[i : i + settings.batch] for i in range(0, count, settings.batch)]


def rate_factor(step: int, steps: int) -> float:
    """Up over the first twentieth of the steps, and down over the last third."""
    return min(1.0, (step + 1) / max(1, steps / 20), (steps - step) / (steps / 3))


def clock(policy: Policy) -> float:
    """Seconds of computing: the thread's own on one core, which a busy machine leaves alone."""
    if policy.backbone.device.type == "cuda":
        torch.cuda.synchronize()
    elif torch.get_num_threads() == 1:
        return time.thread_time()
    return time.perf_counter()


class _Record:
    """A run's history and its choice of weights, as a checkpoint keeps them."""

    def __init__(self, policy: Policy, weights: list[nn.Parameter]) -> None:
        self.policy, self.weights, self.history = policy, weights, History()
        self.begun = clock(policy)

    def add(self, made: Round) -> None:
        self.history.rounds.append(made)
        for weight, chosen in zip(self.weights, made.chosen.tolist(), strict=True):
            weight.requires_grad_(chosen)

    def state_dict(self) -> dict[str, Any]:
        seconds = self.history.earlier_seconds + clock(self.policy) - self.begun
        rounds = list(map(vars, self.history.rounds))
        return {"rounds": rounds, "bytes": self.history.state_bytes, "seconds": seconds}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.history.state_bytes, self.history.earlier_seconds = state["bytes"], state["seconds"]
        for made in state["rounds"]:
            self.add(Round(**made))


@watching()
def optimise(
    policy: Policy,
    weights: Iterable[nn.Parameter],
    batches: Sequence[Sequence[Triple]],
    losses: Losses,
    lr: float,
    choose: Callable[[int], Round | None] | None = None,
    **state: Any,
) -> History:
    """AdamW without decay on ``weights`` and a classification head, with the gradient's norm
    clipped at 1.

    ``choose`` may narrow them at any step. The others then get no gradient and lose their
    optimiser state, so that momentum cannot move them. ``state`` is what ``losses`` and ``choose``
    change, which checkpoints must keep.
    """
    if not isinstance(lr, Real) or not 0 <= lr < math.inf:
        raise InputError(f"lr: should be a learning rate such as 0.001, not {lr!r:.40}")
    head = policy.backbone.always
    weights = [weight for weight in weights if not any(weight is other for other in head)]
    policy.backbone.net.requires_grad_(False)
    every, record = nn.ParameterList([*weights, *head]).requires_grad_(), _Record(policy, weights)
    groups = [{"params": weights}, {"params": head}]
    optimizer, history = torch.optim.AdamW(groups, lr, weight_decay=0, fused=True), record.history
    state |= {"weights": every, "optimizer": optimizer, "record": record}
    loop, active = Loop(len(batches), f"training at rate {lr:g}", **state), list[nn.Parameter]()
    for step in loop:
        if choose and (made := choose(step)):
            record.add(made)
            for weight in weights:
                if not weight.requires_grad:
                    optimizer.state.pop(weight, None)
            active = []
        active = active or [weight for weight in every if weight.requires_grad]
        history.state_bytes = max(history.state_bytes, 2 * sum(w.nbytes for w in active))
        for group, rate in zip(optimizer.param_groups, (lr, HEAD_RATE), strict=True):
            group["lr"] = rate * rate_factor(step, len(batches))
        for update, loss in enumerate(losses(batches[step])):
            loss.backward()
            if nn.utils.clip_grad_norm_(active, 1.0, foreach=True).isfinite():
                optimizer.step()
            optimizer.zero_grad()
            if not update:
                loop.report(loss=loss.item())
    policy.backbone.net.requires_grad_(True)
    history.losses = [value for _, value in loop.history.get("loss", ())]
    return history
