"""Draw the figures of a benchmark or a case."""

import numpy as np

from optatlas.pipeline.step import Step
from optatlas.report.theme import Gallery
from optatlas.studies.pwgf import charts


def main(step: Step) -> None:
    gallery, curves = Gallery(step.public, step.labels), step.curves()
    for job in step.inputs("deliver"):
        charts.particles(gallery, np.load(job / "paths.npz"))
    charts.descent(gallery, curves[curves["x_name"] == "evaluations"])
    for job in step.inputs("probe"):
        saved = np.load(job / "probes.npz")
        charts.saddle(gallery, curves[curves["metric"] == "escape"], saved)
        charts.noise(gallery, saved)
