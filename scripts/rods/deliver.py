"""Export the best correction. A rate is reported only where labels give one."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from optatlas.core.files import read_json
from optatlas.diffusion.labels import read_labels
from optatlas.diffusion.pictures import is_image
from optatlas.diffusion.samples import Samples
from optatlas.diffusion.thresholds import Thresholds
from optatlas.pipeline.step import Step
from optatlas.studies.rods import artefacts
from optatlas.studies.rods.findings import conclude
from optatlas.studies.rods.measures import record
from optatlas.studies.rods.screening import Screening

log = logging.getLogger("optatlas.diffusion")


def candidates(step: Step) -> list[Screening]:
    """Best first, where validation seeds were judged; a tie goes to the first in the plan."""
    job = step.input("screen")
    screened, inspected = dict(np.load(job / "screened.npz")), Samples.load(job / "plain.npz")
    thresholds, seeds = Thresholds.load(job.public / "thresholds.json"), screened["seeds"]
    labels = screened.get("bad", np.full(len(seeds), np.nan)).astype(float)
    if path := step.optional("table", Path):
        table = read_labels(path)
        labels[table.positions(int(seeds[0]), len(seeds))] = table.hallucinated
    views = []
    for own in step.inputs("correct"):
        drawn, run = Samples.load(own / "samples.npz"), dict(np.load(own / "corrected.npz"))
        views.append(Screening(own.method, thresholds, inspected, drawn, screened, run, labels))
    return sorted(views, key=lambda view: np.mean(view.run.get("losses", 0)))


def main(step: Step) -> None:
    view, *others = candidates(step)
    about = read_json(step.input("screen") / "about.json")
    artefacts.write_risk(step.public, view)
    artefacts.write_samples(step.public, view, others, about["names"])
    if is_image(view.thresholds.shape):
        artefacts.write_sheet(step / "pictures/sheet.png", view, artefacts.MOST_IN_FIGURE)
    scores: dict[str, Any] = view.scores
    np.savez(step / "pictures/scores.npz", labels=view.labels, threshold=view.threshold, **scores)
    for own in (view, *others):
        step.measure("changed_samples", (own.changes > 0).sum(), method=own.method)
        step.measure("largest_change", own.changes.max(), method=own.method)
        if "losses" in own.run:
            step.measure("validation_loss", own.run["losses"].mean(), method=own.method)
        record(step, own.method, own.drawn, own.repairs)
    findings = conclude(step, view, next(iter(others), None), about["notes"])
    for warning in findings.warnings:
        log.warning("%s", warning)
    findings.save(step.public)
