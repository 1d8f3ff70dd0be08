"""Draw the figures of a benchmark or a case."""

import numpy as np

from optatlas.core.files import read_json
from optatlas.pipeline.step import Step
from optatlas.report.theme import Gallery
from optatlas.studies.semidiscrete_ot import charts


def main(step: Step) -> None:
    gallery, curves = Gallery(step.public, step.labels), step.curves()
    drawn = [j for j in step.finished if (j / "pictures/picture.npz").exists()]
    for i, job in enumerate(drawn[-2:][::-1]):
        picture, ending = np.load(job / "pictures/picture.npz"), f"-{i + 1}" if i else ""
        if len(picture["contours"]):
            charts.quantiles(gallery, f"quantiles{ending}", picture)
        charts.cells(gallery, f"cells{ending}", job.problem, picture)
    for job in step.inputs("deliver"):
        charts.masses(gallery, read_json(job / "masses.json"))
    if step.inputs("race"):
        charts.race(gallery, curves[curves["x_name"] == "budget"])
    if step.inputs("rates"):
        charts.rates(gallery, curves[curves["x_name"] == "samples"])
