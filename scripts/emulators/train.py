"""Fit one method for each seed, and roll it out from the held-out states."""

import math
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from optatlas.core.files import write_json
from optatlas.emulators.holdout import Part
from optatlas.emulators.model_files import save_emulator
from optatlas.emulators.networks.layers import NetworkBuilder
from optatlas.emulators.settings import Reading, Size, Training
from optatlas.emulators.training import train_emulator
from optatlas.emulators.trajectories import open_trajectories
from optatlas.emulators.windows import Frames
from optatlas.pipeline.step import Step
from optatlas.studies.emulators.data import datasets, timed

# What a case spends unless told: points in a batch, passes over the data, and bounds on updates.
BATCH_POINTS, EPOCHS, FEWEST_UPDATES, MOST_UPDATES = 4096, 200, 600, 3000


def main(step: Step) -> None:
    data, training = datasets(step)[step.problem], step.setting("training", Training)
    reading, ends = step.optional("reading", Reading), None
    with ExitStack() as stack:
        frames: Frames
        if file := step.optional("file", Path):
            whole = stack.enter_context(open_trajectories(file, reading))
            frames, ends = Part(**data.about["train"]).of(whole), whole.repeated_ends
            training = with_effort(training, frames, **step.setting("effort", dict))
        else:
            frames = np.load(data.job / "sets/train.npy")
        for seed in step.seeds():
            start = time.process_time()
            model = train_emulator(
                step.method(NetworkBuilder),
                frames,
                training,
                size=step.setting("size", Size),
                domain=data.domain,
                validation=data.inputs("validation"),
                seed=seed,
                device=step.device,
            )
            step.measure("training_time", time.process_time() - start, "CPU s", timed=True)
            step.measure("parameters", sum(parameter.numel() for parameter in model.parameters()))
            save_emulator(step / f"models/{seed}", model, step.method_name, reading, ends)
            learnt = {
                "equation": model.equation and model.equation.lines(data.domain),
                "invariants": model.invariants.sentences(data.domain),
            }
            write_json(step / f"rollouts/learnt-{seed}.json", learnt)
            for name in data.sets:
                held = data.inputs(name)
                predicted, cost = timed(model.rollout, held[:, 0], held.shape[1] - 1)
                np.save(step / f"rollouts/{name}-{seed}.npy", predicted[:, :, : model.outputs])
                if name == "test":
                    step.measure("step_cost", cost, "CPU µs", timed=True)


def with_effort(
    training: Training, frames: Frames, updates: int | None, batch: int | None
) -> Training:
    samples, length, _, *grid = frames.shape
    batch = batch or min(training.batch, max(1, BATCH_POINTS // math.prod(grid)))
    enough = EPOCHS * samples * (length - 1) // batch
    updates = updates or min(MOST_UPDATES, max(FEWEST_UPDATES, enough))
    return training.replace(updates=updates, batch=batch)
