"""Check the user's sites and source, and warn of what was merged."""

import logging

from optatlas.core.files import write_json
from optatlas.pipeline.step import Step
from optatlas.studies.semidiscrete_ot.problems import user_problem
from optatlas.transport.sites import describe, merge

log = logging.getLogger("optatlas.transport")


def main(step: Step) -> None:
    points, _ = user_problem(step)
    reading, warnings = describe(points, merge(points.coordinates, points.weights))
    for warning in warnings:
        log.warning("%s", warning)
    write_json(step / "reading.json", {"reading": reading, "warnings": warnings})
