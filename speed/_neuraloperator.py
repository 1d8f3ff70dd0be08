"""Our FNO beside neuraloperator's on its Burgers data, with the same training and CPU time."""

import itertools
import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from torch import nn

from optatlas.core.errors import InputError, require
from optatlas.emulators.metrics import errors
from optatlas.emulators.networks.fno import fno
from optatlas.emulators.networks.layers import NetworkBuilder, Shape
from optatlas.emulators.settings import Size
from optatlas.emulators.training import train_emulator
from optatlas.report.speed import Row
from optatlas.studies.emulators.keys import CASE_TRAINING

FILE = "emulators/neuraloperator_burgers16.npz"
SECONDS, SEEDS = 15, (0, 1)
# Width, layers and peak rate. The first is what a case uses.
SETTINGS = ((24, 3, 5e-3), (32, 2, 1e-2))


def theirs(shape: Shape, size: Size, *, mlp: bool) -> nn.Module:
    return require("neuralop.models", "speed").FNO(
        shape.grid,
        shape.inputs,
        shape.outputs,
        size.width,
        size.depth,
        use_channel_mlp=mlp,
        positional_embedding=None,
    )


def fno_rows() -> Iterator[Row]:
    if not (path := Path(os.environ.get("OPTATLAS_TEST_DATA", ""), FILE)).is_file():
        raise InputError(f"set OPTATLAS_TEST_DATA to the folder that holds {FILE}")
    train, validation, test = np.split(np.load(path)["u"][:, :, None], [280, 340])

    def run(build: NetworkBuilder, size: Size, rate: float, updates: int, seed: int) -> list[float]:
        """CPU seconds, and the last step's error in percent on validation and on test data."""
        training = CASE_TRAINING.replace(updates=updates, rate=rate, checks=0)
        start = time.process_time()
        model = train_emulator(build, train, training, size=size, seed=seed)
        spent = time.process_time() - start
        found = (errors(model.rollout(u[:, 0], u.shape[1] - 1), u) for u in (validation, test))
        return [spent, *(100 * float(error[:, -1].mean()) for error in found)]

    def best(builders: list[NetworkBuilder]) -> np.ndarray:
        """The mean over seeds of ``run``, at the setting with the least validation error."""
        tried = []
        for build, (width, depth, rate) in zip(builders, itertools.cycle(SETTINGS[::-1])):
            fit = partial(run, build, Size(width=width, depth=depth), rate)
            _, short, long = (fit(updates, 0)[0] for updates in (4, 8, 108))
            updates = 8 + round(100 * (SECONDS - short) / (long - short))
            tried.append((fit(updates, SEEDS[0]), partial(fit, updates)))
        first, again = min(tried, key=lambda found: found[0][1])
        return np.mean([first, *map(again, SEEDS[1:])], axis=0)

    ours = best([fno, fno])
    other = best([partial(theirs, mlp=mlp) for mlp in (False, False, True)])
    name = "neuraloperator's FNO, with or without its channel MLPs"
    work = "FNO on Burgers, each at its best setting: error at step 16"
    yield Row(work, ours[2], name, other[2], "%", at_most=1)
    yield Row("train that FNO", ours[0], name, other[0])
