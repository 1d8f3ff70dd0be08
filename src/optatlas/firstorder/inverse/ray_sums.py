"""The compiled loops of projection and back-projection, shared out over the job's threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numba
import numpy as np

from optatlas.core.devices import job_threads

SAMPLES_A_THREAD = 2_000_000
_BITS = 40
_UNIT = 1 << _BITS  # places in fixed point: turning a float into an index is the slow part
_compiled = numba.njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz", "nnan"}
)


@_compiled
def _sum_rays(
    image: np.ndarray, along: np.ndarray, across: np.ndarray, axis: float, out: np.ndarray
) -> None:
    """Each ray crosses every row of the image once, and takes a sample there."""
    size, one = out.shape[1], np.uint64(1)
    row = np.empty(size + 4)
    for i in range(size):
        down = i - size // 2
        reach = int(np.sqrt((size // 2) ** 2 - down**2)) + 1
        row[:] = 0
        for column in range(size // 2 - reach + 1, min(size, size // 2 + reach)):
            row[np.uint64(column + 2)] = image[i, np.uint64(column)]
        for k in range(len(along)):
            centre, half = axis + down * across[k], reach * abs(along[k])
            first = max(0, int(np.ceil(centre - half)))
            line = out[k, first : max(first, int(np.floor(centre + half)) + 1)]
            place = np.int64(_UNIT * (size // 2 + 2 + (first - centre) / along[k]))
            step = np.int64(_UNIT / along[k])
            for j in range(len(line)):
                at, part = np.uint64(place >> _BITS), (place & (_UNIT - 1)) / _UNIT
                line[j] += row[at] + part * (row[at + one] - row[at])
                place += step


@_compiled
def _smear(
    lines: np.ndarray,
    cos: np.ndarray,
    sin: np.ndarray,
    sharp: np.ndarray,
    axis: float,
    top: int,
    out: np.ndarray,
) -> None:
    """A pixel takes from each line under a triangle of area 1, whose height is ``sharp``."""
    size, one = out.shape[1], np.uint64(1)
    # Weights are found in a loop of their own, which the compiler can vectorise.
    lefts, near, far = np.empty(size, np.uint32), np.empty(size), np.empty(size)
    for i in range(len(out)):
        down = top + i - size // 2
        reach = int(np.sqrt((size // 2) ** 2 - down**2))
        row = out[i, size // 2 - reach : size // 2 + reach + 1]
        for k in range(len(cos)):
            line, step, height = lines[k], cos[k], sharp[k]
            start = axis - down * sin[k] - reach * step
            for j in range(len(row)):
                place = start + step * np.int32(j)
                lefts[j] = left = np.int32(place)
                part = (place - left) * height
                near[j], far[j] = height * max(1 - part, 0.0), height * max(1 - height + part, 0.0)
            for j in range(len(row)):
                at = np.uint64(lefts[j])
                row[j] += near[j] * line[at] + far[j] * line[at + one]


def _in_parts(work: Callable[[slice], None], count: int, samples: int) -> None:
    """This thread does a share too, so that its clock follows the time that has passed."""
    if samples < 2 * SAMPLES_A_THREAD or (threads := job_threads()) == 1:
        return work(slice(0, count))
    parts = min(threads, samples // SAMPLES_A_THREAD)
    own, *others = (slice(a, b) for a, b in pairwise(count * k // parts for k in range(parts + 1)))
    with ThreadPoolExecutor(len(others)) as pool:
        running = pool.map(work, others)
        work(own)
        list(running)
    return None


def smear(lines: np.ndarray, size: int, angles: np.ndarray, axis: float, sharp: Any) -> np.ndarray:
    """Add up ``lines`` [angles, places] over the circle. They must reach past it on both sides."""
    image, cos, sin = np.zeros((size, size)), np.cos(angles), np.sin(angles)
    lines, heights = np.ascontiguousarray(lines, float), sharp + np.zeros(len(angles))

    def work(rows: slice) -> None:
        _smear(lines, cos, sin, heights, float(axis), rows.start, image[rows])

    _in_parts(work, size, len(angles) * size * size)
    return image


def sum_rays(image: np.ndarray, along: np.ndarray, across: np.ndarray, axis: float) -> np.ndarray:
    """The circle's line integrals as [angles, detectors], for rays that cross every row.

    A pixel's place on the detector moves by ``along`` with its column, and ``across`` with its row.
    """
    lines = np.zeros((len(along), len(image)))

    def work(part: slice) -> None:
        _sum_rays(image, along[part], across[part], axis, lines[part])

    _in_parts(work, len(along), len(along) * image.size)
    return lines / np.abs(along)[:, None]
