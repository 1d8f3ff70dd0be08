"""Score one method's kernels by family, by the number of points and by the kernel's size."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
from scipy.spatial.distance import pdist

from optatlas.core.seeds import derive_seed
from optatlas.extent.cloud_files import read_clouds
from optatlas.extent.families import UNSEEN_FAMILIES, clouds
from optatlas.extent.frames import span
from optatlas.extent.kernels import KernelMethod, Task, find_kernel, matching_eps
from optatlas.extent.settings import TRAINING_FAMILIES
from optatlas.extent.widths import Cloud, even_directions
from optatlas.pipeline.step import Step
from optatlas.studies.extent.keys import Tests
from optatlas.studies.extent.pictures import kernel_picture

GROUPS = {"unseen": UNSEEN_FAMILIES, "thin": ("thin",), "moved": ("moved",)}


def bound_share(task: Task, kernel: np.ndarray) -> float:
    """The construction's worst loss of support, as a share of what its guarantee allows."""
    cloud, rank = task.cloud, task.cloud.frame.rank
    tested, rim = even_directions(1000, rank), cloud.whitened[cloud.rim]
    few = cloud.frame.inward(cloud.kernel_points(kernel))
    loss = span(rim, 0 * rim[0], tested)[1] - span(few, 0 * rim[0], tested)[1]
    delta = np.sqrt(np.maximum(2 - 2 * (tested @ task.directions().T).max(axis=1), 0))
    shares = loss / ((matching_eps(task.size, rank) + delta) * pdist(rim).max())
    return float(shares.max()) if shares.min() > -1e-9 else np.inf


def main(step: Step) -> None:
    for seed in step.seeds():
        network = None
        for job in step.inputs("train"):
            from optatlas.extent.network import KernelNetwork

            network = KernelNetwork.load(job / f"networks/{seed}", step.device)
        score(step, seed, network)


def score(step: Step, seed: int, network: object) -> None:
    method, tests = step.method(KernelMethod), step.setting("tests", Tests)
    dimension, size = step.setting("dimension", int), step.setting("size", int)

    def tasks(batch: Iterable[np.ndarray]) -> list[Task]:
        return [Task(Cloud(points), size, seed, network) for points in batch]

    def drawn(families: Sequence[str], count: int, n: int) -> list[Task]:
        rng = np.random.default_rng(derive_seed(seed, "test", *families, n))
        return tasks(clouds(families, count, n, dimension, rng))

    def errors(given: list[Task]) -> list[float]:
        return [task.cloud.width_error(find_kernel(method, task), seed) for task in given]

    usual, fewer = drawn(TRAINING_FAMILIES, tests.clouds, tests.points), max(tests.clouds // 4, 2)
    find_kernel(method, drawn(TRAINING_FAMILIES, 1, tests.points + 1)[0])  # warms up
    start = time.process_time()
    kernels = [find_kernel(method, task) for task in usual]
    step.measure("time", 1e3 * (time.process_time() - start) / len(usual), "ms", timed=True)
    pairs = list(zip(usual, kernels, strict=True))
    found = {"usual": [task.cloud.width_error(kernel, seed) for task, kernel in pairs]}
    found |= {
        name: errors(drawn(kinds, tests.clouds, tests.points)) for name, kinds in GROUPS.items()
    }
    for file in step.setting("files", tuple[Path, ...]):
        given = read_clouds(file).points.values()
        if read := [points[:, :dimension] for points in given if points.shape[1] >= dimension]:
            found["files"] = found.get("files", []) + (own := errors(tasks(read)))
            step.measure(f"error_{file.name}", fmean(own))
    for name, values in found.items():
        step.measure(f"error_{name}", fmean(values))
        step.trace(name, values, x_name="cloud", x=range(len(values)))

    by_n = {tests.points: found["usual"]}
    for n in {step.setting("trained_points", int), *tests.more_points} - {tests.points}:
        by_n[n] = errors(drawn(TRAINING_FAMILIES, tests.clouds if n < tests.points else fewer, n))
    for n, values in sorted(by_n.items()):
        step.trace("error", values, x_name="points", x=[n] * len(values))
    for k in (size,) if network else (max(size // 2, 2), size, 2 * size, 4 * size):
        values = errors([replace(task, size=k) for task in usual[:fewer]])
        step.trace("error", [fmean(values)], x_name="size", x=[k])
    if step.method_name == "construction":
        step.measure("share_of_bound", max(bound_share(*pair) for pair in pairs))
    np.savez(step / f"pictures/{seed}.npz", **kernel_picture(usual[1].cloud, kernels[1]))
