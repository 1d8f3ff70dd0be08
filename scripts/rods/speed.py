"""RODS against Euler, and the adapter against the sampling loop of diffusers."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch

from optatlas.core.errors import require
from optatlas.diffusion.methods import euler, rods, two_pass
from optatlas.diffusion.pretrained import Pretrained
from optatlas.diffusion.problems import Grid
from optatlas.diffusion.samplers import sample
from optatlas.diffusion.settings import Steering, seed_range
from optatlas.diffusion.task import calibrate
from optatlas.diffusion.training import recipe_for, train
from optatlas.report.speed import Row


def in_turn(repeats: int, *works: Callable[[], object]) -> list[float]:
    """The least CPU time of each. They take turns, so that a change of load hits all alike."""
    times = np.zeros((repeats, len(works)))
    for repeat, column in np.ndindex(times.shape):
        start = time.process_time()
        works[column]()
        times[repeat, column] = time.process_time() - start
    return times.min(0).tolist()


def rows() -> Iterator[Row]:
    data = Grid().draw(5000, np.random.default_rng(0))
    task, seeds = (
        calibrate(train(data, recipe_for((2,), 300)).model(), Steering()),
        seed_range(4000),
    )
    plain, ours, twice = in_turn(9, *(partial(m, task, seeds) for m in (euler, rods, two_pass)))
    work = f"RODS on the grid, 4,000 samples, {len(task.steps)} steps of 40 in the window"
    yield Row(work, ours, "Euler", plain, at_most=1.5)
    yield Row("two-pass repair of the same", twice, "Euler", plain)

    diffusers = require("diffusers", "hub")
    torch.manual_seed(0)
    unet = diffusers.UNet2DModel(
        sample_size=32,
        block_out_channels=(32, 64, 64),
        layers_per_block=1,
        down_block_types=("DownBlock2D", "AttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "AttnUpBlock2D", "UpBlock2D"),
    )
    scheduler = diffusers.DDIMScheduler(clip_sample=False)
    model, seeds = Pretrained(unet, scheduler.alphas_cumprod), seed_range(2)
    steering = Steering.for_images(model.dimension).replace(window=(0.25, 1.3))
    task = calibrate(model, steering, seeds=seed_range(2, purpose="calibration"))
    scheduler.set_timesteps(40)

    @torch.no_grad()
    def ddim() -> None:
        x = model.noise(seeds)
        for t in scheduler.timesteps:
            x = scheduler.step(unet(x, t).sample, t, x).prev_sample

    off = partial(sample, model, seeds, task.levels)
    theirs, plain, ours = in_turn(3, ddim, off, partial(rods, task, seeds))
    work = "Euler through the adapter, a small UNet at 32 × 32, 40 steps"
    yield Row(work, plain, "the DDIM loop of diffusers", theirs, at_most=1.1)
    work = f"RODS on that UNet, {len(task.steps)} steps of 40 in the window"
    yield Row(work, ours, "Euler", plain, at_most=1.5)
