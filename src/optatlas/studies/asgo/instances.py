"""The benchmark's convex problems."""

import numpy as np

from optatlas.training import convex

RANKS, CONDITION = (1, 4, 16), 1e3


def convex_problems(rng: np.random.Generator) -> dict[str, convex.Objective]:
    problems = {f"rank {rank}": convex.low_rank(rank, rng) for rank in RANKS}
    return problems | {"block-diagonal Hessian": convex.block_diagonal(CONDITION, rng)}
