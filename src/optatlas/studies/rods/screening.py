"""A case's finished jobs, as one method sees them. No torch is loaded."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from optatlas.diffusion.samples import Samples
from optatlas.diffusion.scores import Repairs
from optatlas.diffusion.thresholds import Thresholds


@dataclass(frozen=True)
class Screening:
    """Plain samples with their scores, and one method's corrections."""

    method: str
    thresholds: Thresholds
    inspected: Samples
    drawn: Samples
    screened: dict[str, Any]
    """The screen job's arrays; like the next, in the data's units."""
    run: dict[str, Any]
    """The correct job's."""
    labels: np.ndarray
    """1, 0 or NaN for each plain sample."""

    @property
    def scores(self) -> dict[str, np.ndarray]:
        return {
            "curvature": self.screened["risk"],
            "residual": self.inspected["residual"],
            "trajectory_variance": self.inspected["variance"][:, 0],
        }

    @cached_property
    def risk(self) -> np.ndarray:
        """The score that the method flags by; RODS's, if it flags by none."""
        if self.method == "rods_constant":
            return self.inspected["curvature"].max(1)
        return self.scores["residual" if self.method == "two_pass" else "curvature"]

    @property
    def threshold(self) -> float:
        if self.method == "rods_constant":
            return self.thresholds.epsilon
        return self.thresholds.residual if self.method == "two_pass" else self.thresholds.tau

    @cached_property
    def flagged(self) -> np.ndarray:
        return self.risk >= self.threshold

    @cached_property
    def order(self) -> np.ndarray:
        return np.argsort(-self.risk, kind="stable")

    @cached_property
    def changes(self) -> np.ndarray:
        """How far each sample moved. Another batching alone moves it by rounding."""
        plain = self.screened["plain"].reshape(len(self.run["corrected"]), -1)
        moved = np.linalg.norm(self.run["corrected"].reshape(plain.shape) - plain, axis=1)
        return np.where(moved > 1e-5 * np.linalg.norm(plain.std(0)), moved, 0.0)

    @property
    def repairs(self) -> Repairs | None:
        """Known only where a function labels the samples."""
        return Repairs(self.screened["bad"], self.run["bad"]) if "bad" in self.run else None
