"""Draw the figures of a benchmark or a case."""

import numpy as np

from optatlas.pipeline.step import Step
from optatlas.report.theme import Gallery
from optatlas.studies.emulators import charts
from optatlas.studies.emulators.comparison import Results
from optatlas.studies.emulators.data import rollouts
from optatlas.studies.emulators.field_charts import fields, spectra
from optatlas.studies.emulators.theory_charts import closed_forms, scheme_errors


def main(step: Step) -> None:
    results, curves = Results(step), step.curves()
    gallery = Gallery(step.public, step.labels)
    best = {name: results.trained(name)[0] for name in results.main if results.trained(name)}
    predicted = {
        name: (method, typical(step, results, name, method)) for name, method in best.items()
    }
    if (curves["metric"] == "xi").any():
        caption = "ξ, the error over the coarse solver's: median and quartiles. Below 1 is better."
        charts.against_steps(gallery, results, curves, "xi", caption)
    charts.against_steps(
        gallery, results, curves, "error", "The error of held-out rollouts, step by step."
    )
    for name, (method, frames) in predicted.items():
        fields(gallery, results.data[name], method, frames)
    spectra(gallery, results, predicted)
    if step.inputs("generate"):
        charts.costs(gallery, results)
        charts.sweeps(gallery, results)
        closed_forms(gallery)
        scheme_errors(gallery)


def typical(step: Step, results: Results, problem: str, method: str) -> np.ndarray:
    """The test rollouts of the seed with the median validation error."""
    jobs = step.inputs("train", problem=problem, method=method)
    runs = [(job, seed) for job in jobs for seed in job.seeds]
    job, seed = runs[results.values(problem, method, "validation_error").argsort()[len(runs) // 2]]
    return rollouts(job, seed=seed)
