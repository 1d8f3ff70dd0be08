"""A model with calibrated thresholds: what every method is given."""

import math
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from optatlas.core.errors import InputError
from optatlas.diffusion.budget import afford
from optatlas.diffusion.curvature import Gate
from optatlas.diffusion.defaults import default_steering
from optatlas.diffusion.model import Model
from optatlas.diffusion.samplers import residual, sample
from optatlas.diffusion.samples import Samples
from optatlas.diffusion.settings import CALIBRATION_SEEDS as CALIBRATION_SEEDS
from optatlas.diffusion.settings import (
    Schedule,
    Seeds,
    Steering,
    as_seeds,
    require,
    seed_range,
    steps_in,
)
from optatlas.diffusion.thresholds import Thresholds, window_steps


def inspect(model: Model, seeds: Seeds, schedule: Schedule, steering: Steering) -> Samples:
    """Euler's samples, with the curvature index, the trajectory's variance and the residual."""
    levels = model.levels(schedule)
    watch = Gate(steering.radius, dict.fromkeys(window_steps(levels, steering.window), math.inf))
    plain = sample(model, seeds, levels, gate=watch, variances=[steering.variance_window])
    plain.residual = residual(model, plain.x, steering.residual_sigma, seeds)
    return plain


@dataclass
class Task:
    """A model and its thresholds.

    Attributes:
        levels: The noise levels.
        steps: The steps inside the window.
    """

    model: Model
    """The denoiser."""
    thresholds: Thresholds
    """What :func:`calibrate` found for it, with the schedule and the steering."""
    _known: tuple[np.ndarray, Samples] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        require("model", self.model, Model)
        require(
            "thresholds", found := self.thresholds, Thresholds, "; Thresholds.load reads a file"
        )
        self.schedule, self.steering = found.schedule, found.steering
        self.levels = self.model.levels(self.schedule)
        self.steps = steps_in(self.levels, self.steering.window)
        same = found.shape == self.model.shape and len(self.steps) == len(found.sigmas)
        if not same or not np.allclose(self.levels[self.steps], found.sigmas):
            raise InputError(
                "thresholds: they were calibrated for a model of another shape or other noise "
                "levels; leave the key out to calibrate this one"
            )

    def gate(self) -> Gate:
        """The calibrated thresholds: ε = τ times each step's median."""
        epsilon = self.thresholds.tau * np.array(self.thresholds.medians)
        return Gate(self.steering.radius, dict(zip(self.steps, epsilon.tolist(), strict=True)))

    def steered(self, steering: Steering) -> "Task":
        """The same calibration with other settings, which must not bear on it."""
        return Task(self.model, self.thresholds.replace(steering=steering), self._known)

    def risk(self, plain: Samples) -> np.ndarray:
        """Each sample's greatest index, in medians of its step. It is flagged from τ up.

        Args:
            plain: n samples from :meth:`inspect`.

        Returns:
            [n] risks.
        """
        require("plain", plain, Samples, "; pass what inspect returns")
        return (plain["curvature"][:, self.steps] / self.thresholds.medians).max(1)

    def inspect(self, seeds: Seeds) -> Samples:
        """Plain samples with every detector's score. They are remembered.

        Args:
            seeds: [n] integers, one for each sample.

        Returns:
            The samples, with their ``curvature``, ``variance`` and ``residual``.
        """
        return self.remember(seeds, inspect(self.model, seeds, self.schedule, self.steering))

    def remember(self, seeds: Seeds, plain: Samples) -> Samples:
        """Let methods that leave unflagged samples alone draw only the flagged ones again."""
        self._known = np.array(seeds), plain
        return plain

    def known(self, seeds: Seeds) -> Samples | None:
        """What was remembered, if it is of these seeds."""
        return self._known[1] if self._known and np.array_equal(self._known[0], seeds) else None


class Method(Protocol):
    """A way to draw samples."""

    def __call__(self, task: Task, seeds: np.ndarray) -> Samples:
        """Draw one sample for each seed.

        Args:
            task: The model and its thresholds.
            seeds: [n] integers.

        Returns:
            The samples, with ``x`` as [n, *shape] in the model's units.
        """


def fit(model: Model, schedule: Schedule, steering: Steering, *plain: Samples) -> Task:
    """Calibrate on inspected samples."""
    scores = [np.concatenate([part[name] for part in plain]) for name in ("curvature", "residual")]
    levels = model.levels(schedule)
    return Task(
        model, Thresholds.fit(scores[0], scores[1], levels, model.shape, schedule, steering)
    )


def calibrate(
    model: Model,
    steering: Steering | None = None,
    schedule: Schedule | None = None,
    seeds: Seeds | None = None,
) -> Task:
    """Set the thresholds from plain samples.

    Args:
        model: The denoiser.
        steering: The windows, the radii and the shares of samples to flag. Those that you do not
            set suit the model, as in a case.
        schedule: The noise levels; by default 40 steps, or a pipeline's own.
        seeds: Those of the plain samples; by default 500 that no test uses, or as few as a case
            would take of a large model.

    Returns:
        The model with its thresholds, which every sampler takes.
    """
    require("model", model, Model, "; wrap a function in one, or use load_pretrained")
    require("steering", steering or Steering(), Steering)
    require("schedule", schedule or Schedule(), Schedule)
    if seeds is not None and len(as_seeds(seeds)) < 2:
        raise InputError("seeds: calibration needs 2 or more, and 500 are advised")
    schedule = schedule or model.schedule
    steering = default_steering(
        model, schedule, steering.model_dump(exclude_unset=True) if steering else {}
    )
    if seeds is None:
        budget = afford(model, schedule, steering)
        count = min(budget.samples + budget.calibration, CALIBRATION_SEEDS)
        seeds = seed_range(count, purpose="calibration")
    task = fit(model, schedule, steering, plain := inspect(model, seeds, schedule, steering))
    task.remember(seeds, plain)
    return task


def run_method(method: Method, task: Task, seeds: np.ndarray) -> Samples:
    """Call a method, and check that it gave one sample for each seed."""
    found = method(task, seeds)
    found.x = np.asarray(found.x)
    if found.x.shape != (wanted := (len(seeds), *task.model.shape)):
        raise InputError(f"the method returned samples of shape {found.x.shape}, not {wanted}")
    return found
