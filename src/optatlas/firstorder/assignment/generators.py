"""Generated instances, of the kinds that QAPLIB collects."""

import math
from typing import Literal

import numpy as np

from optatlas.firstorder.assignment.instance import Instance

Kind = Literal["grid", "uniform", "tree", "clustered", "asymmetric"]


def generate(kind: Kind, size: int) -> Instance:
    """One fixed instance for each kind and size.

    ``grid`` has sparse flows and city-block distances, ``tree`` flows along a tree, and
    ``clustered`` heavy-tailed flows between clustered sites. The rest are uniform.
    """
    rng = np.random.default_rng([size, *kind.encode()])
    flows, distances = rng.integers(0, 100, (2, size, size))
    if kind == "asymmetric":
        return Instance(flows, distances)
    if kind == "grid":
        sites = np.column_stack(np.divmod(np.arange(size), math.isqrt(size)))
        flows, distances = (
            flows // 10 * (rng.random((size, size)) < 0.6),
            np.abs(sites[:, None] - sites).sum(2),
        )
    elif kind == "tree":
        parents = rng.integers(np.maximum(np.arange(size) - 3, 0), np.maximum(np.arange(size), 1))
        flows = (flows + 1) * np.eye(size, dtype=int)[parents].T
    elif kind == "clustered":
        sites = rng.uniform(0, 1000, (4, 2))[rng.integers(0, 4, size)] + rng.normal(
            0, 40, (size, 2)
        )
        flows = (10 ** rng.uniform(-4, 4, (size, size))).astype(int)
        distances = np.linalg.norm(sites[:, None] - sites, axis=2).astype(int)
    flows, distances = np.triu(flows, 1), np.triu(distances, 1)
    return Instance(flows + flows.T, distances + distances.T)
