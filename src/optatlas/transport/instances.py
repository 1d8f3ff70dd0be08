"""Generated problems whose optimal potentials are known."""

import numpy as np

from optatlas.core.errors import InputError
from optatlas.transport.cells import Cells, Cost, cost_matrix, meeting_at
from optatlas.transport.newton import has_exact_cells, newton
from optatlas.transport.semidiscrete import Problem
from optatlas.transport.settings import Instance
from optatlas.transport.sources import Ball, Box, Gaussian, Image, Law, Stream, Student

BLOCK = 2**15


class Spike(Box):
    """The square of a uniform point: its density, 1 / (2 √x) on the unit line, is unbounded."""

    def transform(self, cube: np.ndarray) -> np.ndarray:
        """Square, then stretch."""
        return super().transform(cube**2)


def line_potentials(law: Law, sites: np.ndarray, weights: np.ndarray, cost: Cost) -> np.ndarray:
    """Exact potentials for rising sites [M, 1]: the cells meet at the law's quantiles."""
    return meeting_at(law.transform(np.cumsum(weights)[:-1, None]), sites, cost)


def planted(
    law: Law, sites: np.ndarray, cost: Cost, samples: int, rng: np.random.Generator
) -> tuple[Problem, np.ndarray]:
    """Choose potentials far from 0, and make the masses of their cells the weights."""
    ranked = np.partition(cost_matrix(law.draw(256, rng), sites, cost), 1, axis=1)
    potentials = 2 * np.median(ranked[:, 1] - ranked[:, 0]) * rng.uniform(-1, 1, len(sites))
    cells, stream = Cells(sites, cost), Stream(law, BLOCK, int(rng.integers(2**32)))
    for _ in range(100):  # a site whose cell is nearly empty is raised until it is not
        counts = np.bincount(cells.assign(stream[0], potentials), minlength=len(sites))
        if not (small := counts < 0.05 * BLOCK / len(sites)).any():
            break
        potentials[small] += 0.1 * np.ptp(potentials)
    blocks = (cells.assign(stream[i], potentials) for i in range(-(-samples // BLOCK)))
    counts = np.sum([np.bincount(block, minlength=len(sites)) for block in blocks], axis=0)
    if not counts.all():
        raise InputError("a planted cell got no sample; raise planted_samples, or use fewer sites")
    return Problem(law, sites, counts, cost), potentials - potentials.mean()


def generate(instance: Instance, seed: int = 0) -> tuple[Problem, np.ndarray]:
    """A problem and its optimal potentials: by formula, by Newton's method, or planted."""
    rng, count, law = np.random.default_rng(seed), instance.sites, make_law(instance)
    if instance.dimension == 1:
        low, high = law.transform(np.array([[0.1], [0.9]]))
        sites = low + (high - low) * np.sort(rng.random((count, 1)), axis=0)
        problem = Problem(law, sites, rng.uniform(0.5, 1.5, count), instance.power)
        return problem, line_potentials(law, sites, problem.weights, instance.power)
    sites, weights = law.draw(count, rng), np.ones(count)
    if instance.clustered:  # like towns: Zipf's law for their sizes, and for their regions'
        regions = law.draw(max(count // 20, 1), rng)
        chance = 1 / np.arange(1, len(regions) + 1)
        sites = regions[rng.choice(len(regions), count, p=chance / chance.sum())]
        sites = sites + 0.005 * instance.scale * rng.standard_t(3, sites.shape)
        weights[:] = np.arange(1, count + 1) ** -0.75
    problem = Problem(law, sites, weights, instance.power)
    if has_exact_cells(problem):
        return problem, newton(problem).potentials
    return planted(law, sites, instance.power, instance.planted_samples, rng)


def make_law(instance: Instance) -> Law:
    """An instance's source."""
    origin, scale = np.zeros(instance.dimension), instance.scale
    if instance.source == "image":
        y, x = np.mgrid[1:-1:96j, -1:1:96j]
        ring = np.exp(-(((np.hypot(x, y) - 0.7) / 0.15) ** 2))
        return Image(0.05 + ring + (np.abs(x - y / 2) < 0.12), origin, origin + scale)
    if instance.source in ("box", "spike"):
        return (Box if instance.source == "box" else Spike)(origin, origin + scale)
    return {"ball": Ball, "gaussian": Gaussian, "student": Student}[instance.source](origin, scale)
