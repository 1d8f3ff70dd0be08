"""Generated clouds, in batches of [count, n, d]."""

from collections.abc import Sequence

import numpy as np

from optatlas.core.errors import InputError, suggest
from optatlas.extent.settings import TRAINING_FAMILIES
from optatlas.extent.widths import unit

UNSEEN_FAMILIES = ("simplex", "ring", "heavy")
FAMILIES = (*TRAINING_FAMILIES, *UNSEEN_FAMILIES, "thin", "moved")
THINNESS = 50


def _one_family(family: str, shape: tuple[int, int, int], rng: np.random.Generator) -> np.ndarray:
    count, n, d = shape
    normal, axes = rng.standard_normal(shape), rng.uniform(0.25, 1, (count, 1, d))
    if family in ("ball", "ellipsoid"):
        ball = unit(normal) * rng.random((count, n, 1)) ** (1 / d)
        return ball if family == "ball" else ball * axes
    if family == "box":
        return rng.uniform(-1, 1, shape) * axes
    if family == "mixture":
        centers = rng.standard_normal((count, 4, d))
        return centers[np.arange(count)[:, None], rng.integers(4, size=(count, n))] + 0.4 * normal
    if family == "simplex":
        return rng.dirichlet(np.ones(d + 1), (count, n))[..., :d] * 2 * axes
    if family == "ring":
        inner, width = rng.uniform(0.3, 0.8, (count, 1, 1)), rng.uniform(0.05, 0.3, (count, 1, 1))
        center = rng.uniform(-0.2, 0.2, (count, 1, d))
        return center + unit(normal) * (inner + width * rng.random((count, n, 1)))
    if family == "heavy":
        return 0.2 * axes * rng.standard_t(3, shape)
    if family in ("thin", "moved"):
        usual = clouds(TRAINING_FAMILIES, count, n, d, rng)
        if family == "moved":
            return 10 * usual + 10 * rng.standard_normal((count, 1, d))
        return usual / np.append(np.ones(d - 1), THINNESS)
    raise InputError(f"there is no family '{family}'; {suggest(family, FAMILIES)}")


def clouds(
    families: Sequence[str], count: int, n: int, dimension: int, rng: np.random.Generator
) -> np.ndarray:
    """Equal parts of some families, in turn, each cloud turned at random."""
    batch = np.empty((count, n, dimension))
    for i, family in enumerate(families):
        part = batch[i :: len(families)]
        part[:] = _one_family(family, (len(part), n, dimension), rng)
    return batch @ random_turns(count, dimension, rng)


def random_turns(count: int, dimension: int, rng: np.random.Generator) -> np.ndarray:
    """[count, d, d] uniformly drawn orthogonal matrices."""
    turns, triangles = np.linalg.qr(rng.standard_normal((count, dimension, dimension)))
    return turns * np.sign(np.diagonal(triangles, axis1=1, axis2=2))[:, None]


def whiten_batch(batch: np.ndarray) -> np.ndarray:
    """What ``frames.normalise`` does to one cloud, for many of full rank at once."""
    centred = batch - batch.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(centred.mT @ centred)
    inner = (centred @ (axes / np.sqrt(variances)[:, None]))[..., ::-1]
    inner = inner - (inner.min(axis=1, keepdims=True) + inner.max(axis=1, keepdims=True)) / 2
    return inner / np.linalg.norm(inner, axis=2).max(axis=1)[:, None, None]
