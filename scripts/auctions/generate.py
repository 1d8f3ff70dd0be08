"""Draw or read the buyers, and split them into training, validation and test buyers."""

from pathlib import Path

import numpy as np

from optatlas.auctions.bid_files import read_bids
from optatlas.auctions.buyers import XorBuyers
from optatlas.auctions.generators import generate_buyers
from optatlas.auctions.settings import Market, Reading
from optatlas.core.errors import InputError
from optatlas.core.files import write_json
from optatlas.pipeline.step import Step
from optatlas.studies.auctions.keys import Holdout

MIN_BUYERS = 5


def main(step: Step) -> None:
    seed, holdout = step.setting("seed", int), step.setting("holdout", Holdout)
    file = step.optional("file", Path)
    warnings: tuple[str, ...] = ()
    if file:
        reading = step.optional("reading", Reading) or Reading()
        read = read_bids(file, one_buyer_per_file=reading.one_buyer_per_file)
        buyers, warnings = read.buyers, read.warnings
    else:
        buyers = generate_buyers(step.setting("market", Market), seed)
    if not buyers.values.any():
        raise InputError(f"{file or step.problem}: every value is 0, so nothing can be earned")
    if len(buyers) < MIN_BUYERS:
        raise InputError(
            f"{file or step.problem}: has {len(buyers)} buyers; "
            f"at least {MIN_BUYERS} are needed to hold some out"
        )
    parts = buyers.split([holdout.validation, holdout.test], np.random.default_rng(seed))
    for name, part in zip(("train", "validation", "test"), parts, strict=True):
        part.save(step / f"{name}.npz")
    kind = "XOR" if isinstance(buyers, XorBuyers) else "additive"
    read_as = f"{len(buyers):,} {kind} buyers of {len(buyers.items)} items"
    about = {"items": len(buyers.items), "kind": kind, "read_as": read_as, "warnings": warnings}
    write_json(step / "about.json", about | {"generated": not file})
    step.measure("mean_best_bid", parts[-1].best_values().mean())
