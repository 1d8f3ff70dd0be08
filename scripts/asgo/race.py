"""Time the tuned optimisers side by side, then give each the time that the fastest needs."""

import math

import numpy as np
import torch

from optatlas.core.files import read_json
from optatlas.formats.functions import load_function
from optatlas.pipeline.step import Finished, Step
from optatlas.studies.shared.corpora.runs import corpus_of
from optatlas.training.costs import step_costs
from optatlas.training.model import LanguageModel
from optatlas.training.optim import roots
from optatlas.training.settings import Training
from optatlas.training.trainer import fixed_windows, train, window_losses


def main(step: Step) -> None:
    corpus, training = corpus_of(step), step.setting("training", Training)
    jobs = [
        j for j in step.inputs("train") if math.isfinite(float(read_json(j / "best.json")["loss"]))
    ]
    if not jobs:
        return

    def build(job: Finished, seed: int) -> tuple[LanguageModel, torch.optim.Optimizer]:
        best = read_json(job / "best.json")
        model = LanguageModel(training.model, corpus.vocabulary, seed).to(step.device)
        return model, load_function(job.spec.target)(model, best["lr"], **best["options"])

    runs = {method: build(job, 0) for method, job in {job.method: job for job in jobs}.items()}
    costs = step_costs(runs, corpus, training, step.setting("turns", int))
    spectra(step, next(iter(runs.values()))[0])
    root_errors(step)
    runs.clear()
    least, steps = min(cost.whole.mean() for cost in costs.values()), {}
    for method, cost in costs.items():
        steps[method] = max(1, round(training.steps * least / cost.whole.mean()))
        np.save(step / f"times/{method}.npy", cost.whole)
        step.measure("step_time", 1e3 * cost.whole.mean(), "ms", timed=True, method=method)
        step.measure("optimizer_time", 1e3 * cost.optimizer.mean(), "ms", timed=True, method=method)
        step.measure("state_size", cost.state_bytes / 1e6, "MB", method=method)
        if cost.peak_bytes is not None:
            step.measure("working_memory", cost.peak_bytes / 1e6, "MB", method=method)
    again = step.setting("equal_time", list[str])
    for job, seed in [(j, seed) for j in jobs if j.method in again for seed in j.seeds]:
        if (count := steps[job.method]) == training.steps:
            loss = float(np.load(job / f"runs/test-{seed}.npy").mean())
        else:
            model, optimizer = build(job, seed)
            train(model, optimizer, corpus, training.replace(steps=count), seed, label=job.method)
            loss = float(window_losses(model, fixed_windows(corpus.test, training)).mean())
        loss = math.inf if math.isnan(loss) else loss
        step.measure("equal_time_steps", count, timed=True, method=job.method, seed=seed)
        step.measure("equal_time_loss", loss, "nats", timed=True, method=job.method, seed=seed)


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
