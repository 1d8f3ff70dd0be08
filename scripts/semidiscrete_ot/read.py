"""Check the user's sites and source, and warn of what was merged or may not be meant."""

from optatlas.core.files import write_json
from optatlas.pipeline.step import Step
from optatlas.studies.semidiscrete_ot.problems import read_problem
from optatlas.transport.site_labels import label_columns
from optatlas.transport.sites import describe, merge


def main(step: Step) -> None:
    points, _ = read_problem(step)
    label_columns(points, step.optional("id", str))
    reading, _ = describe(points, merge(points.coordinates, points.weights))
    write_json(step / "reading.json", {"reading": reading})
