"""Setting up a job's ranks."""

import torch

from optatlas.pipeline.step import Step
from optatlas.training.mecefo.plans import Policy
from optatlas.training.mecefo.settings import Job, Supervision
from optatlas.training.mecefo.supervisor import Supervisor
from optatlas.training.mecefo.traces import Event


def supervisor_of(
    step: Step, job: Job, policy: Policy, trace: list[Event], supervision: Supervision | None
) -> Supervisor:
    torch.set_num_threads(1)  # with no threads and no GPU, this process is safe to fork
    tokens, seed = step.input("corpus") / "tokens", step.spec.seeds[0]
    folder, device = step.checkpoints / f"{job.replicas}x{job.stages}", step.device
    return Supervisor(
        job,
        tokens,
        folder,
        policy,
        trace,
        supervision,
        seed=seed,
        device=device,
        fork=device == "cpu",
    )
