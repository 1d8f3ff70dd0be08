"""What the benchmark's steps read of each other."""

import numpy as np

from optatlas.diffusion.model import Model
from optatlas.diffusion.settings import Problem, seed_range
from optatlas.diffusion.task import Task
from optatlas.diffusion.thresholds import Thresholds
from optatlas.diffusion.training import Trained
from optatlas.pipeline.step import Step


def trained_model(step: Step, seed: int) -> Model:
    return Trained.load(step.input("train") / f"models/{seed}").model(step.device)


def calibrated_task(step: Step, seed: int) -> Task:
    thresholds = Thresholds.load(step.input("detect") / f"samples/{seed}.json")
    return Task(trained_model(step, seed), thresholds)


def noise_seeds(setup: Problem, seed: int) -> dict[str, np.ndarray]:
    """Disjoint seeds by purpose. Each model has its own, so that pooled samples are independent."""
    first = seed * 2**20
    return {
        "test": seed_range(setup.samples, first),
        "calibration": seed_range(setup.calibration, first, "calibration"),
        "tuning": seed_range(setup.tuning, first, "tuning"),
    }
