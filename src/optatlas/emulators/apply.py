"""``optatlas apply``: roll a saved emulator out from the first frames of a file."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol, cast

import numpy as np

from optatlas.core.devices import resolve_device
from optatlas.core.errors import InputError, suggest
from optatlas.core.progress import track
from optatlas.emulators.fields import PARTS, Source
from optatlas.emulators.layouts import open_source
from optatlas.emulators.model import Emulator
from optatlas.emulators.model_files import load_emulator, read_card
from optatlas.emulators.networks.layers import NetworkBuilder
from optatlas.emulators.rollout_files import write_rollouts, written_axes
from optatlas.emulators.settings import Domain
from optatlas.emulators.trajectories import Trajectories
from optatlas.formats.functions import guarded

log = logging.getLogger(__name__)

BATCH_VALUES, MAX_ROLLOUT_VALUES = 1 << 24, 1 << 30


class Options(Protocol):
    """The keys of the command. It may also have ``parameters`` and ``space_stride``."""

    steps: int | None
    key: str | tuple[str, ...] | None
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
        space_stride=getattr(options, "space_stride", None) or card.reading.space_stride,
        time=None,
        dx=(),
    )
    given: Mapping[str, float | Sequence[float]] = getattr(options, "parameters", {})
    known = [name.rpartition("/")[2] for name in (*reading.parameters, *card.domain.constants)]
    for name in (name for name in given if name not in known):
        fix = suggest(name, dict.fromkeys(known)) if known else "run the case with parameters first"
        raise InputError(f"parameters: the model does not take '{name}'; {fix}")
    with open_source(file, reading, given) as source:
        if len(grid := source.blocks[0].grid) != len(card.domain.grid):
            raise InputError(
                f"{file}: has the grid {source.blocks[0].grid}, but the model's is "
                f"{card.domain.grid}; give a file like the case's, or set axes"
            )
        ends = card.repeated_ends
        if grid == card.domain.grid:  # states on the model's own grid need no thinning
            reading, ends = reading.replace(space_stride=1), (False,) * len(grid)
        elif ends and reading.space_stride == 1:  # a finer grid shows for itself how it ends
            same = zip(grid, card.domain.grid, ends, strict=True)
            ends = ends if all(n == m + end for n, m, end in same) else None
        data = Trajectories(_made_complex(source, card.domain), reading, ends)
        _check_alike(file, data.domain, model, options.steps, located=not card.reading.dx)
        count, steps = data.shape[0], options.steps or data.shape[1] - 1
        if not steps:
            raise InputError(f"{file}: has one frame; say how far to go with --set steps=N")
        if steps * math.prod(data.shape[2:]) > MAX_ROLLOUT_VALUES:
            raise InputError(f"one rollout of {steps:,} steps would take over 4 GB; lower steps")
        starts = data.part(range(count), slice(1))
        starts.check_finite(range(count), "repair or remove them")
        dt = model.domain.dt or data.domain.dt
        write_rollouts(out, data, _rollouts(model, starts, steps), steps + 1, dt)
    state = source.blocks[0].states[0]
    axes = "" if "T" in state.axes else f", with the axes {written_axes(state)}"
    return f"Wrote {out}: {steps} steps from each of {count} initial states{axes}."


def _made_complex(source: Source, domain: Domain) -> Source:
    """A real initial state of a complex field has no imaginary part."""
    block = source.blocks[0]
    if source.files or not all(name.partition(" ")[0] in PARTS for name in domain.channels):
        return source
    if sum(len(part.channels) for part in block.states) == len(domain.channels):
        return source
    states = [replace(part, data=np.asarray(part.data) + 0j) for part in block.states]
    return replace(source, blocks=[replace(block, states=states)])


def _check_alike(
    file: Path, found: Domain, model: Emulator, steps: int | None, *, located: bool
) -> None:
    """``located`` says that the case took its spacing from coordinates, and not from a key."""

    def counts(domain: Domain) -> str:
        return f"{len(domain.channels)} channels and {len(domain.constants)} constants"

    wanted = model.domain
    if counts(found) != counts(wanted) or not model.runs_on(found.grid):
        fix = "give a file like the case's, or set axes"
        if counts(found) == counts(wanted):
            fix = "only fno, multiplier and equation take another grid, and only a finer one"
        raise InputError(
            f"{file}: has {counts(found)} on the grid {found.grid}, but the model takes "
            f"{counts(wanted)} on the grid {wanted.grid}; {fix}"
        )
    pairs = zip(found.grid, found.spacing or (), wanted.grid, wanted.spacing or (), strict=False)
    if located and any(abs(n * dx - m * own) > 1.5 * own for n, dx, m, own in pairs):
        raise InputError(
            f"{file}: its coordinates span another region than the case's; the model holds only "
            "for a region of that size"
        )
    if found.grid != wanted.grid:
        log.warning(
            "%s: the grid %s is taken as a finer one over the region of the case's %s; the "
            "model's error was not measured on it",
            *(file.name, found.grid, wanted.grid),
        )
    if not steps and found.dt and wanted.dt and not math.isclose(found.dt, wanted.dt, rel_tol=1e-3):
        raise InputError(
            f"{file}: its frames are {found.dt:g} apart, but the model steps by {wanted.dt:g}; "
            "say how many of those steps to take with --set steps=N"
        )


def _rollouts(model: Emulator, starts: Trajectories, steps: int) -> Iterator[np.ndarray]:
    count, diverged = starts.shape[0], 0
    names, outside = [*model.domain.channels, *model.domain.constants], set[str]()
    ranges = {name: span for name, span in model.invariants.ranges.items() if name in names}
    batch = max(1, BATCH_VALUES // ((steps + 1) * math.prod(starts.shape[2:])))
    for first in track(range(0, count, batch), "rolling out"):
        states = starts.part(range(first, min(first + batch, count))).load()[:, 0]
        for name in set(ranges) - outside:
            (low, high), values = ranges[name], states[:, names.index(name)]
            if values.min() < low or values.max() > high:
                log.warning("%s is outside the %g to %g that the model learnt on", name, low, high)
                outside.add(name)
        rollouts = model.rollout(states, steps)
        diverged += sum(not np.isfinite(rollout[-1]).all() for rollout in rollouts)
        if diverged and first + batch >= count:
            log.warning("%d of %d rollouts diverged, and hold NaN or infinity", diverged, count)
        yield from rollouts
