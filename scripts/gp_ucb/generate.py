"""Draw one exact sample path a seed, on the finest grid that will be played."""

import math

import numpy as np

from optatlas.bayesopt.grid import grid_kernel, square_root, unit_grid
from optatlas.core.seeds import derive_seed
from optatlas.pipeline.step import Step
from optatlas.studies.gp_ucb.keys import Paths


def main(step: Step) -> None:
    paths = step.setting("paths", Paths)
    side = paths.finest_side
    points = unit_grid(side, paths.dimension)
    root = square_root(grid_kernel(points, paths.nu or math.inf, paths.length))
    for seed in step.seeds():
        normal = np.random.default_rng(derive_seed(seed, "path")).standard_normal(len(points))
        np.save(step / f"paths/{seed}.npy", (root @ normal).reshape([side] * paths.dimension))
