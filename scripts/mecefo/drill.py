"""Kill and freeze the ranks of a running job at random moments."""

from dataclasses import asdict

from optatlas.core.files import write_json
from optatlas.pipeline.step import Step
from optatlas.training.mecefo import policies
from optatlas.training.mecefo.drills import drill
from optatlas.training.mecefo.settings import Job, Supervision
from scripts.mecefo.train import supervisor_of

LONGER_THAN_THE_DRILL = 1_000_000


def main(step: Step) -> None:
    job = step.setting("job", Job).replace(steps=LONGER_THAN_THE_DRILL)
    kinds = [*["kill"] * step.setting("kills", int), "double", "double", "freeze"]
    supervision = Supervision(rejoin_after=0, frozen_after=3)
    _, blows = drill(
        supervisor_of(step, job, policies.mecefo, [], supervision), kinds, step.ticket.seeds[0]
    )
    write_json(step / "blows.json", {"planned": kinds, "blows": [asdict(blow) for blow in blows]})
