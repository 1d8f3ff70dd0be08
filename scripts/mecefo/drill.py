"""Kill and freeze the ranks of a running job at random moments."""

from dataclasses import asdict

from optatlas.core.files import write_json
from optatlas.pipeline.step import Step
from optatlas.studies.mecefo.supervising import supervisor_of
from optatlas.training.mecefo import policies
from optatlas.training.mecefo.faults import inject_faults
from optatlas.training.mecefo.settings import Job, Supervision

ENDLESS = 1_000_000


def main(step: Step) -> None:
    job = step.setting("job", Job).replace(steps=ENDLESS)
    kinds = [*["kill"] * step.setting("kills", int), "double", "double", "freeze"]
    supervision = Supervision(rejoin_after=0, frozen_after=3)
    _, faults = inject_faults(
        supervisor_of(step, job, policies.mecefo, [], supervision), kinds, step.spec.seeds[0]
    )
    write_json(
        step / "faults.json", {"planned": kinds, "faults": [asdict(fault) for fault in faults]}
    )
