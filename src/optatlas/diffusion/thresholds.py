"""Thresholds calibrated on plain samples, without labels. No torch is loaded."""

from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, ValidationError

from optatlas.core.errors import InputError
from optatlas.core.files import read_json, write_json
from optatlas.core.settings import Settings, explain
from optatlas.diffusion.settings import Schedule, Steering, steps_in

FLOOR = 1e-12


def upper_cut(values: np.ndarray, share: float) -> float:
    """The level that ``share`` of the values reach. It lies between two of them, so that rounding
    moves none across, and above 0, so that a flat index flags nothing."""
    ordered = np.sort(np.asarray(values, float))
    below = int(np.clip(round((1 - share) * len(ordered)), 1, max(len(ordered) - 1, 1)))
    return max(float(ordered[below - 1 : below + 1].mean()), FLOOR)


def window_steps(levels: np.ndarray, window: tuple[float, float], key: str = "window") -> list[int]:
    """The steps inside a window that must not be empty."""
    if steps := steps_in(levels, window):
        return steps
    raise InputError(
        f"{key}: none of the {len(levels) - 1} noise levels from {levels[0]:.3g} to "
        f"{levels[-2]:.3g} lies in [{window[0]:.3g}, {window[1]:.3g}]; widen it or raise steps"
    )


class Thresholds(Settings):
    """All that is needed to flag and correct further samples of the same model."""

    shape: tuple[PositiveInt, ...]
    schedule: Schedule
    steering: Steering
    seeds: PositiveInt
    """How many plain samples they rest on."""
    sigmas: tuple[PositiveFloat, ...] = Field(min_length=1)
    """The window's noise levels."""
    medians: tuple[PositiveFloat, ...]
    """The median index at each."""
    tau: PositiveFloat
    """A sample is flagged where its index is tau times the median."""
    constant: PositiveFloat
    """The one threshold for all steps that flags as many."""
    residual: PositiveFloat
    """The residual at which two_pass flags."""

    @classmethod
    def fit(
        cls,
        curvature: np.ndarray,
        residual: np.ndarray,
        levels: np.ndarray,
        shape: tuple[int, ...],
        schedule: Schedule,
        steering: Steering,
    ) -> Self:
        """Calibrate on the index [n, steps] and the residual [n] of plain samples."""
        steps = window_steps(levels, steering.window)
        index = curvature[:, steps].astype(float)
        medians = np.maximum(np.median(index, axis=0), FLOOR)
        return cls(
            shape=shape,
            schedule=schedule,
            steering=steering,
            seeds=len(index),
            sigmas=tuple(levels[steps]),
            medians=tuple(medians),
            tau=upper_cut((index / medians).max(1), steering.flag_rate),
            constant=upper_cut(index.max(1), steering.flag_rate),
            residual=upper_cut(residual, steering.repair_rate),
        )

    @property
    def epsilon(self) -> float:
        """The threshold of the published form: the one that was set, else ``constant``."""
        return self.constant if self.steering.epsilon is None else self.steering.epsilon

    def save(self, path: Path) -> None:
        """Write them as JSON."""
        write_json(Path(path), self.model_dump())

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what :meth:`save` wrote."""
        try:
            found = cls.model_validate(read_json(Path(path)))
        except ValidationError as error:
            raise InputError(f"{path}: is no file of thresholds: {explain(error)}") from error
        if len(found.medians) != len(found.sigmas):
            raise InputError(f"{path}: medians and sigmas differ in length; calibrate again")
        return found
