"""Draw the figures of a benchmark or a case."""

from optatlas.core.files import read_json
from optatlas.pipeline.layout import slug
from optatlas.pipeline.step import Step
from optatlas.report.theme import Gallery
from optatlas.studies.cdro import charts
from optatlas.training.cdro.settings import Problem


def main(step: Step) -> None:
    gallery, metrics = Gallery(step.public, step.labels), step.metrics()
    problems = step.optional("problems", dict[str, Problem])
    if problems is None:
        sets = list(dict.fromkeys(metrics[metrics["metric"] == "accuracy"]["problem"]))
        caption = "Each method at its best rate, and the untouched model, on each test set."
        charts.shares(gallery, metrics, sets, caption)
        first = step.input("prepare").problem
    else:
        run = list(dict.fromkeys(metrics["problem"]))
        first = next(name for name in [*problems, *run] if name in run)
        charts.tradeoff(gallery, metrics, first)
        levels = charts.sweeps(gallery, metrics, problems, first) if first in problems else set()
        sets = [first, *(name for name in run if name not in {first, *levels})]
        if len(sets) > 1:
            caption = "The other problems: means over seeds, and their range."
            charts.shares(gallery, metrics[metrics["metric"] != "both_right"], sets[1:], caption)
    for job in step.inputs("train", method="cdro"):
        if (file := job / f"scores/{slug(first)}-{job.seeds[0]}.json").exists():
            charts.selector(gallery, read_json(file))
            break
    charts.reliability(gallery, step.curves(), sets)
