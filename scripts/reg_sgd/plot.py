"""Draw the benchmark's figures."""

import numpy as np

from optatlas.pipeline.layout import slug
from optatlas.pipeline.step import Step
from optatlas.report.theme import Gallery
from optatlas.studies.reg_sgd import charts
from optatlas.studies.reg_sgd.verdicts import first
from optatlas.studies.shared.firstorder.results import Results


def main(step: Step) -> None:
    results, gallery = Results(step), Gallery(step.public, step.labels)
    for name in first(results, kind="ct", start="random"):
        charts.images(gallery, solutions(step, name, ("sgd", "reg_sgd", "back_projection")))
    charts.errors(gallery, results)
    charts.rates(gallery, results, np.load(step.input("probe") / "probe.npz"))
    for name in first(results, kind="ode", start="random"):
        charts.source(gallery, solutions(step, name, ("reg_sgd", "sgd")))


def solutions(step: Step, name: str, methods: tuple[str, ...]) -> dict[str, np.ndarray]:
    file = f"solutions/{slug(name)}.npy"
    found = dict(
        zip(("Truth", "Least norm"), np.load(step.inputs("generate")[0] / file)[0], strict=True)
    )
    for method in methods:
        for job in step.inputs("solve", method=method)[:1]:
            if (job / file).exists():
                found[method] = np.load(job / file)
    return found
