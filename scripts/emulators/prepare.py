"""Check and split the user's trajectories, and pair the test ones with the reference."""

import logging
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError
from optatlas.core.files import write_json
from optatlas.emulators.holdout import Pairing, pair_reference, rollout_steps, split
from optatlas.emulators.settings import Reading
from optatlas.emulators.trajectories import Trajectories, open_trajectories
from optatlas.pipeline.step import Step
from optatlas.studies.emulators.data import ABOUT

log = logging.getLogger("optatlas.emulators")


def main(step: Step) -> None:
    reading = step.setting("reading", Reading)
    with open_trajectories(step.setting("file", Path), reading) as data:
        samples = usable(data, set(step.setting("skip", list[int])))
        steps, notes = rollout_steps(data, step.optional("steps", int)), list(data.notes)
        if pairing := paired(step, data, samples, steps, reading.time_stride):
            np.save(step / "sets/test-reference.npy", pairing.frames)
            notes += [f"The reference was restricted by {pairing.rule}."] if pairing.rule else []
        tested = pairing.samples if pairing else []
        parts = split(data, samples, steps, step.setting("seed", int), tested)
        test = replace(parts.test, stop=pairing.frames.shape[1]) if pairing else parts.test
        horizon = step.optional("horizon", int) or parts.train.stop
        train = replace(parts.train, stop=min(parts.train.stop, horizon + 1))
        np.save(step / "sets/validation-coarse.npy", parts.validation.of(data).load())
        np.save(step / "sets/test-coarse.npy", test.of(data).load())
        if parts.warning:
            log.warning(parts.warning)
        state = data.source.blocks[0].states[0]
        about = {
            "domain": data.domain.model_dump(),
            "metric": "nrmse",
            "layout": data.source.layout,
            "axes": state.axes if data.source.layout == "array" else None,
            "complex": all(part.is_complex for part in data.source.blocks[0].states),
            "train": asdict(train),
            "validation": asdict(parts.validation),
            "test": asdict(test),
            "notes": notes,
            "warnings": [parts.warning] if parts.warning else [],
        }
    write_json(step / ABOUT, about)


def usable(data: Trajectories, skip: set[int]) -> list[int]:
    count, frames = data.shape[:2]
    if frames < 2:
        raise InputError(
            f"{data.path}: has one frame, so no time to step in; check axes and time_stride"
        )
    if skip and max(skip) >= count:
        raise InputError(
            f"skip: {data.path} has the trajectories 0 to {count - 1}, not {max(skip)}"
        )
    samples = [sample for sample in range(count) if sample not in skip]
    data.check_finite(samples, "repair them, or list them under the key skip")
    return samples


def paired(
    step: Step, data: Trajectories, samples: list[int], steps: int, time_stride: int
) -> Pairing | None:
    if (file := step.optional("reference", Path)) is None:
        return None
    reading = step.setting("reference_reading", Reading).replace(boundary=data.domain.boundary)
    with open_trajectories(file, reading) as reference:
        return pair_reference(data, reference, samples, steps, time_stride)
