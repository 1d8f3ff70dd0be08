"""Which jobs share a submission on a cluster, where each one waits in a queue."""

from optatlas.pipeline.hashes import digest
from optatlas.pipeline.plan import Plan
from optatlas.pipeline.runs import Job


def submission_groups(plan: Plan) -> dict[str, str | None]:
    """Each job's group, by its path; None is a submission of its own."""
    groups: dict[str, str | None] = {}
    kinds: dict[str, str | None] = {}
    stages: dict[str, int] = {}
    for run in plan.runs:
        for job in run.jobs.values():
            kind = kinds.setdefault(job.path, _kind(job, run.folder, plan.config.device))
            # A chain that leaves a group must not come back to it, or the groups form a cycle.
            before = (stages[need.path] + (kinds[need.path] != kind) for need in job.needs)
            stages[job.path] = max(before, default=0)
            groups[job.path] = kind and f"{run.study.name}_{digest(kind)[:8]}_{stages[job.path]}"
    return groups


def _kind(job: Job, run: str, device: str) -> str | None:
    """At smoke and quick size a study goes as one. At standard size and in cases a method's
    training takes its evaluation along. At paper size nothing is grouped, since Snakemake
    discards a whole group when one of its jobs fails."""
    ticket = job.ticket
    if job.cost.local or job.tier == 2:
        return None
    if job.tier == 0 and device != "cuda":  # side by side, the jobs would each ask for a GPU
        return run
    return f"{run}/{ticket.problem}/{ticket.method}/{ticket.seeds}" if ticket.method else None
