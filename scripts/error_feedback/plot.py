"""Draw the figures of a benchmark or a case."""

from typing import Any

import numpy as np

from optatlas.core.files import read_json
from optatlas.pipeline.step import Step
from optatlas.report.theme import Gallery
from optatlas.studies.error_feedback import charts
from optatlas.studies.error_feedback.timelines import hook_labels, target_loss, timelines


def main(step: Step) -> None:
    if step.inputs("ranks"):
        runs, speed = timelines(step), step.setting("link_mbps", float)
        charts.hooks(Gallery(step.public, hook_labels(step)), runs, target_loss(step, runs), speed)
        return
    gallery, curves = Gallery(step.public, step.labels), step.curves()
    if (curves["metric"] == "gap").any():
        charts.practice(gallery, curves[np.isfinite(curves["value"])])
    if theory := step.optional("theory", dict[str, Any]):
        charts.maps(gallery, theory["kappas"], theory["side"])
        charts.rates(gallery, curves, step.metrics(), theory["kappas"])
    else:
        advice = read_json(step.input("advise") / "advice.json")
        charts.maps(gallery, [advice["L"] / advice["mu"]], 40, advice["eps"])
