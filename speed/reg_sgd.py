"""A step beside its two sparse products, LSQR beside scipy's, and CT beside its usual tools."""

import tempfile
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
from scipy.sparse import linalg

from optatlas.core.errors import require
from optatlas.firstorder.decrease.landscape import on_sphere
from optatlas.firstorder.inverse.baselines import lsqr
from optatlas.firstorder.inverse.methods import reg_sgd
from optatlas.firstorder.inverse.problems import even_scan
from optatlas.firstorder.inverse.projector import Projector
from optatlas.firstorder.inverse.radon import shepp_logan, shepp_logan_sinogram
from optatlas.firstorder.inverse.system import System
from optatlas.firstorder.inverse.task import solve, solve_validated
from optatlas.firstorder.inverse.total_variation import total_variation
from optatlas.firstorder.sets import norm
from optatlas.report.speed import Row, in_turn

ITERATIONS = 300


def rows() -> Iterator[Row]:
    yield from measured(32, 12, 20_000)
    yield from measured(128, 32, 5000)
    yield from back_projection(1024, 360)
    yield from sparse_scan(128, 32, 0.02)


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


def back_projection(size: int, angles: int) -> Iterator[Row]:
    from skimage.transform import iradon

    geometry = even_scan(size, angles)
    sinogram = shepp_logan_sinogram(geometry, 2)
    peer = partial(iradon, sinogram.T.astype(np.float32), np.degrees(geometry.angles))
    ours, theirs = in_turn(2, partial(geometry.back_project, sinogram), peer)
    work = f"back-projection, {size:,} pixels, {angles} angles"
    yield Row(work, ours, "scikit-image's iradon", theirs, at_most=1)


def sparse_scan(size: int, angles: int, noise: float) -> Iterator[Row]:
    """svmbir keeps its matrix between runs, and is given the sharpness with the least error."""
    svmbir = require("svmbir", "speed")
    geometry, truth = even_scan(size, angles), shepp_logan(size).ravel()
    clean = shepp_logan_sinogram(geometry).ravel()
    scans = [
        clean + on_sphere(len(clean), noise * norm(clean), np.random.default_rng(s))
        for s in range(5)
    ]

    def ours() -> float:
        systems = (System(Projector(geometry), data, geometry=geometry) for data in scans)
        return error(solve_validated(system, total_variation).x for system in systems)

    def peer(sharpness: float) -> float:
        # On an odd grid its centre is a pixel, as ours is.
        keys = {"num_rows": size + 1, "num_cols": size + 1, "center_offset": 0.5, "verbose": 0}
        run = partial(
            svmbir.recon, num_threads=1, svmbir_lib_path=folder, sharpness=sharpness, **keys
        )
        images = (run(data.reshape(angles, 1, size), geometry.angles)[0] for data in scans)
        return error(image.T[:size, :size].ravel() for image in images)

    def error(images: Iterable[np.ndarray]) -> float:
        return 100 * float(np.mean([norm(x - truth) / norm(truth) for x in images]))

    with tempfile.TemporaryDirectory() as folder:
        errors = {sharpness: peer(sharpness) for sharpness in (0, 0.5, 1, 1.5, 2)}
        best = min(errors, key=errors.__getitem__)
        times = [seconds / len(scans) for seconds in in_turn(3, ours, partial(peer, best))]
    work = f"total variation, {size} pixels, {angles} angles, {noise:.0%} noise"
    name = f"svmbir, sharpness {best}"
    yield Row(f"{work}, with the choice of its weight", times[0], name, times[1], at_most=1)
    yield Row(f"{work}: the error", mine := ours(), name, errors[best], "%", budget=13)
    yield Row(f"{work}: the error", mine, "svmbir at its defaults", errors[0], "%")
