"""The cost of a noise sample and of a whole run, in gradients; and memory against the particles."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import torch

from optatlas.numerics.hessian import Function, ScalarFunction
from optatlas.report.speed import Row, best_seconds, in_turn, peak_megabytes
from optatlas.transport.flows.functionals import generate
from optatlas.transport.flows.perturbed import hessian_noise, pwgf
from optatlas.transport.flows.settings import FlowSettings, Instance
from optatlas.transport.flows.walk import Walk

PAPER = Instance(particles=400, samples=800, outputs=5, inputs=15)


def begin(instance: Instance) -> Walk:
    function, x = generate(instance)
    return Walk(ScalarFunction(function), x, FlowSettings())


def bare(function: Function, start: torch.Tensor, gradients: int) -> None:
    x = start.clone().requires_grad_()
    for _ in range(gradients):
        (gradient,) = torch.autograd.grad(function(x), x)
        with torch.no_grad():
            x -= 0.1 * len(x) * gradient


def sample_megabytes(particles: int) -> float:
    hessian_noise(begin(Instance()))
    before = peak_megabytes()
    hessian_noise(begin(Instance(particles=particles)))
    return peak_megabytes() - before


def rows() -> Iterator[Row]:
    # First, since a child inherits the peak of its parent.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        few, many = pool.map(sample_megabytes, (12_000, 48_000))
    work = "peak memory of a noise sample, 48,000 particles"
    yield Row(work, many, "4 times that of 12,000", 4 * few, "MB", at_most=1.2)

    walk, (function, x) = begin(PAPER), generate(PAPER, "random")
    sample = best_seconds(partial(hessian_noise, walk), 10)
    gradient = best_seconds(partial(bare, function, x, 10)) / 10
    yield Row("a noise sample, 400 particles in 20-D", sample, "one gradient", gradient, at_most=8)

    pwgf(walk := begin(PAPER))
    as_many = partial(bare, function, x, walk.gradients + walk.products)
    whole, loop = in_turn(3, lambda: pwgf(begin(PAPER)), as_many)
    peer = f"bare autograd, for its {walk.gradients} gradients and {walk.products} products"
    yield Row("a whole run from the saddle", whole, peer, loop, at_most=1.2)
