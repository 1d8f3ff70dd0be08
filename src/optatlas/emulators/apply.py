"""``optatlas apply``: roll a saved emulator out from the first frames of a file."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol, cast

import numpy as np

from optatlas.core.devices import resolve_device
from optatlas.core.errors import InputError
from optatlas.core.progress import track
from optatlas.emulators.layouts import open_source
from optatlas.emulators.model import Emulator
from optatlas.emulators.model_files import load_emulator, read_card
from optatlas.emulators.networks.layers import NetworkBuilder
from optatlas.emulators.rollout_files import write_rollouts
from optatlas.emulators.settings import Domain
from optatlas.emulators.trajectories import Trajectories
from optatlas.formats.functions import guarded

log = logging.getLogger(__name__)

BATCH_VALUES, MAX_ROLLOUT_VALUES = 1 << 24, 1 << 30


class Options(Protocol):
    """The keys of the command."""

    steps: int | None
    key: str | None
    axes: str | None
    network: str | None


def apply_emulator(case: Path, file: Path, out: Path, options: Options) -> str:
    """Write the rollouts of every trajectory in ``file`` to ``out``, and say what was done."""
    card = read_card(case)
    build = (
        cast("NetworkBuilder", guarded(options.network, NetworkBuilder))
        if options.network
        else None
    )
    model = load_emulator(case, build, resolve_device("auto"))
    reading = card.reading.replace(
        key=options.key or card.reading.key,
        axes=options.axes or card.reading.axes,
        boundary=card.domain.boundary,
    )
    with open_source(file, reading) as source:
        if len(source.blocks[0].grid) != len(card.domain.grid):
            raise InputError(
                f"{file}: has the grid {source.blocks[0].grid}, but the model's is "
                f"{card.domain.grid}; give a file like the case's, or set axes"
            )
        data = Trajectories(source, reading, card.repeated_ends)
        _check_alike(file, data.domain, model.domain, options.steps)
        count, steps = data.shape[0], options.steps or data.shape[1] - 1
        if not steps:
            raise InputError(f"{file}: has one frame; say how far to go with --set steps=N")
        if steps * math.prod(data.shape[2:]) > MAX_ROLLOUT_VALUES:
            raise InputError(f"one rollout of {steps:,} steps would take over 4 GB; lower steps")
        starts = data.part(range(count), slice(1))
        starts.check_finite(range(count), "repair or remove them")
        dt = model.domain.dt or data.domain.dt
        write_rollouts(out, data, _rollouts(model, starts, steps), steps + 1, dt)
    return f"Wrote {out}: {steps} steps from each of {count} initial states."


def _check_alike(file: Path, found: Domain, wanted: Domain, steps: int | None) -> None:
    def outline(domain: Domain) -> str:
        counts = f"{len(domain.channels)} channels and {len(domain.constants)} constants"
        return f"{counts} on the grid {domain.grid}"

    if outline(found) != outline(wanted):
        raise InputError(
            f"{file}: has {outline(found)}, but the model takes {outline(wanted)}; "
            "give a file like the case's, or set axes"
        )
    if not steps and found.dt and wanted.dt and not math.isclose(found.dt, wanted.dt, rel_tol=1e-3):
        raise InputError(
            f"{file}: its frames are {found.dt:g} apart, but the model steps by {wanted.dt:g}; "
            "say how many of those steps to take with --set steps=N"
        )


def _rollouts(model: Emulator, starts: Trajectories, steps: int) -> Iterator[np.ndarray]:
    count, diverged = starts.shape[0], 0
    batch = max(1, BATCH_VALUES // ((steps + 1) * math.prod(starts.shape[2:])))
    for first in track(range(0, count, batch), "rolling out"):
        states = starts.part(range(first, min(first + batch, count))).load()[:, 0]
        rollouts = model.rollout(states, steps)
        diverged += sum(not np.isfinite(rollout[-1]).all() for rollout in rollouts)
        if diverged and first + batch >= count:
            log.warning("%d of %d rollouts diverged, and hold NaN or infinity", diverged, count)
        yield from rollouts
