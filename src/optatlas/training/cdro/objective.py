"""The reward, and the clipped policy gradient of REINFORCE++ with a baseline."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from optatlas.training.cdro.backbone import Tokens
from optatlas.training.cdro.examples import normalised
from optatlas.training.cdro.policy import Item, Policy
from optatlas.training.cdro.selector import Triple, items_of
from optatlas.training.cdro.settings import Repair

ROBUSTNESS, CALIBRATION, DISTANCE, CLIP = 0.5, 0.25, 0.01, 0.2

Scores = Callable[[], tuple[Tensor, Tensor]]
"""log pi of the samples [prompts, samples] and the cross-entropy, at the current weights."""


def rewards(
    correct: np.ndarray, confidence: np.ndarray, log_ratio: np.ndarray, owners: np.ndarray
) -> np.ndarray:
    """r for arrays of [prompts, samples]. ``owners`` numbers each prompt's triple."""
    c = correct.astype(float)
    partners = (owners[:, None] == owners) - np.eye(len(owners))
    c_bar = partners @ c / np.maximum(partners.sum(1, keepdims=True), 1)
    return c + ROBUSTNESS * c * c_bar - CALIBRATION * (confidence - c) ** 2 - DISTANCE * log_ratio


def advantages(reward: np.ndarray) -> np.ndarray:
    """Centred within each prompt, and scaled by the spread of the whole batch."""
    shifted = reward - reward[:, :1]  # so that equal rewards give exactly 0
    centred = shifted - shifted.mean(1, keepdims=True)
    return centred / (centred.std() + 1e-8)


def clipped_loss(log_probs: Tensor, old: Tensor, advantage: Tensor) -> Tensor:
    """-mean min(q A, clip(q) A), with q = pi / pi_old."""
    q = (log_probs - old).exp()
    return -torch.minimum(q * advantage, q.clamp(1 - CLIP, 1 + CLIP) * advantage).mean()


def draw_labels(log_probs: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """``count`` samples from each row, by Gumbel's trick."""
    noise = rng.gumbel(size=(len(log_probs), count, log_probs.shape[1]))
    return (log_probs[:, None] + noise).argmax(2)


class Objective:
    """CdRO's loss on batches of triples.

    Args:
        policy: At its starting weights, which are the reference.
        triples: All that it will be asked about. Over a closed set, pi_ref is computed once.
        settings: Samples, updates and the weight of the cross-entropy.
        rng: Draws the answers.
    """

    def __init__(
        self, policy: Policy, triples: Sequence[Triple], settings: Repair, rng: np.random.Generator
    ) -> None:
        self.policy, self.settings, self.rng = policy, settings, rng
        self._starts: dict[torch.nn.Parameter, Tensor] = {}
        self._answer_reference: dict[tuple[Tokens, Tokens], float] = {}
        if not policy.task.free:
            prompts = list(dict.fromkeys(item.prompt for item in items_of(triples)))
            with torch.inference_mode():
                found = torch.cat(list(map(policy.label_log_probs, policy.blocks(prompts))))
            self._label_reference = dict(zip(prompts, found.cpu().numpy(), strict=True))

    def state_dict(self) -> dict[str, Any]:
        """For checkpoints."""
        named = self.policy.backbone.net.named_parameters()
        starts = {name: self._starts[weight] for name, weight in named if weight in self._starts}
        known = self._answer_reference
        return {"rng": self.rng.bit_generator.state, "starts": starts, "reference": known}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Undo :meth:`state_dict`."""
        self.rng.bit_generator.state, self._answer_reference = state["rng"], state["reference"]
        weight_of = self.policy.backbone.net.get_parameter
        self._starts = {weight_of(name): start for name, start in state["starts"].items()}

    def losses(self, triples: Sequence[Triple]) -> Iterator[Tensor]:
        """Sample answers once, and yield the loss of each update on them."""
        items = items_of(triples)
        owners = np.array([i for i, triple in enumerate(triples) for item in triple if item])
        draw = self._answers if self.policy.task.free else self._labels
        scores, (log_probs, entropy), correct, reference, lengths = draw(items)
        old = log_probs.detach()
        own = old.cpu().numpy().astype(float)
        reward = rewards(correct, np.exp(own / lengths), own - reference, owners)
        advantage = torch.from_numpy(advantages(reward)).to(old)
        # At the first update q = 1, where the clipped loss has this gradient.
        yield self.settings.cross_entropy * entropy - (advantage * log_probs).mean()
        for _ in range(self.settings.updates - 1):
            log_probs, entropy = scores()
            yield self.settings.cross_entropy * entropy + clipped_loss(log_probs, old, advantage)

    def _labels(
        self, items: list[Item]
    ) -> tuple[Scores, tuple[Tensor, Tensor], np.ndarray, np.ndarray, np.ndarray]:
        prompts, targets = [item.prompt for item in items], self.policy.targets(items)
        first = self.policy.label_log_probs(prompts)
        drawn = draw_labels(first.detach().cpu().numpy(), self.settings.samples, self.rng)
        index = torch.from_numpy(drawn).to(first.device)

        def scores(known: Tensor | None = None) -> tuple[Tensor, Tensor]:
            table = self.policy.label_log_probs(prompts) if known is None else known
            return table.gather(1, index), torch.nn.functional.nll_loss(table, targets)

        reference = np.array([self._label_reference[prompt] for prompt in prompts])
        correct = drawn == targets.cpu().numpy()[:, None]
        return scores, scores(first), correct, np.take_along_axis(reference, drawn, 1), np.ones(1)

    def _answers(
        self, items: list[Item]
    ) -> tuple[Scores, tuple[Tensor, Tensor], np.ndarray, np.ndarray, np.ndarray]:
        policy = self.policy
        drawn = policy.generate([item.prompt for item in items], self.settings.samples, self.rng)
        pairs = [
            [(item.prompt, answer) for answer in (item.answer, *answers)]
            for item, answers in zip(items, drawn, strict=True)
        ]
        rows: dict[tuple[Tokens, Tokens], int] = {}
        index = np.array([[rows.setdefault(pair, len(rows)) for pair in row] for row in pairs])
        if new := [pair for pair in rows if pair not in self._answer_reference]:
            with torch.no_grad(), self._at_start():
                found = policy.answer_log_probs(*zip(*new, strict=True))
            self._answer_reference.update(zip(new, found.tolist(), strict=True))

        def scores() -> tuple[Tensor, Tensor]:
            table = policy.answer_log_probs(*zip(*rows, strict=True))[torch.from_numpy(index)]
            return table[:, 1:], -table[:, 0].mean()

        said = np.array([normalised(policy.text(answer)) for _, answer in rows])[index[:, 1:]]
        correct = said == np.array([[normalised(item.label)] for item in items])
        reference = np.array([self._answer_reference[pair] for pair in rows])[index[:, 1:]]
        lengths = np.array([len(answer) for _, answer in rows])[index[:, 1:]]
        return scores, scores(), correct, reference, lengths

    @contextmanager
    def _at_start(self) -> Iterator[None]:
        """Put the starting weights back for a while. A weight is copied before it first moves."""
        for weight in self.policy.backbone.net.parameters():
            if weight.requires_grad and weight not in self._starts:
                self._starts[weight] = weight.detach().clone()
        trained = {weight: weight.data for weight in self._starts}
        try:
            for weight, start in self._starts.items():
                weight.data = start
            yield
        finally:
            for weight, data in trained.items():
                weight.data = data
