"""Hand over the model with the least validation loss, the ranking and every trial."""

import shutil

import numpy as np

from optatlas.core.intervals import mean_interval
from optatlas.formats.tables import write_table
from optatlas.pipeline.step import Step
from optatlas.report.findings import Headline, Score
from optatlas.report.matchup import Matchup
from optatlas.report.metrics import values
from optatlas.studies.asgo.comparison import ranking, trial_listing
from optatlas.studies.shared.corpora.caution import cautious_outcome
from optatlas.studies.shared.corpora.comparison import corpus_note, ranked


def main(step: Step) -> None:
    method, baseline = pair = Matchup.pick(ranked(step))
    job, metrics = step.input("train", method=method), step.metrics()
    shutil.copytree(job / "runs/model", step.public, dirs_exist_ok=True)
    tables = {"ranking.csv": ranking(step), "trials.csv": trial_listing(step)}
    for name, table in tables.items():
        write_table(step.public / name, table.columns, table.rows)

    split = "test" if (metrics["metric"] == "test_loss").any() else "validation"
    own, other = (values(metrics, f"{split}_loss", name or method) for name in pair)
    outcome, warnings = cautious_outcome(
        pair, metrics, f"{split}_loss", step.labels, "raise tuning.trials, or move tuning.rate"
    )
    ends = metrics[metrics["metric"] == "validation_loss"].groupby("method")["value"].mean()
    if len(twins := ends[ends.duplicated(keep=False) & np.isfinite(ends)]):
        outcome = "no clear difference"
        warnings.append(
            f"{', '.join(step.labels[str(name)] for name in twins.index)} took the same steps, "
            "so no matrix got their own rules. A name with 'embed' in it keeps a matrix on Adam; "
            "rename that module."
        )
    notes = [
        "Settings were chosen on the first seed's validation loss, and the method on the mean of "
        "all seeds'. The model is the first seed's. Intervals are over seeds."
    ]
    if split == "validation":
        notes.append("The workload has no test batches, so the reported loss is a little hopeful.")
    if on_text := bool(step.inputs("corpus")):
        notes.append(corpus_note(step))
        trained = job.spec.settings["training"]
        seen = np.prod([trained[key] for key in ("steps", "batch", "context", "accumulation")])
        if (passes := seen / values(metrics, "train_tokens", "")[0]) > 4:
            warnings.append(
                f"Training read the text {passes:.0f} times over, so it may overfit; "
                "bring more text."
            )
    unit = "nats a token" if on_text else ""
    sentence = f"{step.labels[method]} ends with a {split} loss of {own.mean():.4g} {unit}".strip()
    if baseline:
        sentence += (
            f"; the strongest other method ({step.labels[baseline]}) with {other.mean():.4g}"
        )
    pair.findings(
        Headline(f"{split.capitalize()} loss", mean_interval(own), unit),
        outcome,
        sentence + ".",
        notes=notes,
        warnings=warnings,
        tables=list(tables.values()),
        score=Score(f"{split}_loss", f"{split.capitalize()} loss"),
    ).save(step.public)
