"""Our FNO beside neuraloperator's on its Burgers data, with the same training and CPU time."""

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
from optatlas.studies.emulators.spec import CASE_SIZES

FILE = "emulators/neuraloperator_burgers16.npz"
UPDATES, SEEDS = 1000, (0, 1)
# The peer's width, layers, whether it has its channel MLPs, and its peak rate.
PEERS = ((24, 3, False, 5e-3), (32, 2, True, 1e-2), (32, 2, False, 1e-2))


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

    own = partial(run, fno, CASE_SIZES["fno"], CASE_TRAINING.rate)
    own(20, 0)  # the first update sets libraries up
    ours = np.mean([own(UPDATES, seed) for seed in SEEDS], axis=0)
    tried = []
    for width, depth, mlp, rate in PEERS:
        peer = partial(run, partial(theirs, mlp=mlp), Size(width=width, depth=depth), rate)
        _, short, long = (peer(updates, 0)[0] for updates in (4, 8, 108))
        updates = 8 + round(100 * (ours[0] - short) / (long - short))
        tried.append((peer(updates, SEEDS[0]), partial(peer, updates)))
    first, best = min(tried, key=lambda found: found[0][1])
    other = np.mean([first, *map(best, SEEDS[1:])], axis=0)
    name = f"neuraloperator's FNO, the best of {len(PEERS)} settings"
    yield Row("FNO on Burgers: error at step 16", ours[2], name, other[2], "%", at_most=1)
    yield Row("train that FNO", ours[0], name, other[0])
