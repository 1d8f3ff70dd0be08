"""A SumFormer that sees only a cloud's extreme points, and chooses k of them."""

import math

import numpy as np
import torch
from torch import Tensor

from optatlas.extent.network import KernelNetwork, Processor, mlp
from optatlas.extent.outlines import BEND, FEATURES, anchors, matching, outline_of
from optatlas.extent.settings import NetworkSpec

POWER, FAINTEST = 8, 25.0


class OutlineNetwork(KernelNetwork):
    """Shifts each extreme point as the anchors see it, and raises or lowers all its scores.

    Args:
        spec: The architecture, the number d of coordinates and the kernel's size k.
    """

    toward: Tensor

    def __init__(self, spec: NetworkSpec) -> None:
        torch.nn.Module.__init__(self)
        self.spec, self.processor = spec, Processor(2 * spec.dimension + FEATURES, spec)
        hidden = [spec.hidden] * (2 if spec.deep else 1)
        self.head = mlp(spec.embedding, *hidden, spec.dimension + 1)
        with torch.no_grad():  # it starts near the plain matching
            for parameter in self.head[-1].parameters():
                parameter.mul_(0.1)
        toward = torch.tensor(anchors(spec.size, spec.dimension), dtype=torch.float32)
        self.register_buffer("toward", toward)

    def choices(
        self, points: Tensor, normals: Tensor, features: Tensor, mask: Tensor | None = None
    ) -> Tensor:
        """[batch, L, k] each anchor's score for each point of a batch of outlines."""
        learnt = self.head(self.processor(torch.cat([points, normals, features], -1), mask))
        bias = 4 * learnt[..., 0] - BEND * self.toward[0].norm() * points.square().sum(-1)
        scores = (points + 0.15 * learnt[..., 1:]) @ self.toward.T + bias[..., None]
        return scores if mask is None else scores.masked_fill(~mask[..., None], -torch.inf)

    def _rows(self, points: np.ndarray) -> np.ndarray:
        outline = outline_of(np.pad(points, ((0, 0), (0, self.spec.dimension - points.shape[1]))))
        parts = outline.points, outline.normals, outline.features
        scores = self.choices(*(torch.tensor(part[None]).to(self.toward) for part in parts))
        return np.resize(outline.rows[matching(scores[0].detach().cpu().numpy())], self.spec.size)

    def _kernel(self, points: np.ndarray, *, relaxed: bool) -> np.ndarray:
        rows = self._rows(points)
        return points[rows] if relaxed else rows

    def forward(self, points: Tensor, mask: Tensor | None = None) -> Tensor:
        """[batch, k, d] the chosen points of whitened clouds [batch, n, d]."""
        clouds = points if mask is None else [p[m] for p, m in zip(points, mask, strict=True)]
        return torch.stack([p[self._rows(p.detach().double().cpu().numpy())] for p in clouds])


def expected_error(scores: Tensor, leaders: Tensor, gaps: Tensor) -> Tensor:
    """A high norm of the width errors, if each column draws one point by its softmax.

    Args:
        scores: [batch, L, k].
        leaders: [batch, M, R] as in an outline, for some directions and then their opposites.
        gaps: [batch, M, R] likewise. A direction in which no leader is drawn has the last gap.
    """
    chances = (scores - scores.detach().amax(1, keepdim=True)).clamp(min=-FAINTEST).softmax(1)
    clouds = torch.arange(len(scores), device=scores.device)[:, None, None]
    passed = (1 - chances[clouds, leaders[..., :-1]].cumsum(2)).clamp(min=1e-4)
    missed = passed.log().sum(3).clamp(min=-FAINTEST).exp()  # no column drew one of the first r
    scale = 30  # brings usual errors near 1, where their powers do not underflow
    powers = (scale * gaps[..., None]) ** torch.arange(POWER + 1, device=gaps.device)
    here, opposite = (powers[:, :, 0] + (missed[..., None] * powers.diff(dim=2)).sum(2)).chunk(2, 1)
    binomials = gaps.new_tensor([math.comb(POWER, i) for i in range(POWER + 1)])
    moments = (here * opposite.flip(-1)) @ binomials
    return (moments.mean(1) + 1e-12).pow(1 / POWER).mean() / scale
