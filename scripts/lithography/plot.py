"""Draw the figures of a benchmark or a case."""

import numpy as np

from optatlas.core.files import read_json
from optatlas.lithography.mask_files import load_mask
from optatlas.lithography.shapes import Shapes
from optatlas.lithography.tokens import Tokens
from optatlas.pipeline.step import Finished, Step
from optatlas.report.theme import Gallery
from optatlas.studies.lithography import charts, comparison, pictures
from optatlas.studies.lithography.comparison import details, scores
from optatlas.studies.lithography.stored import kernels_of, load_items, mask_name


def main(step: Step) -> None:
    gallery, problems = Gallery(step.public, comparison.labels(step)), step.inputs("generate")
    first = problems[0]
    methods = ranked(step, first.problem)
    masks(gallery, step, first, methods)
    tables = {job.problem: scores(step, job.problem) for job in problems if job.problem != "field"}
    if not step.inputs("deliver"):
        names = [
            item.name for job in problems if job.problem == "files" for item in load_items(job)
        ]
        charts.trade_offs(gallery, tables, charts.is_contest(names, kernels_of(step)))
    for job in problems:
        layout = load_items(job)[0].layout
        if layout.halo and (own := ranked(step, job.problem)):
            pictures.hotspot_map(gallery, layout, before_and_after(step, job.problem, own))
            break
    for job in step.inputs("ablate")[:1]:
        charts.convergence(gallery, comparison.attempts(step))
        with np.load(job / "passes.npz") as stored:
            tokens = Tokens(Shapes(stored["points"], stored["starts"]))
            pictures.passes(gallery, tokens, stored["offsets"])
    charts.process_windows(gallery, before_and_after(step, first.problem, methods))
    charts.optics(gallery, kernels_of(step), step.input("kernels") / "pictures/source.npz")


def ranked(step: Step, problem: str) -> list[str]:
    """The methods by L2, but with a case's choice first."""
    if (table := scores(step, problem)).empty:
        return []
    chosen = [read_json(job / "choice.json")["method"] for job in step.inputs("deliver")]
    return list(
        dict.fromkeys(
            [*chosen, *table.groupby("method")["l2"].mean().sort_values(kind="stable").index]
        )
    )


def before_and_after(step: Step, problem: str, methods: list[str]) -> dict[str, dict]:
    shown = [name for name in ("uncorrected", methods[0]) if name in methods]
    return {method: details(step, problem, method) for method in shown}


def masks(gallery: Gallery, step: Step, data: Finished, methods: list[str]) -> None:
    item, shown = load_items(data)[0], {}
    for method in methods:
        job = next(
            job
            for kind in ("solve", "adopt")
            for job in step.inputs(kind, problem=data.problem, method=method)
        )
        mask = load_mask(job / mask_name(job.seeds[0], 0)).shapes
        shown[method] = mask, details(step, data.problem, method)["hotspots"]
    worst = max(details(step, data.problem, methods[0])["tiles"], key=lambda tile: tile[2])
    origin, layout = np.array(worst[:2]) - item.layout.halo, item.layout
    where = f"the worst core of {item.name}" if layout.halo else item.name
    pictures.masks(gallery, shown, layout, origin, kernels_of(step), where)
