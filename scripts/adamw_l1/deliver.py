"""Hand over the probe's table from the run that trained best, and the theorem's settings."""

import shutil
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from optatlas.core.files import read_json, write_json
from optatlas.core.intervals import exact, mean_interval
from optatlas.pipeline.step import Step
from optatlas.report.claims import judge
from optatlas.report.findings import Findings, Headline, Listing, Outcome, Score
from optatlas.report.matchup import Matchup
from optatlas.report.metrics import values
from optatlas.report.wording import number
from optatlas.studies.adamw_l1.comparison import ranked_runs
from optatlas.studies.shared.corpora.caution import cautious_outcome
from optatlas.training.l1.theory import GAUSSIAN_DENSITY, Constants, theorem_settings

INDICATIVE = (
    "L is a lower estimate and D takes the least loss seen for the minimum, so the bound and the "
    "settings are indicative only. The theorem's constants are as implemented here."
)
ROUGH = (
    "The critical batch size is a rough guide. It grows with the batch size that was probed, and "
    "comes out too high where the loss stopped falling early in the run."
)


def critical(step: Step) -> tuple[float | None, str, list[str]]:
    """The critical batch size under everyday AdamW, a sentence on it, and any warning."""
    metrics = step.metrics()
    sizes, used = (values(metrics, name, "adamw") for name in ("critical_batch_size", "batch_size"))
    if not np.isfinite(size := float(np.median(sizes))):
        return (
            None,
            "",
            ["Noise hides the gradient, so there is no critical batch size; raise average."],
        )
    if size < used[0] / 1000:
        return None, "", ["The batches are all alike, so they show no noise and no critical size."]
    unit = "windows" if step.inputs("corpus") else "examples"
    about = number(float(f"{size:.2g}"))
    return size, f" The critical batch size is about {about} {unit}; a step took {used[0]:g}.", []


def main(step: Step) -> None:
    (job, loss), *others = ranked_runs(step)
    shutil.copy(job / "recording/probe.csv", step.public)
    whole = pd.read_csv(job / "recording/probe.csv").query("level == 'model'")
    averaged = whole[whole["kind"] == "averaged"]
    used = (averaged if len(averaged) else whole).dropna(subset="density")
    density = mean_interval(used["density"])
    statement = "The gradient is dense: l1 / (sqrt(d) l2) stays above 0.1."
    claims = [judge("dense", statement, "paper", exact(used["density"].min()), at_least=0.1)]
    sentence = (
        f"With a density of {number(density.value)}, against {GAUSSIAN_DENSITY:.2f} "
        "for a Gaussian, "
        f"the l1 bound read in l2 is {number(1 / density.value)} times "
        "what it is for equal entries."
    )
    flagged = whole["flag"].value_counts().items()
    warnings = [f"{count} of the whole model's records are {flag}." for flag, count in flagged]
    theory: dict[str, Any] = {"constants": None, "settings": None}
    tables, notes = (
        [],
        ["Saved gradients give neither noise nor weights; the probe in your loop does."],
    )
    if job.method:
        known = Constants(
            **read_json(step.inputs("probe", method="adamw")[0] / "recording/run.json")["constants"]
        )
        settings, decay = (
            theorem_settings(known),
            read_json(job / "recording/run.json")["recipe"]["weight_decay"],
        )
        theory, notes = (
            {"constants": asdict(known), "settings": asdict(settings), "note": INDICATIVE},
            [INDICATIVE, ROUGH],
        )
        statement = "The weight decay is in the range that the theorem covers."
        claims.append(
            judge("decay", statement, "paper", exact(decay), at_most=settings.weight_decay)
        )
        statement = "The mean l1 norm of the averaged gradient is within the theorem's bound."
        claims.append(
            judge("bound", statement, "paper", exact(used["l1"].mean()), at_most=settings.bound)
        )
        rows = list((theory["constants"] | theory["settings"]).items())
        tables.append(Listing("The theorem at this run's length", ["quantity", "value"], rows))
    outcome: Outcome = "not compared"
    if job.method:
        pair = Matchup(job.method, others[0][0].method if others else None)
        outcome, doubts = cautious_outcome(
            pair, step.metrics(), "validation_loss", step.labels, "move lr"
        )
        theory["critical_batch_size"], told, more = critical(step)
        sentence, warnings = sentence + told, warnings + doubts + more
    if others:
        rival, theirs = others[0]
        sentence += (
            f" Validation loss is {number(loss)}, against {number(theirs)} for "
            f"{step.labels[rival.method]}."
        )
    write_json(
        step.public / "theorem.json", theory | {"verdicts": {c.id: c.verdict for c in claims}}
    )
    Findings(
        Headline("Gradient density", density),
        job.method or "saved gradients",
        others[0][0].method if others else None,
        outcome,
        sentence,
        claims=claims,
        notes=notes,
        warnings=warnings,
        tables=tables,
        score=Score("validation_loss", "Validation loss") if job.method else None,
    ).save(step.public)
