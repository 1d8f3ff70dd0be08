import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from optatlas.diffusion import curvature, methods
from optatlas.diffusion.model import Model
from optatlas.diffusion.problems import Grid, Shapes
from optatlas.diffusion.scores import total_variation
from optatlas.diffusion.settings import Steering
from optatlas.diffusion.task import calibrate
from optatlas.studies.rods import verdicts
from optatlas.studies.rods.pooled import Pool, Trial
from tests.verdicts.breaking import breaks

LAW, SEEDS = Grid(), np.arange(1000)
CENTRES = torch.tensor(LAW.centres, dtype=torch.float32)
NAMES = ("rods", "rods_constant", "random_nudge")


def blurred(x, sigma):
    """The grid's own denoiser, but for soft borders between the modes, as a network has."""
    gaps = (x[:, None] - CENTRES).square().sum(-1)
    mean = (-gaps / (2 * (sigma**2 + 0.02))).softmax(1) @ CENTRES
    return mean + (x - mean) * LAW.deviation**2 / (LAW.deviation**2 + sigma**2)


def judged(steering):
    task = calibrate(Model(blurred, (2,)), steering, seeds=SEEDS)
    plain = task.known(SEEDS)
    drawn = {name: getattr(methods, name)(task, SEEDS).x for name in NAMES}
    arrays = {"bad": LAW.hallucinated(plain.x), "score_curvature": task.risk(plain)}
    arrays |= {f"bad_{name}": LAW.hallucinated(x) for name, x in drawn.items()}
    pool = Pool("grid", [Trial(0, arrays | {"data_rate": 0, "data_gap": 0})])
    seconds = []
    for method in (methods.rods, methods.euler):
        start = time.process_time()
        method(task, SEEDS[:200])
        seconds.append(time.process_time() - start)
    figures = {
        "mode_shift": total_variation(LAW.modes(drawn["rods"]), LAW.modes(plain.x)),
        "spread_over_euler": LAW.quality(drawn["rods"])["spread"] / LAW.quality(plain.x)["spread"],
        "forward_calls": plain["forward"].mean(),
        "backward_calls": plain["backward"].mean(),
    }
    # Equal samples leave no interval, so that no verdict is merely inconclusive.
    metrics = pd.DataFrame([*figures.items()] * 2, columns=["metric", "value"])
    claims = [
        verdicts.detection(pool),
        *verdicts.correction(pool, dict(zip(NAMES, NAMES, strict=True))),
        *verdicts.side_effects(metrics, pd.Series([seconds[0] / seconds[1]] * 6)),
    ]
    return [replace(claim, id=f"grid.{claim.id}") for claim in claims]


@breaks(
    "grid.recall",
    "grid.corrected.rods",
    "grid.corrected.rods_constant",
    "grid.new_failures.rods",
    "grid.new_failures.rods_constant",
    "grid.beats_random",
    "grid.diversity",
    "grid.quality",
    "grid.time",
)
def test_a_gradient_that_is_a_noisy_constant_at_every_step(monkeypatch):
    true, rng = curvature.score_and_gradient, torch.Generator().manual_seed(0)

    def noisy(*arguments):
        score, gradient = true(*arguments)
        return score, 1 + 0.1 * torch.randn(gradient.shape, generator=rng)

    monkeypatch.setattr(curvature, "score_and_gradient", noisy)
    return judged(Steering(radius=0.3, window=(0.002, 80), flag_rate=0.99))


@pytest.mark.parametrize(
    ("after", "lost"), [([0, 5], False), ([0], False), ([5], False), ([], True)]
)
def test_emptying_a_column_is_damage_but_removing_a_duplicate_is_not(after, lost):
    images = np.full((2, 1, 12, 12), -1.0)
    for image, tops in zip(images, ([0, 5], after), strict=True):
        for top in tops:
            image[0, top : top + 3, :3] = 1
    assert Shapes().lost(images[:1], images[1:]).tolist() == [lost]
