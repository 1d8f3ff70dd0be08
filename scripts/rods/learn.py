"""Train a small denoiser on the user's data."""

import logging
from pathlib import Path

import numpy as np

from optatlas.core.files import write_json
from optatlas.diffusion.data_files import RESOLUTION, read_data
from optatlas.diffusion.settings import CARD
from optatlas.diffusion.training import Trained, recipe_for, train
from optatlas.pipeline.step import Step
from optatlas.studies.shared.events import watch

KEPT_ROWS = 4000
log = logging.getLogger("optatlas.diffusion")


def main(step: Step) -> None:
    path = step.setting("file", Path)
    if (path / CARD).is_file():
        Trained.load(path).save(step.public)
        write_json(
            step / "data/data.json", {"reading": "A denoiser that optatlas trained.", "names": []}
        )
        return
    columns, key = step.optional("columns", list[str]), step.optional("key", str)
    data = read_data(path, columns, key, step.optional("resolution", int) or RESOLUTION)
    recipe = recipe_for(data.values.shape[1:], step.optional("updates", int))
    vectors = data.values.ndim == 2
    for seed in step.seeds():
        with watch(step):
            trained = train(data.values, recipe, standardise=vectors, seed=seed, device=step.device)
        trained.save(step.public)
        if vectors:
            rows = np.random.default_rng(seed).permutation(data.values)[:KEPT_ROWS]
            np.save(step / "data/rows.npy", trained.standardised(rows))
    reading = f"A small denoiser was trained for {recipe.updates:,} updates on {data.reading}."
    if vectors:
        reading += " Noise levels and radii are in units where each coordinate has deviation 0.7."
    if vectors and data.values.shape[1] > recipe.width // 2:
        wide = "So many coordinates are too much for it; save images as [n, height, width]."
        log.warning("%s %s", reading, wide)
        reading += f" {wide}"
    write_json(step / "data/data.json", {"reading": reading, "names": data.names})
