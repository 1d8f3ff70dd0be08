"""The loss that one policy ends with under failure schedules, in a one-process emulation."""

from optatlas.pipeline.step import Step
from optatlas.studies.shared.corpora.runs import corpus_of
from optatlas.training.mecefo.emulation import emulate
from optatlas.training.mecefo.plans import Policy
from optatlas.training.mecefo.settings import Job
from optatlas.training.mecefo.traces import draw_trace
from optatlas.training.trainer import fixed_windows, window_losses

CHECKS = 16


def main(step: Step) -> None:
    corpus, job = corpus_of(step), step.setting("job", Job)
    calm, every = step.method_name == "no_failure", max(1, job.steps // CHECKS)
    for seed in step.seeds():
        for schedule in step.setting("schedules", list[str]):
            trace = [] if calm else draw_trace(schedule, job.layout, job.steps, seed)
            policy, problem = (
                step.method(Policy),
                f"emulated, {'no' if calm else schedule} failures",
            )
            run = emulate(
                job, corpus, policy, trace, seed=seed, device=step.device, check_every=every
            )
            loss = window_losses(run.model, fixed_windows(corpus.test, job)).mean()
            step.measure("test_loss", loss, "nats", problem=problem)
            errors = run.errors
            step.trace("gradient_error", errors.values(), x_name="step", x=errors, problem=problem)
