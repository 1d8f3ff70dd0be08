"""Settings of sampling, steering and the built-in problems. No torch is loaded."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from optatlas.core.errors import InputError
from optatlas.core.settings import Settings

SEED_SPAN = 2**32  # torch's CPU generator reads 32 bits of a seed
WEIGHTS, CARD = "denoiser.safetensors", "denoiser.json"
MAX_SAMPLES, CALIBRATION_SEEDS = 1_000_000, 500
PURE_NOISE = 1e4  # stands for the infinite σ at which a flow starts
Seeds = Sequence[int] | np.ndarray


def _ascending(window: tuple[float, float]) -> tuple[float, float]:
    return min(window), max(window)


Window = Annotated[tuple[NonNegativeFloat, NonNegativeFloat], AfterValidator(_ascending)]
Share = Annotated[float, Field(gt=0, lt=1)]
Steps = Annotated[int, Field(ge=2, le=10_000)]
Count = Annotated[int, Field(ge=1, le=MAX_SAMPLES)]


def seed_range(
    count: int, first: int = 0, purpose: Literal["test", "calibration", "tuning"] = "test"
) -> np.ndarray:
    """Consecutive seeds. Those of different purposes lie a billion apart."""
    offset = {"test": 0, "calibration": 2**30, "tuning": 2**31}[purpose]
    return (first + offset + np.arange(count, dtype=np.int64)) % SEED_SPAN


def as_seeds(seeds: Seeds) -> np.ndarray:
    """The seeds as an array, or a refusal that names what they should be."""
    try:
        found = np.asarray(seeds)
        if found.ndim == 1 and (found == (whole := found.astype(np.int64))).all():
            return whole
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"seeds: should be a list of integers, such as range(8), not {seeds!r:.40}")


def require(name: str, value: object, kind: type, hint: str = "") -> None:
    """Refuse an argument of another class."""
    if not isinstance(value, kind):
        raise InputError(f"{name}: should be a {kind.__name__}, not a {type(value).__name__}{hint}")


class Schedule(Settings):
    """The noise levels of Karras et al."""

    steps: Steps = 40
    """The sampler's steps."""
    sigma_max: PositiveFloat = 80.0
    """The first noise level."""
    sigma_min: PositiveFloat = 0.002
    """The last before 0."""

    @model_validator(mode="after")
    def _falls(self) -> Self:
        if self.sigma_min >= self.sigma_max:
            raise InputError(
                f"sigma_min ({self.sigma_min:g}) must be below sigma_max ({self.sigma_max:g})"
            )
        return self

    def levels(self) -> np.ndarray:
        """[steps + 1] falling levels that end at 0."""
        roots = np.linspace(self.sigma_max ** (1 / 7), self.sigma_min ** (1 / 7), self.steps)
        return np.append(roots**7, 0.0)


class Conditions(Settings):
    """What a pipeline is asked for. A null leaves it to the pipeline."""

    prompt: tuple[str, ...] | None = Field(default=None, min_length=1)
    """A pipeline's prompt, or several; a sample has the one at its seed, modulo their number."""
    negative_prompt: str | None = None
    """What its guidance steers away from."""
    guidance: NonNegativeFloat | None = None
    """Its guidance scale; null is its own."""
    height: PositiveInt | None = None
    """Of its images, in pixels; null is its own."""
    width: PositiveInt | None = None
    """Likewise."""


def steps_in(levels: np.ndarray, window: tuple[float, float]) -> list[int]:
    """The steps that start at a noise level inside ``window``."""
    return [i for i, sigma in enumerate(levels[:-1]) if window[0] <= sigma <= window[1]]


class Steering(Settings):
    """Where and how hard to look and to correct.

    The values here suit the grid of Gaussians. ``calibrate`` replaces those that you do not set
    with ones that suit the model.
    """

    radius: NonNegativeFloat = 0.02
    """The length of the probe and of the nudge."""
    window: Window = (0.017, 0.135)
    """The noise levels at which the curvature index is taken."""
    flag_rate: Share = 0.4
    """The share of plain samples that the index is calibrated to flag."""
    epsilon: NonNegativeFloat | None = None
    """The threshold of rods_constant; null is calibrated to flag_rate."""
    residual_sigma: PositiveFloat = 0.06
    """The noise level at which a finished sample's residual is taken."""
    variance_window: Window = (0.017, 0.135)
    """The noise levels over which the trajectory's variance is taken."""
    repair_rate: Share = 0.2
    """The share that two_pass is calibrated to flag by residual."""
    repair_radius: NonNegativeFloat = 0.1
    """The nudge of its second pass."""
    repair_window: Window = (0.06, 0.83)
    """The noise levels of that nudge."""
    reject_rate: Share = 0.1
    """The share that heun_reject draws again."""

    @classmethod
    def for_images(cls, dimension: int) -> Self:
        """A start for images in [-1, 1].

        Args:
            dimension: The number of values in one image, over all its channels.

        Returns:
            The settings.
        """
        radius, window = 0.1 * math.sqrt(dimension), (0.17, 1.3)
        return cls(
            radius=radius,
            window=window,
            residual_sigma=0.5,
            variance_window=(0.9, 3.6),
            repair_radius=radius,
            repair_window=window,
        )

    @classmethod
    def for_vectors(cls, dimension: int, deviation: float) -> Self:
        """The grid's settings, carried over to coordinates of another deviation.

        Args:
            dimension: The number of coordinates.
            deviation: Their standard deviation, in the model's units.

        Returns:
            The settings.
        """
        scale = deviation / math.sqrt(0.5)
        levels = cls().scaled(scale, "window", "residual_sigma", "variance_window", "repair_window")
        return levels.scaled(scale * math.sqrt(dimension / 2), "radius", "repair_radius")

    def scaled(self, factor: float, *keys: str) -> Self:
        """A copy with these lengths and windows multiplied."""
        return self.replace(**{k: (factor * np.array(getattr(self, k))).tolist() for k in keys})


class Problem(Settings):
    """A built-in problem, and the denoiser that is trained on it."""

    kind: Literal["grid", "shapes", "large_shapes"] = "grid"
    """25 Gaussians; 12 by 12 shapes with a short-sighted network; 64 by 64 ones with a UNet."""
    updates: PositiveInt = 3000
    """Adam's updates."""
    schedule: Schedule = Schedule()
    steering: Steering = Steering()
    calibration: Count = 1000
    """Seeds for the thresholds."""
    tuning: Count = 1000
    """Seeds for the sweeps, and for tuning the baseline detectors."""
    samples: Count = 2000
    """Test seeds."""
