"""Windows and radii to start from, for a model of which nothing else is known."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from optatlas.diffusion.model import Model
from optatlas.diffusion.samplers import sample
from optatlas.diffusion.settings import Schedule, Steering, seed_range, steps_in
from optatlas.diffusion.thresholds import FLOOR, window_steps

_PILOT_SEEDS = 64
_FEWEST_STEPS = {"window": 1, "repair_window": 1, "variance_window": 2}


def default_steering(
    model: Model, schedule: Schedule | None = None, given: Mapping[str, Any] | None = None
) -> Steering:
    """The settings for images in [-1, 1], or for vectors of the deviation that a pilot run shows.

    The keys in ``given`` are kept. Any other window is widened until it holds enough steps.
    """
    levels, given = model.levels(schedule or model.schedule), given or {}
    if set(Steering.model_fields) <= set(given):
        return Steering(**given)
    if len(model.shape) > 1:
        steering = Steering.for_images(model.dimension)
    else:
        pilot = sample(model, seed_range(_PILOT_SEEDS, purpose="calibration"), levels).x
        deviation = max(float(np.sqrt(pilot.var(0).mean())), FLOOR)
        steering = Steering.for_vectors(model.dimension, deviation)
    steering, sigmas = steering.replace(**given), levels[:-1]
    for key, fewest in _FEWEST_STEPS.items():
        window = getattr(steering, key)
        if key in given:
            window_steps(levels, window, key)
        elif len(steps_in(levels, window)) < fewest:
            nearest = sigmas[np.argsort(np.abs(np.log(sigmas**2 / np.prod(window))))[:fewest]]
            steering = steering.replace(**{key: (0.999 * nearest.min(), 1.001 * nearest.max())})
    return steering
