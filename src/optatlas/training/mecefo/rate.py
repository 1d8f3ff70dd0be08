"""The theorem's setting: momentum SGD on MeCeFO's own gradients, with a step of sqrt(n / T)."""

import math

import numpy as np
import torch
from torch import Tensor

from optatlas.training.mecefo.blocks import Bases, block_bases, degraded_forward
from optatlas.training.mecefo.settings import Savings
from optatlas.training.model import Block

WIDTH, BLOCKS, EXAMPLES, LENGTH = 8, 2, 64, 4
STEP, MOMENTUM, NOISE, CHECKS = 1.0, 0.9, 1.0, 100
SAVINGS = Savings(rank=WIDTH // 2)


def _blocks(rng: torch.Generator) -> torch.nn.Sequential:
    blocks = torch.nn.Sequential(*(Block(WIDTH, 2, 2 * WIDTH) for _ in range(BLOCKS)))
    for weight in blocks.parameters():
        if weight.ndim == 2:
            torch.nn.init.normal_(weight, std=0.5 * weight.shape[1] ** -0.5, generator=rng)
    return blocks


def mean_square_gradient(replicas: int, steps: int, seed: int) -> float:
    """The mean of |grad f|^2 over a run in which two blocks learn to imitate two others.

    In each step each replica draws one example with a noisy target, and half of the replicas are
    degraded. f is the exact loss on all the examples, without noise.
    """
    rng = torch.Generator().manual_seed(seed)
    teacher, student = _blocks(rng), _blocks(rng)
    inputs = torch.randn(EXAMPLES, LENGTH, WIDTH, generator=rng)
    targets, weights = teacher(inputs).detach(), list(student.parameters())
    rate, half = STEP * math.sqrt(replicas / steps), replicas // 2
    optimizer = torch.optim.SGD(weights, rate, MOMENTUM, dampening=MOMENTUM, foreach=True)
    squares: list[float] = []

    def gradients(x: Tensor, y: Tensor, bases: list[Bases] | None = None) -> list[Tensor]:
        for i, block in enumerate(student):
            assert isinstance(block, Block)
            x = degraded_forward(block, x, bases[i], SAVINGS) if bases else block(x)
        return list(torch.autograd.grad((x - y).square().mean(), weights, allow_unused=True))

    for step in range(steps):
        if step % math.ceil(steps / CHECKS) == 0:
            squares.append(float(torch.nn.utils.get_total_norm(gradients(inputs, targets))) ** 2)
        if step % SAVINGS.refresh == 0:
            bases = [block_bases(b, SAVINGS) for b in student if isinstance(b, Block)]
        drawn = torch.randint(EXAMPLES, (2 * half,), generator=rng)
        x = inputs[drawn]
        y = targets[drawn] + NOISE * torch.randn(x.shape, generator=rng)
        both = gradients(x[:half], y[:half]), gradients(x[half:], y[half:], bases)
        for weight, exact, cheap in zip(weights, *both, strict=True):
            weight.grad = exact if cheap is None else (exact + cheap) / 2
        optimizer.step()
    return float(np.mean(squares))
