"""The exact ball beside its peers, the network beside the grid, and the memory of a large cloud."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np

from optatlas.core.errors import require
from optatlas.extent.exact import least_ball
from optatlas.extent.families import clouds
from optatlas.extent.kernels import Task, find_kernel, greedy, grid
from optatlas.extent.measures import measure
from optatlas.extent.widths import Cloud, unit
from optatlas.report.speed import Row, best_seconds, peak_megabytes


def scan(count: int) -> np.ndarray:
    """A bumpy closed surface, as a scanner gives."""
    directions = unit(np.random.default_rng(0).standard_normal((count, 3)))
    return directions * (1 + 0.2 * np.sin(5 * directions[:, :1])) * [1, 0.8, 0.6]


def cloud_megabytes(count: int) -> float:
    points = np.random.default_rng(0).standard_normal((count, 3))
    cloud = Cloud(points)
    measure(cloud, {"greedy": find_kernel(greedy, Task(cloud, 64))})
    return peak_megabytes()


def rows() -> Iterator[Row]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        peak = pool.submit(cloud_megabytes, 10**7).result()
    work = "peak memory for a kernel and all shapes, 10 million points"
    yield Row(work, peak, "the points themselves", 240, "MB", budget=2000)

    from trimesh.nsphere import minimum_nsphere

    from optatlas.extent.network import OutlineNetwork, best_points
    from optatlas.extent.settings import NetworkSpec

    points = scan(8000)
    ours, radius = best_seconds(partial(least_ball, points)), least_ball(points).radius
    assert radius <= minimum_nsphere(points)[1] * (1 + 1e-8)
    theirs = best_seconds(partial(minimum_nsphere, points), 3)
    yield Row("exact ball, a scan of 8,000 points", ours, "trimesh", theirs, at_most=1 / 5)

    cloud = Cloud(clouds(["mixture"], 1, 100_000, 3, np.random.default_rng(0))[0])
    task = Task(cloud, 64, network=OutlineNetwork(NetworkSpec(dimension=3, size=64, blocks=1)))
    network = best_seconds(partial(best_points, task), 3)
    work = "the network's kernel, 100,000 points"
    yield Row(work, network, "the grid kernel", best_seconds(partial(grid, task), 3))
    yield Row(work, network, "our exact ball", best_seconds(partial(least_ball, cloud.points), 3))

    miniball, few, found = require("miniball", "peers"), points[:2000], []

    def solve() -> None:
        found.append(miniball.get_bounding_ball(few, rng=np.random.default_rng(0))[1] ** 0.5)

    theirs = best_seconds(solve, 1, warm_up=False)
    assert abs(least_ball(few).radius / found[0] - 1) < 1e-8
    ours = best_seconds(partial(least_ball, few))
    yield Row("exact ball, a scan of 2,000 points", ours, "miniball", theirs, at_most=1 / 100)
