"""Run one method from each start, and certify where it ends. The certificate is off the clock."""

import time
from pathlib import Path

import torch

from optatlas.numerics.certificate import STATIONARY
from optatlas.numerics.hessian import ScalarFunction
from optatlas.pipeline.step import Step
from optatlas.studies.pwgf.traces import record
from optatlas.transport.flows.curvature import certify_particles
from optatlas.transport.flows.functionals import generate
from optatlas.transport.flows.inputs import from_points, make_start
from optatlas.transport.flows.settings import FlowSettings, Instance
from optatlas.transport.flows.solve import measured
from optatlas.transport.flows.walk import FlowMethod, Walk

FILE_PARTICLES = 50


def begin(step: Step, start: str, seed: int) -> Walk:
    settings = step.setting("flow", FlowSettings)
    if instance := step.optional("instance", Instance):
        loss, x = generate(instance, start, seed, step.device)
        function = ScalarFunction(loss, instance.kind)
        if instance.kind != "mmd":
            settings = settings.replace(length=settings.length or 1, unit=settings.unit or 1)
    else:
        brought = from_points(step.setting("file", Path), device=step.device)
        law, function = "zeros" if start == "saddle" else "normal", brought.function
        x = torch.as_tensor(make_start(brought, law, FILE_PARTICLES, None, seed)).to(step.device)
    return Walk(function, x, measured(function, x, settings), seed)


def main(step: Step) -> None:
    method = step.method(FlowMethod)
    for seed in step.seeds():
        for start in step.setting("starts", tuple[str, ...]):
            walk, problem = begin(step, start, seed), f"{step.problem}, {start} start"
            clock = time.process_time()
            method(walk)
            step.measure("time", time.process_time() - clock, "s", timed=True, problem=problem)
            found = certify_particles(walk.function, walk.at.x, walk.eps, walk.delta, parts=False)
            record(step, walk, found.full, problem)
            stuck = walk.at.norm <= walk.eps and found.full.least_eigenvalue < -walk.delta
            step.measure("certified", found.full.verdict == STATIONARY, problem=problem)
            step.measure("on_saddle", stuck, problem=problem)
            step.measure("loss_over_start", walk.at.loss / walk.trace[0].loss, problem=problem)
