"""Calibrate the user's model, and draw its plain samples with every detector's score."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from optatlas.core.errors import InputError
from optatlas.core.files import write_json
from optatlas.diffusion.budget import afford
from optatlas.diffusion.defaults import default_steering
from optatlas.diffusion.pipelines import Pipeline
from optatlas.diffusion.pretrained import Pretrained
from optatlas.diffusion.settings import Schedule, Steering, seed_range
from optatlas.diffusion.task import CALIBRATION_SEEDS, Task, fit, inspect
from optatlas.diffusion.thresholds import Thresholds
from optatlas.diffusion.tuning import FEWEST, tune
from optatlas.pipeline.step import Step
from optatlas.studies.rods.sources import Source, open_source

MOST_TUNING, MAX_VALUES, LONG_RUN = 1000, 2**27, 5e12
log = logging.getLogger("optatlas.diffusion")


def tuned(
    source: Source, schedule: Schedule, start: Steering, seeds: np.ndarray, given: dict[str, Any]
) -> tuple[Steering, str]:
    """The settings to use, and a sentence on where they came from."""
    judge, untuned = source.labeller or source.outliers, "Windows and radii were not tuned"
    if judge is None:
        return start, f"{untuned}: that takes a labelling function, or training vectors."
    if not len(seeds):
        return start, f"{untuned}: the model is too large, or the calibration seeds too few."
    if task := tune(source.model, schedule, start, seeds, judge, given):
        by = "your labelling function" if source.labeller else "distance from the training vectors"
        return task.steering, f"Windows and radii that you did not set were tuned by {by}."
    return (
        start,
        f"{untuned}: under {FEWEST} calibration samples were bad, or under {FEWEST} clean.",
    )


def main(step: Step) -> None:
    source, (seed,) = open_source(step), step.spec.seeds
    model, given = source.model, step.setting("steering", dict[str, Any])
    task = None
    if path := step.optional("thresholds", Path):
        task = Task(model, Thresholds.load(path))
    asked = step.setting("schedule", dict[str, Any])
    schedule = task.schedule if task else model.schedule.replace(**asked)
    steering = task.steering if task else default_steering(model, schedule, given)
    wanted = step.optional("samples", int), step.optional("calibration", int)
    budget = afford(model, schedule, steering, *wanted)
    count = max(budget.samples, step.optional("at_least", int) or 0)
    further = 0 if task else budget.calibration
    decoded = model.restore(np.zeros((1, *model.shape), np.float32)).size
    if (
        max(count * decoded, further * model.dimension) + max(count, further) * schedule.steps
        > MAX_VALUES
    ):
        raise InputError(
            f"{max(count, further):,} samples of this size are over the limit of {MAX_VALUES:,} "
            "values; lower samples or calibration, and run further cases with another seed"
        )
    if (work := (count + further) * budget.operations) > LONG_RUN:
        log.info("%d samples and %d further seeds take %.0f TFLOP", count, further, work / 1e12)
    seeds, calibration = seed_range(count, seed), seed_range(further, seed, "calibration")
    validation = min(budget.calibration, MOST_TUNING) * budget.tuning

    if task:
        plain = task.inspect(seeds)
        origin = (
            f"The thresholds come from {path and path.name}, of {task.thresholds.seeds:,} seeds."
        )
    else:
        steering, tuning = tuned(source, schedule, steering, calibration[:validation], given)
        plain = inspect(model, seeds, schedule, steering)
        parts = [inspect(model, calibration, schedule, steering)]
        # Calibration reads no labels, so where seeds are scarce the samples can serve too.
        pooled = further < CALIBRATION_SEEDS
        task = fit(model, schedule, steering, *parts, *[plain] * pooled)
        used = [f"the {count:,} samples themselves"] * pooled
        used += [f"{further:,} further seeds"] * bool(further)
        origin = f"The thresholds were calibrated on {' and '.join(used)}. {tuning}"
    task.thresholds.save(step.public / "thresholds.json")
    plain.save(step / "plain.npz")
    arrays: dict[str, Any] = {
        "seeds": seeds,
        "plain": model.restore(plain.x),
        "risk": task.risk(plain),
    }
    arrays |= {"sigmas": task.levels[:-1], "steps": np.array(task.steps)}
    if source.labeller:
        arrays["bad"] = source.labeller(plain.x)
    if isinstance(model, Pretrained) and (classes := model.classes(seeds)) is not None:
        arrays["classes"] = classes
    if isinstance(model, Pipeline) and model.prompts:
        arrays["prompts"] = np.array(model.prompts)[seeds % len(model.prompts)]
    np.savez(step / "screened.npz", **arrays)
    about = {"notes": [source.reading, origin], "names": source.names, "validation": validation}
    write_json(step / "about.json", about)
