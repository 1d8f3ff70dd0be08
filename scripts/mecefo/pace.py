"""The throughput that one dead rank costs real ranks, against the number of micro-batches."""

import statistics

from optatlas.pipeline.step import Step
from optatlas.studies.mecefo.supervising import supervisor_of
from optatlas.studies.mecefo.throughput import DEAD, MODELLED, REAL
from optatlas.training.mecefo.costs import block_costs
from optatlas.training.mecefo.plans import Policy, checked_plan, throughput
from optatlas.training.mecefo.settings import Job
from optatlas.training.mecefo.traces import Event

TURNS = 20


def main(step: Step) -> None:
    policy, jobs = step.method(Policy), step.setting("jobs", list[Job])
    costs = block_costs(jobs[0].model.figures[0], (jobs[0].batch, jobs[0].context), TURNS)
    cost = costs["degraded"].seconds.mean() / costs["exact"].seconds.mean()
    for job in jobs:
        run = supervisor_of(step, job, policy, [Event(half := job.steps // 2, DEAD)], None)
        run.run(progress=False)
        rates = [commit.micro_batches / (commit.unshared or 0) for commit in run.ledger.kept()]
        real = statistics.median(rates[half:]) / statistics.median(rates[:half])
        whole, short = (
            throughput(checked_plan(policy, job.layout, frozenset(down)), cost)
            for down in ((), (DEAD,))
        )
        for problem, share in ((REAL, real), (MODELLED, short / whole)):
            lost, x = [100 * (1 - share)], [job.accumulation]
            step.trace("drop", lost, "%", x_name="micro-batches", x=x, timed=True, problem=problem)
