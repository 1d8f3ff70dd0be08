"""Draw the figures of a benchmark or a case."""

import pandas as pd

from optatlas.pipeline.step import Step
from optatlas.report.theme import Gallery
from optatlas.studies.adamw_l1 import charts
from optatlas.studies.adamw_l1.comparison import ranked_runs


def main(step: Step) -> None:
    gallery, job = Gallery(step.public, step.labels), ranked_runs(step)[0][0]
    if step.inputs("rates"):
        charts.rates(gallery, step.curves(), step.metrics())
    table = pd.read_csv(job / "recording/probe.csv", dtype={"group": str})
    charts.training(gallery, table, job)
    charts.layers(gallery, table)
