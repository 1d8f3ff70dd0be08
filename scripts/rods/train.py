"""Train one denoiser for each seed on a built-in problem."""

from dataclasses import replace

import numpy as np

from optatlas.core.seeds import derive_seed
from optatlas.diffusion.problems import PROBLEMS
from optatlas.diffusion.training import Recipe, recipe_for, train
from optatlas.pipeline.step import Step

RECIPES = {
    "grid": (50_000, recipe_for((2,))),
    "shapes": (20_000, Recipe("local", 16, 3500, 32, 1.2e-2, (0.3, 1.1))),
    "large_shapes": (5000, Recipe("unet", 32, 50_000, 64, 1e-3, (0.5, 1.5))),
}


def main(step: Step) -> None:
    kind = step.setting("kind", str)
    count, recipe = RECIPES[kind]
    recipe = replace(recipe, updates=step.setting("updates", int))
    for seed in step.seeds():
        data = PROBLEMS[kind].draw(count, np.random.default_rng(derive_seed(seed, "data")))
        train(data, recipe, seed=seed, device=step.device).save(step / f"models/{seed}")
        np.savez(
            step / f"models/{seed}/data.npz",
            hallucinated=PROBLEMS[kind].hallucinated(data),
            modes=PROBLEMS[kind].modes(data),
        )
