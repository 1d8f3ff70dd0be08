"""Recording a torch model's probed run."""

from torch import nn

from optatlas.pipeline.step import Step
from optatlas.studies.adamw_l1.recording import record
from optatlas.training.l1.probe import GradientProbe


def record_run(step: Step, model: nn.Module, probe: GradientProbe, problem: str) -> None:
    gradients = (p.grad.float().cpu().numpy() for p in model.parameters() if p.grad is not None)
    record(step, probe.rows(), gradients, problem)
