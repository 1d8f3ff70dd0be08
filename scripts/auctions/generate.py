"""Draw or read the buyers, and split them into training, validation and test buyers."""

from pathlib import Path

import numpy as np

from optatlas.auctions.cats import read_cats
from optatlas.auctions.generators import generate_buyers
from optatlas.auctions.settings import Market
from optatlas.core.errors import InputError
from optatlas.pipeline.specs.auctions import Holdout
from optatlas.pipeline.step import Step

MIN_BUYERS = 5


def main(step: Step) -> None:
    seed, holdout = step.setting("seed", int), step.setting("holdout", Holdout)
    file = step.optional("file", Path)
    buyers = read_cats(file) if file else generate_buyers(step.setting("market", Market), seed)
    if len(buyers) < MIN_BUYERS:
        raise InputError(
            f"{file or step.problem}: has {len(buyers)} buyers; "
            f"at least {MIN_BUYERS} are needed to hold some out"
        )
    parts = buyers.split([holdout.validation, holdout.test], np.random.default_rng(seed))
    for name, part in zip(("train", "validation", "test"), parts, strict=True):
        part.save(step / f"{name}.npz")
