"""A step beside its two sparse products, and LSQR beside scipy's."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.sparse import linalg

from optatlas.firstorder.inverse.baselines import lsqr
from optatlas.firstorder.inverse.methods import reg_sgd
from optatlas.firstorder.inverse.problems import even_scan
from optatlas.firstorder.inverse.radon import shepp_logan
from optatlas.firstorder.inverse.system import System
from optatlas.firstorder.inverse.task import solve
from optatlas.report.speed import Row, in_turn

ITERATIONS = 300


def rows() -> Iterator[Row]:
    yield from measured(32, 12, 20_000)
    yield from measured(128, 32, 5000)


def measured(size: int, angles: int, steps: int) -> Iterator[Row]:
    geometry, x = even_scan(size, angles), shepp_logan(size).ravel()
    matrix = geometry.matrix()
    system, scan = System(matrix, matrix @ x, geometry=geometry), f"{size} pixels, {angles} angles"
    blocks = [(matrix[rows], matrix[rows].T) for rows in system.blocks()]
    drawn = [blocks[j] for j in np.random.default_rng(0).integers(angles, size=steps)]
    run = partial(solve, system, reg_sgd, steps=steps)
    ours, bare = in_turn(4, run, lambda: [(back @ (forth @ x)).size for forth, back in drawn])
    yield Row(f"{steps:,} steps, {scan}", ours, "their products in scipy", bare, at_most=1.5)
    if size > 100:
        peer = partial(linalg.lsqr, matrix, system.data, atol=0, btol=0, iter_lim=ITERATIONS)
        ours, theirs = in_turn(2, partial(solve, system, lsqr, steps=ITERATIONS), peer)
        yield Row(f"{ITERATIONS} traced LSQR iterations, {scan}", ours, "scipy's", theirs)
