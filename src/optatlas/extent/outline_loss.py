"""The loss that trains a network to choose among a cloud's extreme points."""

import math

import torch
from torch import Tensor

POWER, FAINTEST = 8, 25.0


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
