"""The files that the steps hand to one another."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from optatlas.core.files import read_json
from optatlas.emulators.metrics import Metric, channel_scales, errors
from optatlas.emulators.settings import Domain
from optatlas.pipeline.step import Finished, Step

ABOUT = "about.json"
SETS = ("validation", "test", "other")
"""Held-out states. ``other`` follow a law that training never sees."""
BASELINES = {
    "coarse": "Coarse solver",
    "better_solver": "Better solver",
    "persistence": "Persistence",
    "zero": "Zero field",
}
CLAIM_STEP = 10


@dataclass(frozen=True)
class Data:
    """What ``generate`` or ``prepare`` left."""

    job: Finished

    @cached_property
    def about(self) -> dict[str, Any]:
        return read_json(self.job / ABOUT)

    @property
    def domain(self) -> Domain:
        return Domain(**self.about["domain"])

    @property
    def metric(self) -> Metric:
        return self.about["metric"]

    @property
    def sets(self) -> list[str]:
        return [name for name in SETS if (self.job / f"sets/{name}-coarse.npy").exists()]

    @property
    def has_reference(self) -> bool:
        return (self.job / "sets/test-reference.npy").exists()

    def inputs(self, name: str) -> np.ndarray:
        """The coarse trajectories of a set, with their constants."""
        return np.load(self.job / f"sets/{name}-coarse.npy")

    def frames(self, name: str, source: str) -> np.ndarray | None:
        """The channels of a set, as the reference or one of ``BASELINES`` has them."""
        if source in ("persistence", "zero"):
            coarse = self.inputs(name)[:, :, : len(self.domain.channels)]
            return np.broadcast_to(coarse[:, :1] * (source == "persistence"), coarse.shape)
        path = self.job / f"sets/{name}-{source}.npy"
        return np.load(path)[:, :, : len(self.domain.channels)] if path.exists() else None

    def coarse(self, name: str = "test") -> np.ndarray:
        return self.inputs(name)[:, :, : len(self.domain.channels)]

    def truth(self, name: str = "test") -> np.ndarray:
        """The reference where there is one, and else the coarse data."""
        reference = self.frames(name, "reference")
        return self.coarse(name) if reference is None else reference

    def errors(
        self, predicted: np.ndarray, truth: np.ndarray, metric: Metric | None = None
    ) -> np.ndarray:
        scales = channel_scales(truth) if truth.shape[2] > 1 else None
        return errors(predicted, truth, metric or self.metric, scales=scales)


def datasets(step: Step) -> dict[str, Data]:
    """The data of each problem that this job needs."""
    return {job.problem: Data(job) for job in (*step.inputs("generate"), *step.inputs("prepare"))}


def rollouts(job: Finished, name: str = "test", seed: int | None = None) -> np.ndarray:
    """A ``train`` job's rollouts from one set's states; by default its first seed's."""
    return np.load(job / f"rollouts/{name}-{job.seeds[0] if seed is None else seed}.npy")


def learnt(job: Finished) -> dict[str, Any]:
    """In words, the ``equation`` and the ``invariants`` of a ``train`` job's first seed."""
    return read_json(job / f"rollouts/learnt-{job.seeds[0]}.json")


def timed(
    solver: Callable[[np.ndarray, int], np.ndarray], states: np.ndarray, steps: int
) -> tuple[np.ndarray, float]:
    """A rollout, and its CPU microseconds for one step of one state."""
    solver(states[:1], 1)  # the first call sets libraries up
    start = time.process_time()
    frames = solver(states, steps)
    return frames, 1e6 * (time.process_time() - start) / (steps * len(states))
