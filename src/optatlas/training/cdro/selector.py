"""Which matrices respond to the cause, and the online logistic regression that ranks them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from optatlas.training.cdro.policy import Item, Policy

FEATURES = (
    "gradient_counterfactual",
    "gradient_paraphrase",
    "output_counterfactual",
    "output_paraphrase",
    "log_gradient_size",
)
PRIOR = (1.0, -1.0, 1.0, -1.0, 0.0, 0.0)  # the last is the intercept
NEW_WEIGHT, PENALTY, STEP, STEPS = 0.3, 0.005, 0.5, 20

Triple = tuple[Item, Item | None, Item | None]
"""An original, its counterfactual and its paraphrase."""


class Response(NamedTuple):
    """For each matrix, its gradient and its output for each sequence, averaged over tokens."""

    gradients: Sequence[Tensor]
    outputs: Sequence[Tensor]


def items_of(triples: Sequence[Triple]) -> list[Item]:
    """The members that are present."""
    return [item for triple in triples for item in triple if item is not None]


def _listed(values: Iterable[Tensor]) -> np.ndarray:
    return torch.stack(list(values)).cpu().numpy()


def _norms(tensors: Sequence[Tensor]) -> np.ndarray:
    return _listed(torch._foreach_norm(list(tensors)))


def relative_differences(a: Sequence[Tensor], b: Sequence[Tensor]) -> np.ndarray:
    """||a - b|| / (||a|| + ||b||) for each pair, which lies in [0, 1]."""
    return _listed(map(torch.dist, a, b)) / (_norms(a) + _norms(b) + 1e-12)


def top(scores: np.ndarray, count: int) -> np.ndarray:
    """A mask of the ``count`` highest scores; the earlier wins a tie."""
    mask = np.zeros(len(scores), bool)
    mask[np.argsort(-scores, kind="stable")[:count]] = True
    return mask


def gradients(policy: Policy, loss: Tensor) -> Sequence[Tensor]:
    """The gradient of each candidate matrix."""
    weights = [module.weight for module in policy.backbone.matrices.values()]
    return torch.autograd.grad(loss, weights, materialize_grads=True)


@contextmanager
def _watching(policy: Policy, count: int) -> Iterator[list[Tensor]]:
    modules = list(policy.backbone.matrices.values())
    means: list[list[Tensor]] = [[] for _ in modules]
    shares: dict[int, Tensor] = {}

    def record(found: list[Tensor], module: Any, inputs: Any, output: Tensor) -> None:
        chunk, lengths = policy.current
        flat = output.detach().flatten(0, -2)
        if len(flat) != len(chunk) * max(lengths):  # an expert sees only some of the tokens
            return
        if chunk[0] not in shares:
            share = np.zeros((count, len(chunk), max(lengths)), np.float32)
            for row, (i, length) in enumerate(zip(chunk, lengths, strict=True)):
                share[i, row, :length] = 1 / length
            shares[chunk[0]] = torch.from_numpy(share).flatten(1).to(flat)
        mean = shares[chunk[0]] @ flat
        found[:] = [found[0] + mean if found else mean]

    hooks = [
        m.register_forward_hook(partial(record, f)) for m, f in zip(modules, means, strict=True)
    ]
    outputs: list[Tensor] = []
    try:
        yield outputs
    finally:
        for hook in hooks:
            hook.remove()
    outputs += [found[0] if found else modules[0].weight.new_zeros(()) for found in means]


def respond(policy: Policy, items: Sequence[Item]) -> Response:
    """One forward and backward pass of the cross-entropy."""
    with _watching(policy, len(items) * policy.rows_per_prompt) as outputs:
        loss = policy.cross_entropy(items)
    return Response(gradients(policy, loss), outputs)


def features(policy: Policy, triples: Sequence[Triple]) -> tuple[np.ndarray, Sequence[Tensor]]:
    """The features [matrices, 5], and the gradients summed over the three variants.

    A variant that some triple lacks leaves its features at 0.
    """
    original = respond(policy, [triple[0] for triple in triples])
    phi, total = np.zeros((len(original.gradients), len(FEATURES))), original.gradients
    for v in (1, 2):
        items = [item for triple in triples if (item := triple[v]) is not None]
        if len(items) < len(triples):
            continue
        varied = respond(policy, items)
        phi[:, v - 1] = relative_differences(original.gradients, varied.gradients)
        phi[:, v + 1] = relative_differences(original.outputs, varied.outputs)
        if v == 1:
            roots = np.sqrt([g.numel() for g in varied.gradients])
            phi[:, 4] = np.log(_norms(varied.gradients) / roots + 1e-12)
        torch._foreach_add_(list(varied.gradients), list(total))
        total = varied.gradients
    return phi, total


def usefulness(policy: Policy, total: Sequence[Tensor], triples: Sequence[Triple]) -> np.ndarray:
    """For each matrix, the first-order fall in these triples' loss from a sign step."""
    fresh = gradients(policy, policy.cross_entropy(items_of(triples)))
    return _listed(new.mul_(g.sign()).sum() for g, new in zip(total, fresh, strict=True))


class Selector:
    """p = sigmoid(w . z + b) on standardised running means of the features."""

    def __init__(self) -> None:
        self.weights = np.array(PRIOR)
        self.mean = np.empty((0, len(FEATURES)))

    def observe(self, phi: np.ndarray) -> None:
        """Add a round's features to the running means."""
        self.mean = self.mean + NEW_WEIGHT * (phi - self.mean) if len(self.mean) else phi

    @property
    def design(self) -> np.ndarray:
        """z with a column of ones. A feature that does not vary is 0."""
        centred, spread = self.mean - self.mean.mean(0), self.mean.std(0)
        z = np.divide(centred, spread, out=np.zeros_like(centred), where=spread > 1e-9)
        return np.column_stack([z, np.ones(len(z))])

    def learn(self, useful: np.ndarray, steps: int = STEPS) -> None:
        """Gradient steps on the penalised logistic loss, from the last weights."""
        x, w = self.design, self.weights
        for _ in range(steps):
            w = w - STEP * (x.T @ (expit(x @ w) - useful) / len(x) + 2 * PENALTY * w)
        self.weights = w

    @property
    def probabilities(self) -> np.ndarray:
        """p for each matrix."""
        return expit(self.design @ self.weights)
