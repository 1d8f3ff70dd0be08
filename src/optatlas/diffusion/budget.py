"""How many seeds a model can afford. Work is counted, not timed, so that runs repeat."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from optatlas.diffusion.model import Model
from optatlas.diffusion.settings import CALIBRATION_SEEDS, Schedule, Steering, steps_in

CPU_OPERATIONS, GPU_FACTOR = 1.4e13, 100
"""The floating-point operations that sampling and calibrating may take by default."""
FEWEST = 4
_TUNING_RUNS, _FEWEST_TUNING = 20, 200


@dataclass(frozen=True)
class Budget:
    """The seeds of a case."""

    samples: int
    calibration: int
    tuning: bool
    """Whether sweeps, and a comparison of methods on further seeds, are affordable."""
    operations: float
    """Of one inspected sample."""


@torch.no_grad()
def call_operations(model: Model) -> int:
    """Of one forward pass on one sample; products and convolutions, and a little for the rest."""
    with FlopCounterMode(display=False) as counter:
        model.denoise(model.noise([0]), model.nearest(1.0), np.zeros(1, int))
    return int(counter.get_total_flops()) + 1000 * model.dimension


def afford(
    model: Model,
    schedule: Schedule,
    steering: Steering,
    samples: int | None = None,
    calibration: int | None = None,
) -> Budget:
    """Fill in the counts that are not given: up to 1,000 vectors or 64 images, and up to 1,000 or
    500 calibration seeds."""
    levels, vectors = model.levels(schedule), len(model.shape) == 1
    each = call_operations(model) * (len(levels) + 3 * len(steps_in(levels, steering.window)))
    total = int(CPU_OPERATIONS * (1 if model.device == "cpu" else GPU_FACTOR) / each)
    total = max(total // FEWEST, 1) * FEWEST
    # Samples come first: where calibration seeds are scarce, the samples serve as those too.
    samples = samples or min(1000 if vectors else 64, total)
    if calibration is None:
        wanted = CALIBRATION_SEEDS * (2 if vectors else 1)
        calibration = min(wanted, max(total - samples, 0))
    tuning = calibration >= _FEWEST_TUNING and _TUNING_RUNS * min(calibration, 1000) <= total
    return Budget(samples, calibration, tuning, each)
