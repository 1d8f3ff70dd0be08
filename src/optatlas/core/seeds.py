"""Reproducible randomness."""

import hashlib
import random
import sys

import numpy as np


def derive_seed(seed: int, *purpose: object) -> int:
    """Derive an independent 32-bit seed, so that two uses of one seed share no stream."""
    text = "/".join(map(str, (seed, *purpose)))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4], "big")


def seed_everything(seed: int) -> None:
    """Seed the global generators, for code that takes none of its own."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
