"""Speed of the simulator and the solver."""

import time
import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy.fft
import torch

from optatlas.lithography.chips import correct_in_blocks
from optatlas.lithography.edge_ilt import correct_clips, edge_ilt
from optatlas.lithography.generators import generate_clip, generate_field
from optatlas.lithography.layout import Layout, lay_out
from optatlas.lithography.optics import Kernels, compute_kernels
from optatlas.lithography.pixel_ilt import multilevel_ilt, simple_ilt
from optatlas.lithography.settings import Correction
from optatlas.lithography.shapes import Shapes
from optatlas.lithography.simulator import Simulator
from optatlas.lithography.task import MaskTask
from optatlas.report.speed import Row, best_seconds


def full_grid_prints(raster: np.ndarray, kernels: Kernels) -> list[np.ndarray]:
    """The usual simulator: an inverse FFT of the whole window for each kernel, in complex64."""
    low = np.ix_(*[np.arange(-kernels.radius, kernels.radius + 1)] * 2)
    spectrum = scipy.fft.fft2(raster.astype(np.complex64), norm="forward")[low]
    padded, images = np.zeros(raster.shape, np.complex64), np.zeros((2, *raster.shape), np.float32)
    for image, stack in zip(images, (kernels.focus, kernels.defocus), strict=True):
        for kernel in stack:
            padded[low] = kernel * spectrum
            field = scipy.fft.ifft2(padded, norm="forward")
            image += field.real**2 + field.imag**2
    return [
        gain * images[i] >= kernels.threshold
        for gain, i in zip(kernels.gains, (0, 0, 1), strict=True)
    ]


def simulation(clip: Layout, kernels: Kernels) -> Row:
    simulator, mask = Simulator(kernels), next(clip.crops(clip.target))
    raster, start = mask.raster(np.zeros(2, int), kernels.window), time.perf_counter()
    theirs, seconds = full_grid_prints(raster, kernels), time.perf_counter() - start

    def ours() -> list[np.ndarray]:
        return simulator.prints(simulator.image(mask))

    assert max(np.count_nonzero(a != b) for a, b in zip(ours(), theirs, strict=True)) <= 3
    work = "simulate three corners at 2048²"
    return Row(work, best_seconds(ours), "scipy.fft of each kernel", seconds, at_most=1 / 40)


def simulator_megabytes(layout: Layout, kernels: Kernels) -> float:
    """The most that simulating one window after another allocates."""
    simulator, masks = Simulator(kernels), list(layout.crops(layout.target))
    tracemalloc.start()
    for mask in masks:
        simulator.prints(simulator.image(mask), slice(layout.halo, -layout.halo))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def scaling(kernels: Kernels) -> Iterator[Row]:
    block = generate_field(2960)
    copies = Shapes.join([block.moved((3072 * i, 3072 * j)) for i in range(5) for j in range(2)])
    small, large = lay_out(block), lay_out(copies)
    tasks = [
        MaskTask(layout, kernels, Correction(steps=20, fast=False)) for layout in (large, small)
    ]
    ten, one = (best_seconds(partial(edge_ilt, task), 1, warm_up=False) for task in tasks)
    yield Row("correct 90 µm² in 20 steps", ten, "a tenth of the area", one, at_most=12)
    ten, one = (simulator_megabytes(layout, kernels) for layout in (large, small))
    yield Row("simulate 90 µm²", ten, "a tenth of the area", one, "MB", at_most=1.01)


def arrays(kernels: Kernels) -> Row:
    cell, seconds = generate_field(1900), []
    for count in (20, 4):
        places = 2000 * np.argwhere(np.ones((count, count)))
        task = MaskTask(lay_out(Shapes.join([cell.moved(by) for by in places])), kernels)
        start = time.process_time()
        correct_in_blocks(task)
        seconds.append(time.process_time() - start)
    return Row("correct a 20 by 20 array", seconds[0], "a 4 by 4 array", seconds[1], at_most=3)


def rows() -> Iterator[Row]:
    kernels, clips = compute_kernels(), [lay_out(generate_clip(number)) for number in range(10)]
    yield simulation(clips[0], kernels)
    task = MaskTask(clips[0], kernels)
    theirs, ours = (best_seconds(partial(f, task), 1) for f in (multilevel_ilt, edge_ilt))
    yield Row("correct a clip", ours, "multi-level pixel ILT, same simulator", theirs, budget=5)
    yield from scaling(kernels)
    yield arrays(kernels)
    if torch.cuda.is_available():
        ours = best_seconds(partial(correct_clips, clips, kernels, device="cuda"), 2) / len(clips)
        theirs = best_seconds(partial(simple_ilt, MaskTask(clips[0], kernels, device="cuda")), 2)
        yield Row(
            "correct a clip in a batch, on CUDA", ours, "simple pixel ILT", theirs, budget=0.1
        )
