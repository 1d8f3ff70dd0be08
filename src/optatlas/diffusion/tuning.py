"""Choosing windows and radii on seeds that no test uses, where samples can be judged."""

from collections.abc import Callable, Collection

import numpy as np
from scipy.spatial.distance import cdist

from optatlas.diffusion.methods import rods, two_pass
from optatlas.diffusion.model import Model
from optatlas.diffusion.samplers import residual, sample
from optatlas.diffusion.scores import auc
from optatlas.diffusion.settings import Schedule, Seeds, Steering, steps_in
from optatlas.diffusion.task import Method, Task, calibrate

Judge = Callable[[np.ndarray], np.ndarray]
"""From samples in the model's units to whether each is bad."""
FEWEST = 20
"""Tuning needs so many bad samples, and as many clean ones."""
LEVELS = (1.0, 0.5, 2.0, 0.25, 4.0)  # a tie goes to the first
LENGTHS = (1.0, 0.5, 2.0)
_REFERENCE_ROWS = 4000


def tune_detectors(
    model: Model,
    schedule: Schedule,
    steering: Steering,
    seeds: Seeds,
    judge: Judge,
    fixed: Collection[str] = (),
) -> Steering | None:
    """Give the residual and the trajectory's variance the noise levels of highest AUC.

    Returns None where too few samples are bad, or too few clean, to tell.
    """
    windows = [steering.scaled(f, "variance_window").variance_window for f in LEVELS]
    plain = sample(model, seeds, model.levels(schedule), variances=windows)
    bad = judge(plain.x)
    if min(bad.sum(), (~bad).sum()) < FEWEST:
        return None
    sigmas = [f * steering.residual_sigma for f in LEVELS]
    best = {
        "variance_window": windows[np.argmax([auc(v, bad).value for v in plain["variance"].T])],
        "residual_sigma": max(
            sigmas, key=lambda sigma: auc(residual(model, plain.x, sigma, seeds), bad).value
        ),
    }
    return steering.replace(**{key: value for key, value in best.items() if key not in fixed})


def tune(
    model: Model,
    schedule: Schedule,
    steering: Steering,
    seeds: Seeds,
    judge: Judge,
    fixed: Collection[str] = (),
) -> Task | None:
    """Tune the detectors, then RODS and the two-pass repair alike, and calibrate the result.

    Each repair first tries its window and radius at five scales, then three radii, and keeps what
    leaves the fewest bad samples. The keys in ``fixed`` stay as they are.
    """
    tuned = tune_detectors(model, schedule, steering, seeds, judge, fixed)
    if tuned is None:
        return None
    task = calibrate(model, tuned, schedule, seeds)
    for method, prefix in ((rods, ""), (two_pass, "repair_")):
        fewest = judge(method(task, seeds).x).sum()
        for factors, names in ((LEVELS, ("window", "radius")), (LENGTHS, ("radius",))):
            keys, start = [prefix + n for n in names if prefix + n not in fixed], task.steering
            for factor in factors[1:] if prefix + names[0] in keys else ():
                trial = start.scaled(factor, *keys)
                if steps_in(task.levels, getattr(trial, prefix + "window")):
                    other = _with(task, trial, seeds, method)
                    if (left := judge(method(other, seeds).x).sum()) < fewest:
                        task, fewest = other, left
    return task


def _with(task: Task, steering: Steering, seeds: Seeds, method: Method) -> Task:
    if method is rods:
        return calibrate(task.model, steering, task.schedule, seeds)
    return task.steered(steering)


class Outliers:
    """A judge made of training vectors: a sample is bad if it lies far from all of them.

    It serves for tuning only, since it cannot tell a hallucination from a rare sample.
    """

    def __init__(self, data: np.ndarray) -> None:
        self.rows = np.random.default_rng(0).permutation(data)[:_REFERENCE_ROWS]
        gaps = cdist(self.rows, self.rows)
        gaps[gaps == 0] = np.inf
        gaps = gaps.min(1)
        self.limit = 1.5 * float(np.quantile(gaps, 0.99))

    def excess(self, x: np.ndarray) -> np.ndarray:
        """How far each sample lies beyond the usual gaps between the training vectors."""
        return np.maximum(cdist(x, self.rows).min(1) - self.limit, 0)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Whether it lies beyond them at all."""
        return self.excess(x) > 0
