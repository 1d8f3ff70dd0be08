"""The benchmark's labelled samples, gathered by problem. No torch is loaded."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from optatlas.diffusion.scores import Repairs
from optatlas.pipeline.step import Step

DETECTORS = {
    "curvature": "Curvature index",
    "residual": "Final residual",
    "trajectory_variance": "Trajectory variance",
    "curvature_unscaled": "Curvature, one threshold",
    "lit_pixels": "Lit pixels",
}
RATES, MAX_GAP = (0.02, 0.4), 0.15


@dataclass(frozen=True)
class Trial:
    """One trained model: the arrays of its detect job, and of its sample jobs."""

    seed: int
    arrays: dict[str, Any]

    @property
    def fault(self) -> str | None:
        """Why the model is no fair test, if it is not."""
        rate, gap = self.arrays["bad"].mean(), self.arrays["data_gap"]
        if self.arrays["data_rate"]:
            return "the labelling rule rejects some training data"
        if not RATES[0] <= rate <= RATES[1]:
            return f"Euler hallucinates on {rate:.1%} of seeds, outside 2% to 40%"
        if gap > MAX_GAP:
            return f"its modes differ from the data's by {gap:.2f} in total variation"
        return None


@dataclass(frozen=True)
class Pool:
    """The models of one problem."""

    problem: str
    every: list[Trial]

    @property
    def valid(self) -> bool:
        return any(not trial.fault for trial in self.every)

    @property
    def trials(self) -> list[Trial]:
        """The fair ones; all of them, to have something to show, where none is."""
        return [trial for trial in self.every if not trial.fault] or self.every

    def __getitem__(self, name: str) -> np.ndarray:
        return np.concatenate([trial.arrays[name] for trial in self.trials])

    @property
    def methods(self) -> list[str]:
        return [key[4:] for key in self.every[0].arrays if key.startswith("bad_")]

    @property
    def detectors(self) -> list[str]:
        return [name for name in DETECTORS if f"score_{name}" in self.every[0].arrays]

    def scored(self, detector: str) -> list[tuple[np.ndarray, np.ndarray]]:
        return [(t.arrays[f"score_{detector}"], t.arrays["bad"]) for t in self.trials]

    def repairs(self, method: str) -> Repairs:
        return Repairs(self["bad"], self[f"bad_{method}"])


def pools(step: Step) -> list[Pool]:
    found: dict[str, dict[int, dict[str, Any]]] = {}
    for job in (*step.inputs("detect"), *step.inputs("sample")):
        for seed in job.seeds:
            with np.load(job / f"samples/{seed}.npz") as stored:
                found.setdefault(job.problem, {}).setdefault(seed, {}).update(stored)
    return [Pool(name, [Trial(*item) for item in own.items()]) for name, own in found.items()]
