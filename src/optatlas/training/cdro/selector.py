"""Which matrices respond to the cause, and the online logistic regression that ranks them."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from optatlas.training.cdro.policy import Item, Policy
from optatlas.training.cdro.responses import responses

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


def probe(
    policy: Policy, triples: Sequence[Triple], fresh: Sequence[Triple] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """The features [matrices, 5] on ``triples``; a variant that some lack leaves its own at 0.

    Also each matrix's usefulness: the first-order fall in the loss of ``fresh`` from a step along
    its gradient on ``triples``. A step along the gradient's sign would favour the wide matrices.
    """
    lots = {v: [item for triple in triples if (item := triple[v])] for v in range(3)}
    lots = {v: lot for v, lot in lots.items() if len(lot) == len(triples)}
    made = responses(policy, [*lots.values(), *filter(None, [items_of(fresh)])])
    original = next(made)
    phi, total = np.zeros((len(original.gradients), len(FEATURES))), original.gradients
    for v, varied in zip(list(lots)[1:], made, strict=False):
        phi[:, v - 1] = relative_differences(original.gradients, varied.gradients)
        phi[:, v + 1] = relative_differences(original.outputs, varied.outputs)
        if v == 1:
            roots = np.sqrt([g.numel() for g in varied.gradients])
            phi[:, 4] = np.log(_norms(varied.gradients) / roots + 1e-12)
        torch._foreach_add_(list(varied.gradients), list(total))
        total = varied.gradients
    del original
    if not fresh:
        return phi, np.zeros(len(phi))
    pairs = zip(total, next(made).gradients, strict=True)
    return phi, _listed(new.mul_(g).sum() for g, new in pairs)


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
