"""The one loop that every method trains with: the same batches, schedule and optimiser."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from optatlas.core.progress import track
from optatlas.core.seeds import derive_seed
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


def draw_batches(
    policy: Policy, groups: Sequence[Group], settings: Repair, seed: int
) -> list[list[Triple]]:
    """Shuffled passes over the groups, each time with one variant of each kind."""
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


def optimise(
    policy: Policy,
    weights: Iterable[nn.Parameter],
    batches: Sequence[Sequence[Triple]],
    losses: Losses,
    lr: float,
    choose: Callable[[int], Round | None] | None = None,
) -> History:
    """AdamW without decay on ``weights``, with the gradient's norm clipped at 1.

    ``choose`` may narrow them at any step. The others then get no gradient and lose their
    optimiser state, so that momentum cannot move them.
    """
    weights, history = list(weights), History()
    policy.backbone.net.requires_grad_(False)
    head = policy.backbone.always
    weights = [weight for weight in weights if not any(weight is other for other in head)]
    active = [weight.requires_grad_() for weight in (*weights, *head)]
    groups = [{"params": weights}, {"params": head}]
    optimizer = torch.optim.AdamW(groups, lr, weight_decay=0, fused=True)
    for step, batch in enumerate(track(batches, "training")):
        if choose and (made := choose(step)):
            history.rounds.append(made)
            for weight, chosen in zip(weights, made.chosen.tolist(), strict=True):
                weight.requires_grad_(chosen)
                if not chosen:
                    optimizer.state.pop(weight, None)
            active = [weight for weight in (*weights, *head) if weight.requires_grad]
        history.state_bytes = max(history.state_bytes, 2 * sum(w.nbytes for w in active))
        for group, rate in zip(optimizer.param_groups, (lr, HEAD_RATE), strict=True):
            group["lr"] = rate * rate_factor(step, len(batches))
        for loss in losses(batch):
            loss.backward()
            if nn.utils.clip_grad_norm_(active, 1.0, foreach=True).isfinite():
                optimizer.step()
            optimizer.zero_grad()
    policy.backbone.net.requires_grad_(True)
    return history
