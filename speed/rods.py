"""RODS against Euler, and the adapter against the sampling loop of diffusers."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch

from optatlas.core.errors import require
from optatlas.diffusion.methods import euler, rods, two_pass
from optatlas.diffusion.model import Model
from optatlas.diffusion.pretrained import Pretrained
from optatlas.diffusion.problems import Grid
from optatlas.diffusion.settings import Schedule, Steering, seed_range, steps_in
from optatlas.diffusion.task import Task, calibrate
from optatlas.diffusion.training import recipe_for, train
from optatlas.report.speed import Row, in_turn

WINDOW_STEPS = (6, 4)


def narrowed(model: Model, steering: Steering) -> list[Task]:
    """Tasks whose windows hold only the first few steps of this one."""
    levels, tasks = model.levels(Schedule()), []
    first = steps_in(levels, steering.window)[0]
    for count in WINDOW_STEPS:
        own = steering.replace(window=(levels[first + count - 1], levels[first]))
        seeds = seed_range(500 if len(model.shape) == 1 else 2, purpose="calibration")
        tasks.append(calibrate(model, own, seeds=seeds))
    return tasks


def against_euler(name: str, times: list[float], plain: float) -> Iterator[Row]:
    for count, seconds in zip(WINDOW_STEPS, times, strict=True):
        work = f"RODS on {name}, {count} steps of 40 in the window"
        yield Row(work, seconds, "Euler", plain, at_most=1.5)


def rows() -> Iterator[Row]:
    data, seeds = Grid().draw(5000, np.random.default_rng(0)), seed_range(4000)
    tasks = narrowed(train(data, recipe_for((2,), 300)).model(), Steering())
    runs = [(euler, tasks[0]), (two_pass, tasks[0]), *((rods, task) for task in tasks)]
    plain, twice, *ours = in_turn(7, *(partial(run, task, seeds) for run, task in runs))
    yield from against_euler("4,000 samples of the grid", ours, plain)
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
    tasks = narrowed(model, Steering.for_images(model.dimension))
    scheduler.set_timesteps(40)

    @torch.no_grad()
    def ddim() -> None:
        x = model.noise(seeds)
        for t in scheduler.timesteps:
            x = scheduler.step(unet(x, t).sample, t, x).prev_sample

    runs = [(euler, tasks[0]), *((rods, task) for task in tasks)]
    theirs, plain, *ours = in_turn(7, ddim, *(partial(run, task, seeds) for run, task in runs))
    work = "Euler through the adapter, a small UNet at 32 × 32, 40 steps"
    yield Row(work, plain, "the DDIM loop of diffusers", theirs, at_most=1.1)
    yield from against_euler("that UNet", ours, plain)
