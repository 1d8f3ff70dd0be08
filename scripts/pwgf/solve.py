"""Run one method on the user's functional, and certify where it ends."""

from pathlib import Path

import numpy as np
import torch

from optatlas.core.files import write_json
from optatlas.formats.account import unless_told
from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Step
from optatlas.studies.pwgf.traces import record
from optatlas.transport.flows import inputs
from optatlas.transport.flows.settings import FlowSettings
from optatlas.transport.flows.solve import minimise
from optatlas.transport.flows.walk import FlowMethod, Row


def read(step: Step) -> inputs.Brought:
    if function := step.optional("function", str):
        return inputs.from_function(function, step.setting("data", tuple[Path, ...]), step.device)
    file, columns = step.setting("file", Path), step.optional("columns", tuple[str, ...])
    if target := step.optional("target", str):
        return inputs.from_table(file, target, columns, step.device)
    weight, bandwidth = step.optional("weight", str), step.optional("bandwidth", float)
    return inputs.from_points(
        file, columns, weight, bandwidth, step.device, step.optional("key", str)
    )


def main(step: Step) -> None:
    settings = step.setting("flow", FlowSettings)
    start = step.optional("start", Path) or step.setting("law", str)
    shape = step.setting("particles", int), step.optional("dimension", int)
    columns = step.optional("start_columns", tuple[str, ...])
    for seed in step.seeds():
        with unless_told(bool(step.optional("quiet", bool))):
            brought = read(step)
            first = inputs.make_start(brought, start, *shape, seed, columns)
        x = torch.as_tensor(first, device=step.device)
        result = minimise(brought.function, x, step.method(FlowMethod), seed=seed, **dict(settings))
        walk, folder = result.walk, step / "artefacts"
        record(step, walk, result.certificate.full, step.problem)
        write_table(folder / "trace.csv", Row._fields, walk.trace)
        np.save(folder / "particles.npy", result.particles)
        if brought.names:
            write_table(folder / "particles.csv", brought.names, result.particles.tolist())
        if brought.scaling:
            write_json(folder / "scaling.json", {"mean_and_deviation": brought.scaling})
        scales = {"length": walk.length, "unit": walk.unit}
        result.certificate.save(folder / "certificate.json", method=step.method_name, **scales)
        about = {"reading": brought.reading, "gain": walk.gain, "unbounded": walk.unbounded}
        write_json(step / "run.json", about | {"spent": walk.steps >= settings.steps > 0})
        np.savez(
            step / "paths.npz",
            path=[*walk.path, result.particles[: len(walk.path[0]), :2]],
            points=np.empty((0, 2)) if brought.points is None else brought.points[:, :2],
            names=(brought.names or ["coordinate 1", "coordinate 2"])[:2],
        )
