"""Draw the figures of a benchmark or a case."""

import numpy as np

from optatlas.core.files import read_json
from optatlas.lithography.mask_files import load_mask
from optatlas.lithography.shapes import Corners, Shapes
from optatlas.lithography.tokens import Tokens
from optatlas.pipeline.step import Finished, Step
from optatlas.report.theme import Gallery
from optatlas.studies.lithography import charts, comparison, pictures
from optatlas.studies.lithography.assessment import by_severity
from optatlas.studies.lithography.comparison import details, scores
from optatlas.studies.lithography.splitting import load_layers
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
        hotspots = details(step, data.problem, method)["hotspots"]
        shown[method] = mask_of(step, data.problem, method), hotspots
    layout, kernels = item.layout, kernels_of(step)
    spot = worst_spot(details(step, data.problem, methods[0]))
    if step.inputs("deliver") or layout.halo:
        pictures.masks_and_spot(gallery, shown, layout, spot, kernels, item.name)
    else:
        pictures.masks(gallery, shown, layout, layout.origins[0], kernels, item.name)


def mask_of(step: Step, problem: str, method: str) -> Corners:
    for job in step.inputs("merge", problem=problem, method=method):
        return Corners.total(load_layers(job))
    job = next(
        job
        for kind in ("solve", "adopt")
        for job in step.inputs(kind, problem=problem, method=method)
    )
    return load_mask(job / mask_name(job.seeds[0], 0)).shapes.corners


def worst_spot(found: dict) -> np.ndarray:
    """The gravest hotspot, or else the site whose edge prints furthest from its place."""
    if spots := by_severity(found["hotspots"]):
        return np.array([spots[0].x, spots[0].y], np.int64)
    return np.array(found["furthest"][1:], np.int64)
