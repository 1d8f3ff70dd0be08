"""Time the tuned optimisers side by side, then give each the time that the fastest needs."""

import math

import numpy as np
import torch

from optatlas.core.files import read_json
from optatlas.formats.functions import load_function
from optatlas.pipeline.step import Finished, Step
from optatlas.report import metrics as measured
from optatlas.studies.shared.corpora.workloads import Workloads
from optatlas.training.costs import StepCost, workload_costs
from optatlas.training.model import LanguageModel
from optatlas.training.optim import roots
from optatlas.training.workload import Workload


def main(step: Step) -> None:
    jobs = [
        j for j in step.inputs("train") if math.isfinite(float(read_json(j / "best.json")["loss"]))
    ]
    if jobs:
        with (source := Workloads(step)).running():
            race(step, source, jobs)


def build(source: Workloads, job: Finished, seed: int) -> tuple[Workload, torch.optim.Optimizer]:
    best, workload = read_json(job / "best.json"), source.build(seed)
    return workload, load_function(job.spec.target)(workload.model, best["lr"], **best["options"])


def timed(source: Workloads, jobs: list[Finished]) -> dict[str, StepCost]:
    runs = {job.method: build(source, job, 0) for job in jobs}
    costs = workload_costs(runs, source.training, source.step.setting("turns", int))
    if isinstance(model := next(iter(runs.values()))[0].model, LanguageModel):
        spectra(source.step, model)
        root_errors(source.step)
    return costs


def retrained(source: Workloads, job: Finished, seed: int, steps: int) -> float:
    workload, optimizer = build(source, job, seed)
    history = source.fit(workload, optimizer, seed, steps=steps, points=1, label=job.method)
    return history.validation if (test := source.test_loss(workload)) is None else test


def race(step: Step, source: Workloads, jobs: list[Finished]) -> None:
    each, costs = list({job.method: job for job in jobs}.values()), dict[str, StepCost]()
    # A user's model may fill the memory, so its optimisers are timed one after another.
    for together in [each] if source.built_in else [[job] for job in each]:
        costs |= timed(source, together)
    least, steps = min(cost.whole.mean() for cost in costs.values()), {}
    for method, cost in costs.items():
        steps[method] = max(1, round(source.training.steps * least / cost.whole.mean()))
        np.save(step / f"times/{method}.npy", cost.whole)
        step.measure("step_time", 1e3 * cost.whole.mean(), "ms", timed=True, method=method)
        step.measure("optimizer_time", 1e3 * cost.optimizer.mean(), "ms", timed=True, method=method)
        step.measure("state_size", cost.state_bytes / 1e6, "MB", method=method)
        if cost.peak_bytes is not None:
            step.measure("working_memory", cost.peak_bytes / 1e6, "MB", method=method)
    again, metrics = step.setting("equal_time", list[str]), step.metrics()
    reported = "test_loss" if (metrics["metric"] == "test_loss").any() else "validation_loss"
    for job, seed in [(j, seed) for j in jobs if j.method in again for seed in j.seeds]:
        if (count := steps[job.method]) == source.training.steps:
            (loss,) = measured.values(metrics[metrics["seed"] == seed], reported, job.method)
        else:
            loss = retrained(source, job, seed, count)
        step.measure("equal_time_steps", count, timed=True, method=job.method, seed=seed)
        step.measure("equal_time_loss", loss, source.unit, timed=True, method=job.method, seed=seed)


def spectra(step: Step, model: LanguageModel) -> None:
    """The last gradient of the first block's matrices."""
    for name, weight in model.blocks["0"].named_parameters():
        if weight.ndim == 2 and weight.grad is not None and 0 < weight.grad.norm() < math.inf:
            values, layer = torch.linalg.svdvals(weight.grad).cpu().numpy(), name.split(".")[0]
            values, at = values / values[0], range(1, len(values) + 1)
            step.measure("stable_rank", (values**2).sum(), problem="gradients", method=layer)
            step.trace(
                "singular_value", values, x_name="index", x=at, problem="gradients", method=layer
            )


def root_errors(step: Step) -> None:
    basis = torch.linalg.qr(torch.randn(64, 64, dtype=torch.float64)).Q
    for condition in (1e2, 1e4, 1e6):
        values = torch.logspace(0, -math.log10(condition), 64, dtype=torch.float64)
        v, root = basis * values @ basis.T, basis * values.rsqrt() @ basis.T
        for name, steps in (("Polar Express", roots.POLAR_EXPRESS), ("plain", roots.PLAIN)):
            found = [roots.newton_schulz(v.float(), 0, count, steps) for count in range(1, 13)]
            errors = [float((z - root).norm() / root.norm()) for z in found]
            problem = f"condition {condition:,.0f}"
            step.trace(
                "root_error",
                errors,
                x_name="iterations",
                x=range(1, 13),
                problem=problem,
                method=name,
            )
