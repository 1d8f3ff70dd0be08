"""Draw or read the buyers, and split them into training, validation and test buyers."""

from pathlib import Path

import numpy as np

from optatlas.auctions.generators import generate_buyers
from optatlas.auctions.settings import Market, Reading
from optatlas.core.files import write_json
from optatlas.pipeline.step import Step
from optatlas.studies.auctions.keys import Holdout
from optatlas.studies.auctions.reading import check_buyers, kind_of, read_as, read_buyers


def main(step: Step) -> None:
    seed, holdout = step.setting("seed", int), step.setting("holdout", Holdout)
    file = step.optional("file", Path)
    cautions: tuple[str, ...] = ()
    if file:
        read = read_buyers(file, step.optional("reading", Reading) or Reading())
        buyers, cautions = read.buyers, read.cautions
    else:
        buyers = generate_buyers(step.setting("market", Market), seed)
        check_buyers(buyers, step.problem)
    parts = buyers.split([holdout.validation, holdout.test], np.random.default_rng(seed))
    for name, part in zip(("train", "validation", "test"), parts, strict=True):
        part.save(step / f"{name}.npz")
    about = {"items": len(buyers.items), "kind": kind_of(buyers), "read_as": read_as(buyers)}
    write_json(step / "about.json", about | {"cautions": cautions, "generated": not file})
    step.measure("mean_best_bid", parts[-1].best_values().mean())
