"""Averaged projected SGD with momentum, Sobol points and a step in the problem's own units."""

import numpy as np

from optatlas.transport.descent import Blocks, Start, power_of_two
from optatlas.transport.semidiscrete import DEFAULT_EFFORT, Effort, Problem, Solution

MOMENTUM, STEP = 0.9, 0.3


def tuned_sgd(problem: Problem, effort: Effort = DEFAULT_EFFORT) -> Solution:
    """The paper's gradient and projection, with a batch of about one point a site.

    Args:
        problem: The source, the sites and the cost.
        effort: The points to draw, the tolerance, the seed and the device.

    Returns:
        The averaged ``potentials`` [M], of mean 0, with the counts of ``samples`` and ``steps``.
    """
    count, weights, start = problem.count, problem.weights, Start(problem, effort.device)
    batch = max(256, power_of_two(count))
    steps = min(max(2**13 // batch, 1), power_of_two(effort.budget(problem) / batch))  # a block
    gamma = STEP * count * np.sqrt(start.gap * start.spread)
    radius, cells = problem.projection_radius(), start.cells
    g, average, velocity = start.potentials.copy(), start.potentials.copy(), np.zeros(count)
    blocks = Blocks(problem, effort, steps * batch, average=average, g=g, velocity=velocity)
    for number, points in blocks:
        batches = cells.lift(points).reshape(steps, batch, -1)
        for k, lifted in enumerate(batches, number * steps + 1):
            velocity *= MOMENTUM
            velocity += np.bincount(cells.best(lifted, g), minlength=count) / batch - weights
            g -= gamma / k**0.5 * velocity
            np.minimum(np.maximum(g, -radius, out=g), radius, out=g)
            average += 3 / (k + 2) * (g - average)
    return Solution(average - average.mean(), blocks.samples, blocks.samples // batch)
