"""Refusing a supervisor's wrong arguments, before any rank starts."""

import os
from collections.abc import Sequence

import numpy as np

from optatlas.core.errors import InputError
from optatlas.training.mecefo.settings import Job, Parts, Supervision
from optatlas.training.mecefo.traces import Event


def check_arguments(
    job: object,
    folder: object,
    policy: object,
    supervision: object,
    parts: object,
    seed: object,
    device: object,
) -> None:
    """Raise one line on the first that is not of its kind."""
    for value, kind in ((job, Job), (supervision, Supervision), (parts, Parts)):
        if not isinstance(value, kind):
            name = kind.__name__
            raise InputError(f"{name.lower()} must be a {name}, not a {type(value).__name__}")
    if not isinstance(folder, str | os.PathLike) or not callable(policy):
        raise InputError("folder must be a path, and policy a function such as policies.mecefo")
    if os.path.isfile(folder):
        raise InputError(f"{folder}: is a file; name a folder for the checkpoints")
    if str(device).partition(":")[0] not in ("cpu", "cuda", "auto"):
        raise InputError(f"device must be cpu, cuda or auto, not {device!r}")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed must be a whole number from 0, not {seed!r}")


def checked_trace(trace: Sequence[Event], job: Job, supervision: Supervision) -> Sequence[Event]:
    """The events in order, if the job can cause them."""
    if not isinstance(trace, Sequence) or not all(isinstance(e, Event) for e in trace):
        raise InputError("trace must be a list of Event; read_trace makes one from a file")
    ranks = job.layout.ranks
    for event in trace:
        if not isinstance(event.at, int | float | np.number) or event.rank not in ranks:
            raise InputError(f"trace: {event} needs a number, and a rank from 0 to {ranks[-1]}")
    if trace and supervision.listen is not None:
        raise InputError("a trace can kill only ranks that the job starts; drop it, or listen")
    alike = len({event.timed for event in trace}) < 2  # steps and seconds have no common order
    return sorted(trace, key=lambda event: event.at) if alike else trace
