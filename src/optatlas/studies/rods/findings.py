"""What a case concludes. A rate is reported only where labels give one."""

from collections.abc import Callable

import numpy as np

from optatlas.core.intervals import exact, mean_interval
from optatlas.diffusion.scores import auc, recall_at, share
from optatlas.pipeline.step import Step
from optatlas.report.findings import Findings, Headline, Listing, Outcome, Score, compare
from optatlas.report.wording import number
from optatlas.studies.rods.notes import cautions, notes
from optatlas.studies.rods.pooled import DETECTORS
from optatlas.studies.rods.screening import Screening
from optatlas.studies.rods.wording import in_percent, percent, spanned

MOST_NAMED = 10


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


def score(view: Screening, rival: Screening | None) -> Score | None:
    """What the methods were chosen by, or a lone method's own rate. With nothing to judge the
    samples, there is no ranking."""
    if view.repairs and not rival:
        return Score("hallucinated", "Hallucinated after correction")
    if "losses" not in view.run:
        return None
    what = "Share hallucinated" if view.repairs else "Distance beyond the training vectors"
    return Score("validation_loss", f"{what}, on validation seeds")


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
        score=score(view, rival),
    )
