"""Run one method on the case's seeds; and, where samples can be judged, on validation seeds."""

from typing import Any

import numpy as np

from optatlas.core.files import read_json
from optatlas.diffusion.samples import Samples
from optatlas.diffusion.settings import seed_range
from optatlas.diffusion.task import Method, Task, run_method
from optatlas.diffusion.thresholds import Thresholds
from optatlas.pipeline.step import Step
from optatlas.studies.rods.sources import open_source


def main(step: Step) -> None:
    source, screened, method = open_source(step), step.input("screen"), step.method(Method)
    task = Task(source.model, Thresholds.load(screened.public / "thresholds.json"))
    seeds = np.load(screened / "screened.npz")["seeds"]
    count = read_json(screened / "about.json")["validation"]
    task.remember(seeds, Samples.load(screened / "plain.npz"))
    for seed in step.seeds():
        found = run_method(method, task, seeds)
        found.save(step / "samples.npz")
        arrays: dict[str, Any] = {"corrected": source.model.restore(found.x)}
        if source.labeller:
            arrays["bad"] = source.labeller(found.x)
        loss = source.labeller or (source.outliers and source.outliers.excess)
        if loss and count:
            further = run_method(method, task, seed_range(count, seed, "tuning"))
            arrays["losses"] = loss(further.x).astype(float)
        np.savez(step / "corrected.npz", **arrays)
