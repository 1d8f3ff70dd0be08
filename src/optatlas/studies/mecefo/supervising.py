"""Setting up a job's ranks."""

import torch

from optatlas.pipeline.step import Step
from optatlas.training.mecefo.plans import Policy
from optatlas.training.mecefo.settings import Job, Parts, Supervision
from optatlas.training.mecefo.supervisor import Supervisor
from optatlas.training.mecefo.traces import Event


def supervisor_of(
    step: Step, job: Job, policy: Policy, trace: list[Event], supervision: Supervision | None
) -> Supervisor:
    torch.set_num_threads(1)  # with no threads and no GPU, this process is safe to fork
    source = step.optional("function", str) or step.input("corpus") / "tokens"
    folder = step.checkpoints / f"{job.replicas}x{job.stages}x{job.accumulation}"
    device = step.optional("rank_device", str) or step.device
    return Supervisor(
        job,
        source,
        folder,
        policy,
        trace,
        supervision,
        seed=step.spec.seeds[0],
        device=device,
        fork=device == "cpu",
        pretrained=step.optional("pretrained", str),
        fresh=bool(step.optional("fresh", bool)),
        parts=step.optional("parts", Parts),
    )
