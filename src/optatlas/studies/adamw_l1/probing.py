"""Recording a torch model's probed run."""

import numpy as np
from torch import nn

from optatlas.pipeline.step import Step
from optatlas.studies.adamw_l1.recording import record, thinned
from optatlas.training.l1.probe import GradientProbe


def gradients_of(model: nn.Module) -> list[np.ndarray]:
    """An even sample of the last gradient's entries."""
    found = [p.grad for p in model.parameters() if p.grad is not None]
    count = sum(g.numel() for g in found)
    return [thinned((g.float().cpu().numpy() for g in found), count)] if found else []


def record_run(step: Step, model: nn.Module, probe: GradientProbe, problem: str) -> None:
    record(step, probe.rows(), gradients_of(model), problem)
