"""Train one denoiser for each seed on a built-in problem."""

from dataclasses import replace

import numpy as np

from optatlas.core.seeds import derive_seed
from optatlas.diffusion.problems import PROBLEMS
from optatlas.diffusion.training import train
from optatlas.pipeline.step import Step
from optatlas.studies.rods.recipes import RECIPES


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
