"""Export the best correction. A rate is reported only where labels give one."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from optatlas.core.files import read_json
from optatlas.core.intervals import exact, mean_interval
from optatlas.diffusion.labels import read_labels
from optatlas.diffusion.pictures import is_image
from optatlas.diffusion.samples import Samples
from optatlas.diffusion.scores import auc, recall_at, share
from optatlas.diffusion.thresholds import Thresholds
from optatlas.pipeline.step import Step
from optatlas.report.findings import Findings, Headline, Listing, Outcome, compare
from optatlas.report.wording import number
from optatlas.studies.rods import artefacts
from optatlas.studies.rods.measures import record
from optatlas.studies.rods.pooled import DETECTORS
from optatlas.studies.rods.screening import Screening
from optatlas.studies.rods.wording import in_percent, percent, spanned

FEW_SEEDS, FEW_BAD, MOST_NAMED = 100, 100, 10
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


def duel(view: Screening, rival: Screening, label: str) -> tuple[Outcome, str]:
    if "losses" not in view.run:
        why = "the seeds are too few" if view.repairs else "there is no labelling function"
        return "not compared", f"The baseline ({label}) is stored too, but {why} to choose by."
    own, other = view.run["losses"], rival.run["losses"]
    what = "hallucination rate" if view.repairs else "mean distance beyond the training vectors"
    spell: Callable[[float], str] = percent if view.repairs else number
    return compare(mean_interval(own - other), 0, higher_is_better=False), (
        f"It was chosen on {len(own):,} further seeds, where its {what} is {spell(own.mean())}, "
        f"against {spell(other.mean())} for {label}."
    )


def detection(step: Step, view: Screening) -> tuple[str, Listing]:
    """How the flags and each detector fare on the labelled samples."""
    known = ~np.isnan(view.labels)
    bad, flagged = view.labels[known] == 1, view.flagged[known]
    scores = {name: values[known] for name, values in view.scores.items()}
    recall, false = share(flagged[bad]).value, share(flagged[~bad]).value
    found = {name: auc(values, bad) for name, values in scores.items()}
    figures = {"labelled": len(bad), "labelled_hallucinated": bad.sum()}
    figures |= {"recall": recall, "false_positive_rate": false}
    for metric, value in (figures | {f"auc_{n}": e.value for n, e in found.items()}).items():
        step.measure(metric, value, problem="detection")
    sentence = f"Of {len(bad):,} labelled samples {bad.sum():,} are hallucinated"
    if bad.any() and not bad.all():
        best = max(found, key=lambda name: found[name].value)
        sentence += (
            f"; the flags catch {percent(recall)} of those, at {percent(false)} false positives. "
            f"The {DETECTORS[best].lower()} ranks them best (AUC {found[best].value:.2f})"
        )
    rows = [
        [DETECTORS[name], spanned(found[name]), *map(percent, recall_at(own, bad, np.r_[0.05]))]
        for name, own in scores.items()
    ]
    columns = ["detector", "AUC", "recall at 5% false positives"]
    return f"{sentence}.", Listing("Detectors on your labels", columns, rows)


def notes(view: Screening) -> Iterator[str]:
    steering, window = view.thresholds.steering, view.thresholds.sigmas
    sigmas = view.screened["sigmas"]
    yield (
        f"Euler took {len(sigmas)} steps from σ = {number(sigmas[0])} to {number(sigmas[-1])}. The "
        f"curvature index was taken at {len(window)} of them, from {number(window[0])} to "
        f"{number(window[-1])}, with radius {number(steering.radius)}."
    )
    risk, rate = "the greatest index, in medians of its step", steering.flag_rate
    if view.method == "two_pass":
        risk = f"the final residual at σ = {number(steering.residual_sigma)}"
        rate = steering.repair_rate
    aim = f"is set to flag {percent(rate)} of samples, good or bad"
    if view.method == "rods_constant":
        risk, aim = "the greatest index", aim if steering.epsilon is None else "is your epsilon"
    yield f"The risk is {risk}. Its threshold, {number(view.threshold)}, {aim}."
    if np.isnan(view.labels).all():
        alike = pd.DataFrame(view.scores).rank().corr()["curvature"].round(2).map(number)
        yield (
            f"The index's rank correlation is {alike['residual']} with the final residual, and "
            f"{alike['trajectory_variance']} with the trajectory's variance. These simpler "
            "detectors are in risk.csv too, and can be the better ones."
        )
        return
    if np.nansum(view.labels) < FEW_BAD:
        yield f"With under {FEW_BAD} hallucinated samples, the rates are rough."
    if not view.repairs:
        yield "Your labels are of the plain samples, so they give no correction rate."


def cautions(view: Screening) -> Iterator[str]:
    if view.method == "heun_reject":
        yield (
            "The delivered samples are Heun's, and those of highest residual were drawn again from "
            "other noise. To keep unflagged samples as they are, set method to rods or two_pass."
        )
    if view.thresholds.seeds < FEW_SEEDS:
        yield (
            f"The thresholds rest on {view.thresholds.seeds} seeds, where 500 are advised, so the "
            "flags are rough. Raise calibration once, and reuse the result with thresholds."
        )


def conclude(step: Step, view: Screening, rival: Screening | None, about: list[str]) -> Findings:
    seeds, flagged = view.screened["seeds"], int(view.flagged.sum())
    headline = Headline(f"Samples flagged, of {len(seeds):,}", exact(flagged))
    sentences = [
        f"{flagged:,} of {len(seeds):,} samples are flagged, and {step.labels[view.method]} "
        f"changes {(view.changes > 0).sum():,}."
    ]
    outcome: Outcome = "not compared"
    if rival:
        outcome, reason = duel(view, rival, step.labels[rival.method])
        sentences.append(reason)
    rows = [
        [seeds[i], number(view.risk[i]), "yes" if view.flagged[i] else "no"]
        for i in view.order[:MOST_NAMED]
    ]
    tables = [Listing("The riskiest samples", ["seed", "risk", "flagged"], rows)]
    if np.isnan(view.labels).all():
        sentences.append("A flag is no verdict: without labels, no rate can be given.")
    else:
        sentence, table = detection(step, view)
        sentences.append(sentence)
        tables.insert(0, table)
    if repairs := view.repairs:
        headline = Headline("Hallucinated after correction", in_percent(share(repairs.after)), "%")
        sentences.append(
            f"The correction leaves {repairs.after.sum():,} hallucinated, of which "
            f"{(repairs.after & ~repairs.before).sum():,} were clean before."
        )
    return Findings(
        headline,
        view.method,
        rival.method if rival else None,
        outcome,
        " ".join(sentences),
        notes=[*about, *notes(view)],
        warnings=list(cautions(view)),
        tables=tables,
    )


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
        record(step, own.method, own.drawn, own.repairs)
    findings = conclude(step, view, next(iter(others), None), about["notes"])
    for warning in findings.warnings:
        log.warning("%s", warning)
    findings.save(step.public)
