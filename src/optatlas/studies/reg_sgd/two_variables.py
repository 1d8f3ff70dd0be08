"""Schedules and sampled runs on f = (x1 + x2 - 1)² / 2 with noisy gradients."""

from typing import Any

import numpy as np
from scipy import sparse

from optatlas.firstorder.inverse.methods import reg_sgd
from optatlas.firstorder.inverse.schedule import Schedule
from optatlas.firstorder.inverse.settings import Tuning
from optatlas.firstorder.inverse.system import System
from optatlas.firstorder.inverse.task import solve

SCHEDULES = {
    "p = 1/7, q = 4/7": Schedule(0.5, 1, 1 / 7, 4 / 7),
    "p = 1/9, q = 2/3": Schedule(0.5, 1, 1 / 9, 2 / 3),
    "p = 1/3, q = 2/3": Schedule(0.5, 1, 1 / 3, 2 / 3),
    "p = 1/4, q = 5/8": Schedule(0.5, 1, 1 / 4, 5 / 8),
    "p = 2/3, q = 2/3": Schedule(0.5, 1, 2 / 3, 2 / 3),
    "no penalty, q = 2/3": Schedule(0.5, 0),
}
COPIES = 100


def run(schedule: Schedule, starts: np.ndarray, steps: int, sigma: float) -> dict[str, np.ndarray]:
    """Independent copies of the problem, side by side in one system."""
    system = System(sparse.kron(sparse.eye_array(len(starts)), [[1.0, 1]]), np.ones(len(starts)), 1)

    def watch(x: np.ndarray) -> dict[str, float]:
        pairs = x.reshape(-1, 2)
        gap, distance = np.mean((pairs.sum(1) - 1) ** 2) / 2, 2 * np.mean((pairs - 0.5) ** 2)
        return {"objective": float(gap), "distance": float(distance), "x1": x[0], "x2": x[1]}

    keys: dict[str, Any] = {
        "start": starts,
        "tuning": Tuning(**vars(schedule)),
        "gradient_noise": sigma,
    }
    return solve(system, reg_sgd, steps=steps, watch=watch, **keys).trace


def sample(schedule: Schedule, steps: int) -> dict[str, np.ndarray]:
    return run(schedule, np.tile([2**0.5, 0], (COPIES, 1)), steps, 1)


def path(schedule: Schedule) -> np.ndarray:
    columns = run(schedule, np.array([[2.0, -0.5]]), 20_000, 0.3)
    return np.column_stack([columns["x1"], columns["x2"]])
