"""Export the best correction. A rate is reported only where labels give one."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from optatlas.core.files import read_json
from optatlas.core.intervals import exact, mean_interval
from optatlas.diffusion.labels import read_labels
from optatlas.diffusion.pictures import is_image
from optatlas.diffusion.samples import Samples
from optatlas.diffusion.scores import Repairs, auc, recall_at, share
from optatlas.diffusion.thresholds import Thresholds
from optatlas.pipeline.step import Step
from optatlas.report.findings import Findings, Headline, Listing, Outcome, compare
from optatlas.report.wording import number
from scripts.rods import artefacts
from scripts.rods.artefacts import Screening
from scripts.rods.pooled import DETECTORS
from scripts.rods.wording import in_percent, percent, spanned

FEW_SEEDS, FEW_BAD, MOST_NAMED = 100, 100, 10
log = logging.getLogger("optatlas.diffusion")


def choose(step: Step, runs: dict[str, Any]) -> tuple[str, str | None, Outcome, str]:
    """The method, its strongest rival, the outcome and its reason. A tie goes to the first."""
    method, *others = runs
    if not others:
        return method, None, "not compared", ""
    if "losses" not in runs[method]:
        why = "too few seeds were affordable to compare them on" if "bad" in runs[method] else ""
        reason = f"{step.labels[others[0]]} is in samples.npz too, but "
        return (
            method,
            others[0],
            "not compared",
            f"{reason}{why or 'only labels of both can say which is better'}.",
        )
    method, rival, *_ = sorted(runs, key=lambda name: runs[name]["losses"].mean())
    own, other = runs[method]["losses"], runs[rival]["losses"]
    what, spell = "mean distance beyond the training vectors", number
    if "bad" in runs[method]:
        what, spell = "hallucination rate", percent  # type: ignore[assignment]
    reason = (
        f"It was chosen on {len(own):,} further seeds, where its {what} is {spell(own.mean())}, "
        f"against {spell(other.mean())} for {step.labels[rival]}."
    )
    return method, rival, compare(mean_interval(own - other), 0, higher_is_better=False), reason


def known_labels(step: Step, screened: Any) -> np.ndarray:
    """1 or 0 for each plain sample, or NaN."""
    seeds = screened["seeds"]
    labels = screened["bad"].astype(float) if "bad" in screened else np.full(len(seeds), np.nan)
    if path := step.optional("table", Path):
        table = read_labels(path)
        labels[table.positions(int(seeds[0]), len(seeds))] = table.hallucinated
    return labels


def detection(
    step: Step, scores: dict[str, np.ndarray], flagged: np.ndarray, bad: np.ndarray
) -> tuple[str, Listing]:
    """How the flags and each detector fare on the labelled samples."""
    recall, false = share(flagged[bad]), share(flagged[~bad])
    found = {name: auc(values, bad) for name, values in scores.items()}
    figures = {"labelled": len(bad), "labelled_hallucinated": bad.sum()}
    figures |= {"recall": recall.value, "false_positive_rate": false.value}
    for metric, value in (figures | {f"auc_{n}": e.value for n, e in found.items()}).items():
        step.measure(metric, value, problem="detection")
    sentence = f"Of {len(bad):,} labelled samples {bad.sum():,} are hallucinated"
    if bad.any() and not bad.all():
        best = max(found, key=lambda name: found[name].value)
        sentence += (
            f"; the flags catch {percent(recall.value)} of those, at {percent(false.value)} false "
            f"positives. The {DETECTORS[best].lower()} ranks them best (AUC "
            f"{number(found[best].value)})"
        )
    rows = [
        [
            DETECTORS[name],
            spanned(found[name]),
            percent(recall_at(values, bad, np.array([0.05]))[0]),
        ]
        for name, values in scores.items()
    ]
    columns = ["detector", "AUC", "recall at 5% false positives"]
    return f"{sentence}.", Listing("Detectors on your labels", columns, rows)


def settings_note(thresholds: Thresholds, sigmas: np.ndarray, method: str) -> str:
    steering, window = thresholds.steering, thresholds.sigmas
    note = (
        f"Euler took {len(sigmas)} steps from σ = {number(sigmas[0])} to {number(sigmas[-1])}. The "
        f"curvature index was taken at {len(window)} of them, from {number(window[0])} to "
        f"{number(window[-1])}, with radius {number(steering.radius)}. "
    )
    if method == "two_pass":
        note += f"The risk is the final residual at σ = {number(steering.residual_sigma)}"
    else:
        note += "The risk is its greatest value" + ", in medians" * (method != "rods_constant")
    rate = steering.repair_rate if method == "two_pass" else steering.flag_rate
    if method == "rods_constant" and steering.epsilon is not None:
        return f"{note}."
    return f"{note}; its threshold is set to flag {percent(rate)} of samples, good or bad."


def main(step: Step) -> None:
    job, jobs = step.input("screen"), {job.method: job for job in step.inputs("correct")}
    screened, about = dict(np.load(job / "screened.npz")), read_json(job / "about.json")
    plain = Samples.load(job / "plain.npz")
    thresholds = Thresholds.load(job.public / "thresholds.json")
    runs = {name: dict(np.load(own / "corrected.npz")) for name, own in jobs.items()}
    drawn = {name: Samples.load(own / "samples.npz") for name, own in jobs.items()}
    method, baseline, outcome, reason = choose(step, runs)

    scores = {"curvature": screened["risk"], "residual": plain["residual"]}
    scores["trajectory_variance"] = plain["variance"][:, 0]
    epsilon = thresholds.steering.epsilon
    risk, threshold = {
        "two_pass": (plain["residual"], thresholds.residual),
        "rods_constant": (
            plain["curvature"].max(1),
            thresholds.constant if epsilon is None else epsilon,
        ),
    }.get(method, (screened["risk"], thresholds.tau))
    seeds, labels = screened["seeds"], known_labels(step, screened)
    view = Screening(seeds, risk, threshold, screened["plain"], runs[method]["corrected"])
    known, more = ~np.isnan(labels), dict(scores)
    if "classes" in screened:
        more["class"] = screened["classes"]
    if known.any():
        more["hallucinated"] = np.array([None if np.isnan(v) else int(v) for v in labels])
    if "bad" in runs[method]:
        more["hallucinated_after"] = runs[method]["bad"].astype(int)
    artefacts.write_risk(step.public, view, plain, drawn[method], more)
    others = {f"corrected_{name}": run["corrected"] for name, run in runs.items() if name != method}
    artefacts.write_samples(step.public, view, about["names"], others)
    if is_image(thresholds.shape):
        artefacts.write_sheet(step / "sheet.png", view, artefacts.MOST_IN_FIGURE)
    np.savez(step / "scores.npz", labels=labels, threshold=threshold, **scores)

    for name, found in drawn.items():
        sizes = artefacts.changes(plain, found)
        step.measure("changed_samples", (sizes > 0).sum(), method=name)
        step.measure("largest_change", sizes.max(), method=name)
        for way in ("forward", "backward"):
            if (calls := getattr(found, way)) is not None:
                step.measure(f"{way}_calls", np.mean(calls), method=name)
        if "bad" in runs[name]:
            repairs = Repairs(screened["bad"], runs[name]["bad"])
            shares = {"hallucinated": repairs.after.mean(), "corrected": repairs.corrected.value}
            for metric, value in (shares | {"new_failures": repairs.broken.value}).items():
                step.measure(metric, 100 * value, "%", method=name)

    flagged, bad = int(view.flagged.sum()), labels[known] == 1
    headline = Headline(f"Samples flagged, of {len(seeds):,}", exact(flagged))
    changed = np.count_nonzero(artefacts.changes(plain, drawn[method]))
    sentences = [
        f"{flagged:,} of {len(seeds):,} samples are flagged, and "
        f"{step.labels[method]} changes {changed:,}.",
        reason,
    ]
    notes = [*about["notes"], settings_note(thresholds, screened["sigmas"], method)]
    warnings, tables = [], []
    if known.any():
        sentence, table = detection(
            step, {n: v[known] for n, v in scores.items()}, view.flagged[known], bad
        )
        sentences.append(sentence)
        tables.append(table)
        if bad.sum() < FEW_BAD:
            notes.append(f"With under {FEW_BAD} hallucinated samples, these figures are rough.")
    else:
        sentences.append("A flag is no verdict: without labels, no rate can be given.")
        agreement = pd.DataFrame(scores).rank().corr()["curvature"]
        notes.append(
            f"The index's rank correlation is {number(round(agreement['residual'], 2))} with the "
            f"final residual, and {number(round(agreement['trajectory_variance'], 2))} with the "
            "trajectory's variance. These simpler detectors are in risk.csv too, and can be the "
            "better ones."
        )
    if "bad" in runs[method]:
        repairs = Repairs(screened["bad"], runs[method]["bad"])
        headline = Headline("Hallucinated after correction", in_percent(share(repairs.after)), "%")
        sentences.append(
            f"The correction leaves {repairs.after.sum():,} hallucinated, of which "
            f"{(repairs.after & ~repairs.before).sum():,} were clean before."
        )
    elif known.any():
        notes.append("Your labels are of the plain samples, so they give no correction rate.")
    if method == "heun_reject":
        warnings.append(
            "The delivered samples are Heun's, and those of highest residual were drawn again from "
            "other noise. To keep unflagged samples as they are, set method to rods or two_pass."
        )
    if thresholds.seeds < FEW_SEEDS:
        warnings.append(
            f"The thresholds rest on {thresholds.seeds} seeds, where 500 are advised, so the flags "
            "are rough. Raise calibration once, and reuse the result with thresholds."
        )
    for warning in warnings:
        log.warning("%s", warning)
    rows = [
        [seeds[i], number(risk[i]), "yes" if view.flagged[i] else "no"]
        for i in view.order[:MOST_NAMED]
    ]
    tables.append(Listing("The riskiest samples", ["seed", "risk", "flagged"], rows))
    sentence = " ".join(filter(None, sentences))
    Findings(headline, method, baseline, outcome, sentence, (), notes, warnings, tables).save(
        step.public
    )
