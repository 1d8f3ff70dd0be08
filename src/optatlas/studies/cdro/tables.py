"""The tables of a case's page."""

from typing import Any

from optatlas.core.files import read_json
from optatlas.pipeline.step import Step
from optatlas.report.findings import Listing

SHOWN, SHOWN_LENGTH = 8, 300


def trials(step: Step) -> Listing:
    rows = []
    for job in step.inputs("train"):
        stored = read_json(job / "scores/trials.json")
        rows += [
            [
                step.labels[job.method],
                t["lr"],
                stored["steps"],
                stored["batch"],
                t["accuracy"],
                float(t["loss"]),
            ]
            for t in stored["trials"]
        ]
    columns = ["method", "lr", "steps", "batch", "validation_accuracy", "validation_loss"]
    return Listing("Trials", columns, rows)


def changes(rows: list[list[Any]]) -> Listing:
    """Some test rows whose answer changed, for better or worse, spread over the test sets."""
    changed = [row[-6:] for row in rows if row[-4] != row[-2]]
    shown = [
        [
            prompt[:SHOWN_LENGTH] + "…" * (len(prompt) > SHOWN_LENGTH),
            label,
            f"{old} ({q or 0:.2f})",
            f"{new} ({p or 0:.2f})",
        ]
        for prompt, label, new, p, old, q in changed[:: max(1, len(changed) // SHOWN)][:SHOWN]
    ]
    return Listing("Answers that changed", ["prompt", "label", "before", "after"], shown)
